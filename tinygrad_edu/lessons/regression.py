"""Learning map, regression: the next hour's PM2.5 from the nine before it (Lee)."""

from typing import Any

import numpy as np

from tinygrad_edu import evaluation, models
from tinygrad_edu.lessons import _course_data, _shared
from tinygrad_edu.views import plots


def windows(months: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hours = np.lib.stride_tricks.sliding_window_view(months, 10, axis=1).reshape(-1, 10)
    return hours[:, :9], hours[:, 9]


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, file="the homework's train.csv", seeds=5)
    months = _course_data.hourly_pm25(args.file, args.seed)
    shown = {}

    def trial(seed: int) -> dict[str, float]:
        # Windows overlap, so whole months are held out: shuffled rows would leak.
        order = np.random.default_rng(seed).permutation(len(months))
        test, train = np.split(months[order], [len(months) // 3])
        (X, y), (X_test, y_test) = windows(train), windows(test)
        guesses = {
            "linear regression": models.LinearRegression().fit(X, y).predict(X_test),
            "baseline: the last hour": X_test[:, -1],
        }
        shown.update({"measured": y_test, "predicted": guesses["linear regression"]})
        return {
            name: evaluation.mean_squared_error(y_test, g) ** 0.5 for name, g in guesses.items()
        }

    scores = _shared.over_seeds(trial, args, "root mean squared error")

    def draw(left: Any, right: Any) -> None:
        for name, line in shown.items():
            left.plot(line[:100], label=name)
        left.set(xlabel="hour", ylabel="PM2.5")
        left.legend()
        plots.scores(scores, right, measure="root mean squared error")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
