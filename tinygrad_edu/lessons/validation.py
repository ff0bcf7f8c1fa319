"""Choose a model by hold-out or N folds, refit it, and only then open the test set (Lee)."""

from typing import Any

from tinygrad_edu import data, evaluation, models
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv)
    X, y, test = evaluation.seal(*data.noisy_curve(70, seed=args.seed), seed=args.seed)
    candidates = {f"degree {d}": models.LinearRegression(d) for d in (1, 2, 3, 5, 8, 12)}

    chosen = {
        "hold-out": evaluation.select(candidates, X, y, validation=0.3, seed=args.seed),
        "5 folds": evaluation.select(candidates, X, y, folds=5, seed=args.seed),
    }
    for name, selection in chosen.items():
        print(f"{name}: {selection}\n")

    winners = {f"{name}: {selection.best}": selection.model for name, selection in chosen.items()}
    print(f"on the {len(test)} sealed rows, scored once:")
    for name, error in test.errors(
        winners | {"the mean": models.MeanRegressor().fit(X, y)}
    ).items():
        print(f"  {name:20} {error:.4f}")

    def draw(left: Any, right: Any) -> None:
        errors = {name: result.errors for name, result in chosen["5 folds"].results.items()}
        plots.scores(errors, left, measure="each fold's squared error")
        plots.fits(winners, X, y, right).set_title("fitted again on all training rows")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
