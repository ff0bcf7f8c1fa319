"""What to try next: learning curves tell high bias from high variance (Ng, Lee)."""

from typing import Any

from tinygrad_edu import data, evaluation, models
from tinygrad_edu.lessons import _course_data, _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, file="ex5data1.mat")
    if args.file:
        X, y, X_val, y_val = _course_data.matrices(args.file, "X", "y", "Xval", "yval")
        how: dict[str, Any] = {"validation": (X_val, y_val), "seed": args.seed}
    else:
        (X, y), how = data.noisy_curve(24, noise=0.25, seed=args.seed), {"seed": args.seed}

    suspects = {
        "a straight line": models.LinearRegression(degree=1),
        "degree 8": models.LinearRegression(degree=8, standardize=True),
    }
    given = {name: evaluation.advise(model, X, y, **how) for name, model in suspects.items()}
    for name, advice in given.items():
        print(f"{name}\n{advice}\n")

    lambdas = [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
    sweep = evaluation.validation_curve(suspects["degree 8"], X, y, "l2", lambdas, **how)
    print(f"degree 8, by lambda: {sweep}\nbest: {sweep.best}")

    def draw(left: Any, middle: Any, right: Any) -> None:
        for ax, (name, advice) in zip((left, middle), given.items()):
            plots.curve(advice.curve, ax).set_title(f"{name}: {advice.diagnosis}")
        plots.curve(sweep, right).set_title(f"degree 8: the best lambda is {sweep.best}")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
