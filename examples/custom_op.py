"""A layer of your own, on an op of your own: the Snake activation, x + sin(ax)**2 / a.

It is from Ziyin, Hartwig and Ueda (2020), and suits functions that repeat.
"""

import argparse

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn, optim

# The forward function, then a rule for each input: the gradient `g` times that input's derivative.
snake = tg.define_op(
    "snake",
    lambda x, a: x + np.sin(a * x) ** 2 / a,
    lambda g, out, x, a: g * (1 + np.sin(2 * a * x)),
    lambda g, out, x, a: g * (x * np.sin(2 * a * x) - (out - x)) / a,
)


class Snake(nn.Module):
    """Each feature learns its own frequency."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.frequency = nn.Parameter(tg.full([features], 2.0))

    def forward(self, x: Value) -> Value:
        return snake(x, self.frequency)


def main(argv: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=200)
    args = parser.parse_args(argv)
    tg.manual_seed(0)

    report = tg.gradcheck(snake, Value(tg.randn(5, 3)), Value([0.5, 1.0, 2.0]))
    print(report)
    if not report.ok:
        raise SystemExit("mend the rules before you train with them")

    x = np.linspace(-4, 4, 256, dtype=np.float32)[:, None]
    model = nn.Sequential(nn.Linear(1, 32), Snake(32), nn.Linear(32, 1))
    optimizer = optim.Adam(model.parameters(), lr=1e-2)
    losses = tg.fit(model, x, np.sin(3 * x), F.mse_loss, optimizer, args.epochs)["loss"]
    print(f"squared error on sin(3x): {losses[0]:.3g} at first, {losses[-1]:.3g} at the end")
    return losses[-1]


if __name__ == "__main__":
    main()
