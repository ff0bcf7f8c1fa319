"""Where error comes from: refit on many samples, and split it into bias, variance, noise (Lee)."""

from typing import Any

import numpy as np

from tinygrad_edu import data, evaluation, models
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv)
    X = np.linspace(-1, 1, 60)[:, None]

    print("300 samples of 25 rows from sin(pi x), with noise of deviation 0.4\n")
    print("degree   bias^2   variance   noise     sum   measured error")
    results = {}
    for degree in range(8):
        model = models.LinearRegression(degree)
        found = results[degree] = evaluation.bias_variance(
            model, X, truth=data.true_curve, noise=0.4, rows=25, rounds=300, seed=args.seed
        )
        bias, variance, noise = (part.value for part in found.parts().values())
        parts = f"{bias:8.3f} {variance:10.3f} {noise:7.3f} {bias + variance + noise:7.3f}"
        print(f"{degree:6} {parts}   {found.error}")

    sample = data.noisy_curve(200, noise=0.4, seed=args.seed)
    found = evaluation.bias_variance(models.LinearRegression(3), *sample, seed=args.seed)
    print(f"\nFrom one data set, where the true function is not known (degree 3):\n{found}")

    def draw(first: Any, second: Any, third: Any, last: Any) -> None:
        for ax, degree in zip((first, second, third), (1, 3, 7)):
            plots.fan(results[degree], ax).set_title(f"degree {degree}")
        plots.bias_variance(results, last, name="degree")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
