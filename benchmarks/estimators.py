"""Time the estimators beside scikit-learn's: `python -m benchmarks.estimators [WORD ...]`.

Each pair takes turns, after one run of ours to warm the compile cache.
The score is on held-out rows.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import datasets, linear_model, model_selection, neural_network
from sklearn.preprocessing import scale

from tinygrad_edu import data, evaluation, models

Pair = tuple[np.ndarray, np.ndarray]


def correlated(rows: int, columns: int, classes: int = 0) -> Pair:
    """Features that share some causes, and a noisy linear target or its best class."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    X += random.normal(size=(rows, 5)) @ random.normal(size=(5, columns))
    scores = X @ random.normal(size=(columns, max(classes, 1))) / columns**0.5
    scores += random.gumbel(size=scores.shape)
    return X, scores.argmax(axis=1) if classes else scores[:, 0]


def friedman(rows: int) -> Pair:
    X, y = datasets.make_friedman1(rows, noise=1, random_state=0)
    return X, scale(y)


def clusters() -> Pair:
    return datasets.make_classification(20_000, 50, n_informative=15, n_classes=5, random_state=0)


def cancer() -> Pair:
    return datasets.load_breast_cancer(return_X_y=True)


THEIRS = {"random_state": 0, "max_iter": 2000}  # enough to converge, as ours does by default
LINEAR = models.LinearRegression(), linear_model.LinearRegression()
RIDGE = models.LinearRegression(l2=1), linear_model.Ridge()
LOGISTIC = models.LogisticRegression(l2=1), linear_model.LogisticRegression(max_iter=1000)
ROUGH_LOGISTIC = models.LogisticRegression(l2=1, tol=1e-3), LOGISTIC[1]  # as near as theirs gets
CLASSIFIER = models.MLPClassifier(100, random_state=0), neural_network.MLPClassifier(**THEIRS)
REGRESSOR = models.MLPRegressor(100, random_state=0), neural_network.MLPRegressor(**THEIRS)

CASES: dict[str, tuple[Any, Callable[[], Pair]]] = {
    "linear 200 x 10": (LINEAR, lambda: correlated(200, 10)),
    "linear 200,000 x 50": (LINEAR, lambda: correlated(200_000, 50)),
    "ridge 200 x 10": (RIDGE, lambda: correlated(200, 10)),
    "ridge 200,000 x 50": (RIDGE, lambda: correlated(200_000, 50)),
    "logistic iris 150 x 4": (LOGISTIC, lambda: datasets.load_iris(return_X_y=True)),
    "logistic cancer 569 x 30": (LOGISTIC, cancer),
    "logistic digits 1,797 x 64": (LOGISTIC, data.load_digits),
    "logistic digits, tol=0.001": (ROUGH_LOGISTIC, data.load_digits),
    "logistic 200,000 x 50": (LOGISTIC, lambda: correlated(200_000, 50, 2)),
    "logistic 50,000 x 50, 10 classes": (LOGISTIC, lambda: correlated(50_000, 50, 10)),
    "MLP moons 500 x 2": (CLASSIFIER, lambda: data.moons(500, 0.25)),
    "MLP digits 1,797 x 64": (CLASSIFIER, data.load_digits),
    "MLP clusters 20,000 x 50": (CLASSIFIER, clusters),
    "MLP regression 500 x 10": (REGRESSOR, lambda: friedman(500)),
    "MLP regression 50,000 x 10": (REGRESSOR, lambda: friedman(50_000)),
    "5 folds, MLP digits": (CLASSIFIER, data.load_digits),
    "5 folds, MLP regression 10,000 x 10": (REGRESSOR, lambda: friedman(10_000)),
}


def compare(name: str, seconds: float) -> str:
    (ours, theirs), make = CASES[name]
    X, y = make()
    X = scale(X.astype(float))  # scikit-learn's solvers need this, and ours do not mind
    X_train, X_test, y_train, y_test = evaluation.train_test_split(X, y)
    if "folds" in name:
        metric = evaluation.r2_score if y.dtype.kind == "f" else evaluation.accuracy
        folds = evaluation.fold_indices(y)
        runs = [
            lambda: evaluation.cross_validate(ours, X, y, folds, metric=metric).mean,
            lambda: model_selection.cross_val_score(theirs, X, y, cv=folds).mean(),
        ]
    else:
        runs = [lambda model=model: model.fit(X_train, y_train) for model in (ours, theirs)]
    runs[0]()
    times: list[list[float]] = []
    while np.sum(times) < seconds:
        times.append([])
        results = []
        for run in runs:
            start = time.perf_counter()
            results.append(run())
            times[-1].append(time.perf_counter() - start)
    mine, other = 1e3 * np.median(times, axis=0)
    scores = [r if "folds" in name else r.score(X_test, y_test) for r in results]
    cells = f"{mine:,.1f} | {other:,.1f} | {other / mine:.1f}x | {scores[0]:.3f} | {scores[1]:.3f}"
    return f"| {name} | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose name starts so")
    parser.add_argument("--seconds", type=float, default=1, help="the least time for each case")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| case | ours, ms | scikit-learn, ms | speed-up | our score | its score |")
    print("|---|---|---|---|---|---|")
    for name in CASES:
        if name.startswith(tuple(args.words or [""])):
            print(compare(name, args.seconds), flush=True)


if __name__ == "__main__":
    main()
