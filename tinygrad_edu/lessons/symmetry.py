"""Why weights start random: from zeros, the hidden units stay identical (Ng)."""

from typing import Any

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import data, evaluation, nn, optim
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv)
    X, X_test, y, y_test = evaluation.train_test_split(*data.load_digits(), seed=args.seed)

    networks, losses = {}, {}
    for name, e in {"zeros": 0.0, "uniform in [-0.12, 0.12]": 0.12}.items():
        network = nn.Sequential(nn.Linear(64, 9), nn.Sigmoid(), nn.Linear(9, 10)).double()
        for parameter in network.parameters():
            nn.init.uniform_(parameter, -e, e)
        optimizer = optim.SGD(network.parameters(), lr=1.0)
        history = tg.fit(
            network, X, y, F.cross_entropy, optimizer, 400, batch_size=None, progress=False
        )
        networks[name], losses[name] = network, history["loss"]

        apart = np.ptp(network[0].weight.data, axis=0).max()
        accuracy = evaluation.accuracy(y_test, network(X_test).argmax(dim=1))
        print(f"{name}: the units' weights differ by up to {apart:.2g}; accuracy {accuracy:.1%}")

    def draw(left: Any, middle: Any, right: Any) -> None:
        plots.history(losses, left)
        for ax, (name, network) in zip((middle, right), networks.items()):
            plots.hidden_weights(network, ax).set_title(f"from {name}")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
