"""Learning map, transfer: upright digits help to read a slanted hand from 20 examples (Lee)."""

from typing import Any

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import data, evaluation, nn, optim
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots


def new_network() -> nn.Module:
    return nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))


def trained(network: nn.Module, X: np.ndarray, y: np.ndarray, epochs: int) -> nn.Module:
    optimizer = optim.Adam(network.parameters(), lr=0.003)
    tg.fit(network, X, y, F.cross_entropy, optimizer, epochs, progress=False)
    return network


def slanted(X: np.ndarray) -> np.ndarray:
    return data.rotate_images(X.reshape(-1, 8, 8), -17).reshape(-1, 64)


def trial(seed: int) -> dict[str, float]:
    X, y = data.load_digits()
    upright, X, labels, y = evaluation.train_test_split(X, y, 0.4, seed=seed)
    X, X_test, y, y_test = evaluation.train_test_split(slanted(X), y, 1 - 20 / len(y), seed=seed)

    def accuracy(network: nn.Module) -> float:
        return evaluation.accuracy(y_test, network(X_test).argmax(dim=1))

    network = trained(new_network(), upright, labels, epochs=20)
    before = accuracy(network)
    return {
        "upright, then fine-tuned": accuracy(trained(network, X, y, epochs=100)),
        "baseline: the 20 alone": accuracy(trained(new_network(), X, y, epochs=300)),
        "baseline: upright alone": before,
    }


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, seeds=5)
    scores = _shared.over_seeds(trial, args, "test accuracy on slanted digits")

    def draw(left: Any, right: Any) -> None:
        X = data.load_digits()[0][:10]
        plots.images(np.vstack([X, slanted(X)]), left, columns=5).set_title("source and target")
        plots.scores(scores, right, measure="test accuracy")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
