"""A line for each category; then too many terms, and the lambda that tames them (Lee)."""

from typing import Any

import numpy as np

from tinygrad_edu import evaluation, models
from tinygrad_edu.lessons import _course_data, _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, file="pokemon.csv")
    everything = _course_data.creatures(args.file, args.seed)
    (X, y), (X_test, y_test) = _course_data.lecture_split(*everything, ten=False, seed=args.seed)
    error = _course_data.average_error

    # Column 0 is the species, and column 1 the cp.
    one_line = models.LinearRegression().fit(X[:, 1:2], y)
    per_species = models.CategoryRegression(category=0).fit(X[:, :2], y)
    print("average error         training   test")
    for name, model, used in (
        ("one line", one_line, [1]),
        ("one per species", per_species, [0, 1]),
    ):
        seen, unseen = (
            error(y, model.predict(X[:, used])),
            error(y_test, model.predict(X_test[:, used])),
        )
        print(f"{name:21} {seen:8.1f} {unseen:6.1f}")

    # Squares too, and hp, weight and height for all species alike. The intercepts stay free.
    def rich(slide_lambda: float) -> models.CategoryRegression:
        l2 = slide_lambda**2  # the slides' figures come from lambda squared
        return models.CategoryRegression(2, l2, category=0, shared=[2, 3, 4], interactions=False)

    lambdas = [0, 1, 10, 100, 1000, 10_000, 100_000]
    sweep = evaluation.validation_curve(
        rich, X, y, "slide_lambda", lambdas, validation=(X_test, y_test), metric=error
    )
    sweep.name = "lambda"
    print(f"\nwith 18 coefficients: {sweep}\nbest: {sweep.best}")

    def draw(left: Any, right: Any) -> None:
        for species, b, w in zip(
            per_species.categories_, per_species.intercept_, per_species.coef_
        ):
            cp = X[X[:, 0] == species, 1].astype(float)
            left.scatter(cp, y[X[:, 0] == species], s=10)
            left.plot(np.sort(cp), b + w * np.sort(cp), label=plots.literal(species))
        left.set(xlabel="cp", ylabel="cp after evolving")
        left.legend(fontsize="small")
        plots.curve(sweep, right).set_title(f"the best lambda is {sweep.best}")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
