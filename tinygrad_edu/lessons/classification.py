"""Learning map, classification: two classes and three, where a straight line fails (Lee)."""

from typing import Any

from tinygrad_edu import data, evaluation, models
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, seeds=3)
    shown = {}

    def trial(seed: int) -> dict[str, float]:
        scores = {}
        tasks = {"binary": data.moons(400, seed=seed), "multi-class": data.spirals(450, seed=seed)}
        for task, (X, y) in tasks.items():
            X, X_test, y, y_test = evaluation.train_test_split(X, y, seed=seed)
            network, line = models.MLPClassifier().fit(X, y), models.LogisticRegression().fit(X, y)
            scores[f"{task}: network"] = network.score(X_test, y_test)
            scores[f"{task}: linear baseline"] = line.score(X_test, y_test)
            shown[task] = network, X_test, y_test
        return scores

    scores = _shared.over_seeds(trial, args, "test accuracy")

    def draw(left: Any, middle: Any, right: Any) -> None:
        for ax, (task, (network, X, y)) in zip((left, middle), shown.items()):
            plots.decision_boundary(network, X, y, ax).set_title(task)
        plots.scores(scores, right, measure="test accuracy")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
