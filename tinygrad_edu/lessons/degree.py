"""Overfitting: with the degree, training error falls and test error turns up (Lee)."""

from typing import Any

from tinygrad_edu import evaluation, models
from tinygrad_edu.lessons import _course_data, _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, file="pokemon.csv, or a table of x and y")
    everything = _course_data.one_feature(args.file, args.seed)
    (X, y), test = _course_data.lecture_split(*everything, ten=True, seed=args.seed)

    curve = evaluation.validation_curve(
        models.LinearRegression(),
        X,
        y,
        "degree",
        range(1, 6),
        validation=test,
        metric=_course_data.average_error,
    )
    print(f"{curve}\nlowest on the held-out rows: degree {curve.best}")

    def draw(left: Any, right: Any) -> None:
        fitted = {f"degree {d}": models.LinearRegression(d).fit(X, y) for d in curve.values}
        plots.fits(fitted, X, y, left, held_out=test)
        plots.curve(curve, right)

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
