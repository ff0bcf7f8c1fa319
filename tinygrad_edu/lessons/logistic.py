"""The logistic cost with its penalty, and three test errors on a 70/30 split (Ng)."""

from typing import Any

import numpy as np

from tinygrad_edu import data, evaluation, models
from tinygrad_edu.lessons import _course_data, _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, file="ex2data1.txt or ex2data2.txt")
    X, y = _course_data.two_features(args.file) if args.file else data.moons(120, 0.3, args.seed)
    X_train, X_test, y_train, y_test = evaluation.train_test_split(X, y, seed=args.seed)
    if np.abs(X_train).max() > 10:  # one lambda cannot suit both x and x^6 on such a scale
        mean, spread = X_train.mean(axis=0), X_train.std(axis=0)
        X_train, X_test = (X_train - mean) / spread, (X_test - mean) / spread
    print(f"{len(y_train)} rows to train on and {len(y_test)} to test on; terms up to degree 6\n")

    print("           in training      on the test rows, without the penalty")
    print("lambda     cost J           squared   logistic   misclassified")
    fitted = {}
    for l2 in (0.0001, 1, 100):
        model = fitted[l2] = models.LogisticRegression(degree=6, l2=l2).fit(X_train, y_train)
        is_true_class = y_test[:, None] == model.classes_
        squared = evaluation.mean_squared_error(is_true_class, model.predict_proba(X_test))
        logistic = evaluation.error_of(model, X_test, y_test, evaluation.log_loss)
        wrong = evaluation.error_of(model, X_test, y_test)
        penalty = l2 / (2 * len(y_train)) * np.sum(model.coef_**2)
        cost = evaluation.error_of(model, X_train, y_train, evaluation.log_loss) + penalty
        print(f"{l2:<10g} {cost:<16.3f} {squared:<9.3f} {logistic:<10.3f} {wrong:.1%}")

    def draw(first: Any, second: Any, third: Any) -> None:
        for ax, (l2, model) in zip((first, second, third), fitted.items()):
            plots.decision_boundary(model, X_train, y_train, ax).set_title(f"lambda = {l2:g}")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
