"""More data for free: turn the images 15 degrees, and mix noise into the signals (Lee)."""

from typing import Any

import numpy as np

from tinygrad_edu import data, evaluation, models
from tinygrad_edu.lessons import _shared
from tinygrad_edu.views import plots


def accuracy(train: tuple[np.ndarray, np.ndarray], X_test: np.ndarray, y_test: np.ndarray) -> float:
    X, y = train
    network = models.MLPClassifier(64, standardize=False, early_stopping=False, tol=0.01)
    network.fit(X.reshape(len(X), -1), y)
    return network.score(X_test.reshape(len(X_test), -1), y_test)


def tones(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Recordings of four notes, each at a random phase."""
    random, notes = np.random.default_rng(seed), np.arange(count) % 4
    phases = random.uniform(0, 2 * np.pi, (count, 1))
    return np.sin((3 + notes[:, None]) * np.linspace(0, 2 * np.pi, 64) + phases), notes


def trial(seed: int) -> dict[str, float]:
    # Split first, or copies of a test image would end up in training.
    X, y = data.load_digits()
    X, X_test, y, y_test = evaluation.train_test_split(X.reshape(-1, 8, 8), y, 0.8, seed=seed)
    angles = np.random.default_rng(seed).uniform(-20, 20, len(X_test))
    tilted = np.concatenate([data.rotate_images([image], a) for image, a in zip(X_test, angles)])

    clean, notes = tones(100, 2 * seed)
    heard, heard_notes = tones(1000, 2 * seed + 1)
    # Trained in a quiet room and used beside a rumbling engine.
    rumble = np.cumsum(np.random.default_rng(seed).normal(size=(2, 20_000)), axis=1)
    rumble = rumble[:, 30:] - rumble[:, :-30]
    noisy = data.mix_noise(heard, -8, rumble[0], seed)
    mixed = data.with_noise(clean, notes, -8, copies=10, noise=rumble[1], seed=seed)
    return {
        "tilted digits": accuracy((X, y), tilted, y_test),
        "tilted digits, augmented": accuracy(data.with_rotations(X, y, 15), tilted, y_test),
        "noisy notes": accuracy((clean, notes), noisy, heard_notes),
        "noisy notes, augmented": accuracy(mixed, noisy, heard_notes),
    }


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, seeds=3)
    scores = _shared.over_seeds(trial, args, "test accuracy")

    def draw(left: Any, right: Any) -> None:
        X, y = data.load_digits()
        turned, _ = data.with_rotations(X[:5].reshape(-1, 8, 8), y[:5])
        plots.images(turned, left, columns=5).set_title("upright, and turned each way")
        plots.scores(scores, right, measure="test accuracy")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
