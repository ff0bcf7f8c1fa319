"""Learning map, structured output: read a smudged sequence of digits as a whole (Lee)."""

from typing import Any

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, evaluation, models
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots

LENGTH = 6


def sequences(X: np.ndarray, y: np.ndarray, count: int, seed: Any) -> tuple[np.ndarray, np.ndarray]:
    """Rows of noisy digit images. Each digit is usually the one before it plus 1."""
    random = np.random.default_rng(seed)
    jumps = np.where(
        random.random((count, LENGTH)) < 0.8, 1, random.integers(10, size=(count, LENGTH))
    )
    labels = (random.integers(10, size=(count, 1)) + jumps.cumsum(axis=1)) % 10
    rows = [random.choice(np.flatnonzero(y == label)) for label in labels.flat]
    return random.normal(X[rows], 0.45).reshape(count, LENGTH, -1), labels


def sequence_loss(p: dict[str, tg.Value], images: np.ndarray, labels: np.ndarray) -> tg.Value:
    """-log P(labels), where a sequence scores for each digit and for each pair of neighbours."""
    scores = images @ p["w"] + p["b"]
    every = scores[:, 0]  # the log of the summed scores of all sequences, by their last digit
    for t in range(1, LENGTH):
        every = (every.unsqueeze(2) + p["pairs"]).logsumexp(1) + scores[:, t]
    right = (scores * np.eye(10)[labels]).sum() + p["pairs"][labels[:, :-1], labels[:, 1:]].sum()
    return every.logsumexp(1).sum() - right + 5 * (p["w"] ** 2).sum()


def best_sequence(scores: np.ndarray, pairs: np.ndarray) -> list[int]:
    """Viterbi: for each last digit, keep only the best sequence that ends in it."""
    totals, paths = scores[0], [[digit] for digit in range(10)]
    for step in scores[1:]:
        options = totals[:, None] + pairs
        paths = [[*paths[before], digit] for digit, before in enumerate(options.argmax(axis=0))]
        totals = options.max(axis=0) + step
    return paths[totals.argmax()]


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, seeds=3)
    shown: dict[str, Any] = {}

    def trial(seed: int) -> dict[str, float]:
        X, X_test, y, y_test = evaluation.train_test_split(*data.load_digits(), seed=seed)
        images, labels = sequences(X, y, 300, [seed, 0])
        test_images, test_labels = sequences(X_test, y_test, 300, [seed, 1])
        start = {"w": np.zeros((64, 10)), "b": np.zeros(10), "pairs": np.zeros((10, 10))}
        p = tg.minimize(lambda p: sequence_loss(p, images, labels) / 300, start, tol=1e-3).x
        whole = [best_sequence(each, p["pairs"]) for each in test_images @ p["w"] + p["b"]]
        alone = models.LogisticRegression(l2=10).fit(images.reshape(-1, 64), labels.ravel())
        shown.update(images=test_images[:4].reshape(-1, 64), pairs=p["pairs"])
        return {
            "as a whole": float(np.mean(whole == test_labels)),
            "baseline: one by one": alone.score(test_images.reshape(-1, 64), test_labels.ravel()),
        }

    scores = _shared.over_seeds(trial, args, "share of test digits read right")

    def draw(left: Any, middle: Any, right: Any) -> None:
        plots.images(shown["images"], left, columns=LENGTH, vmin=0, vmax=1).set_title(
            "four sequences"
        )
        middle.imshow(shown["pairs"], cmap="Blues")
        middle.set(xlabel="next digit", ylabel="digit", title="what it learned about pairs")
        plots.scores(scores, right, measure="test accuracy")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
