"""Learning map, semi-supervised: 30 labelled digits, and 1,200 that it labels itself (Lee)."""

from typing import Any

import numpy as np

from tinygrad_edu import data, evaluation, models
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots


def self_trained(X: np.ndarray, y: np.ndarray, unlabelled: np.ndarray) -> list[Any]:
    """In each round, take more of the surest guesses as labels. Gives each round's model."""
    rounds = [models.LogisticRegression(l2=1).fit(X, y)]
    for per_class in range(10, 121, 10):
        probabilities = rounds[-1].predict_proba(unlabelled)
        surest = np.argsort(-probabilities, axis=0)[:per_class]  # a column of rows for each class
        guesses = np.tile(rounds[-1].classes_, per_class)
        X_more, y_more = np.vstack([X, unlabelled[surest.ravel()]]), np.append(y, guesses)
        rounds.append(models.LogisticRegression(l2=1).fit(X_more, y_more))
    return rounds


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, seeds=5)
    progress = {}

    def trial(seed: int) -> dict[str, float]:
        X, X_test, y, y_test = evaluation.train_test_split(*data.load_digits(), seed=seed)
        X, unlabelled, y, _ = evaluation.train_test_split(X, y, 1 - 30 / len(y), seed=seed)
        accuracies = [model.score(X_test, y_test) for model in self_trained(X, y, unlabelled)]
        progress[f"seed {seed}"] = accuracies
        return {"self-training": accuracies[-1], "baseline: the labels alone": accuracies[0]}

    scores = _shared.over_seeds(trial, args, "test accuracy")

    def draw(left: Any, right: Any) -> None:
        plots.history(progress, left, measure="test accuracy")
        plots.scores(scores, right, measure="test accuracy")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
