"""Learning map, unsupervised: an autoencoder squeezes each digit into two numbers (Lee)."""

from typing import Any

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import data, evaluation, nn, optim
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, seeds=3)
    shown: dict[str, Any] = {}

    def trial(seed: int) -> dict[str, float]:
        X, X_test, _, y_test = evaluation.train_test_split(*data.load_digits(), seed=seed)
        encoder = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2))
        decoder = nn.Sequential(nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.Sigmoid())
        both = nn.Sequential(encoder, decoder)
        optimizer = optim.Adam(both.parameters(), lr=0.01)
        tg.fit(both, X, X, F.mse_loss, optimizer, epochs=60, batch_size=64, progress=False)
        shown.update(codes=encoder(X_test).numpy(), digits=y_test)

        # The best that two numbers can do linearly: the first two principal components.
        mean = X.mean(axis=0)
        axes = np.linalg.svd(X - mean, full_matrices=False)[2][:2]
        rebuilt = {
            "autoencoder": both(X_test),
            "baseline: PCA": (X_test - mean) @ axes.T @ axes + mean,
        }
        return {name: evaluation.mean_squared_error(X_test, each) for name, each in rebuilt.items()}

    scores = _shared.over_seeds(trial, args, "squared error of the rebuilt test images")

    def draw(left: Any, right: Any) -> None:
        dots = left.scatter(*shown["codes"].T, c=shown["digits"], s=8, cmap="tab10")
        left.legend(*dots.legend_elements(num=None), fontsize="x-small", ncols=2)
        left.set_title("the two numbers; it never saw a label")
        plots.scores(scores, right, measure="squared error")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
