"""Tune on the public test set, and its score flatters: the private one shows by how much (Lee)."""

import warnings
from typing import Any

import numpy as np

from tinygrad_edu import evaluation, models
from tinygrad_edu.lessons import _shared

FEATURES, SUBMISSIONS = 60, 80


def competition(seed: int) -> np.ndarray:
    """Keep each tweak that helps the public score. Gives both errors after each submission."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(2200, FEATURES))
    y = X[:, 0] + X[:, 1] + random.normal(0, 1.5, len(X)) > 0  # only two features matter
    public = evaluation.SealedTestSet(X[150:200], y[150:200])
    model = models.LogisticRegression(l2=10).fit(X[:150], y[:150])

    best, lowest, errors = model, 1.0, []
    for _ in range(SUBMISSIONS):
        if (error := public.error(model)) < lowest:
            best, lowest = model, error
        errors.append((lowest, evaluation.error_of(best, X[200:], y[200:])))
        # The tweak: fit with some features blanked out.
        model = models.LogisticRegression(l2=10).fit(
            X[:150] * (random.random(FEATURES) < 0.7), y[:150]
        )
    return np.array(errors)


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, seeds=20)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", evaluation.ReusedTestSetWarning)
        runs = [competition(args.seed + k) for k in range(args.seeds)]
    public, private = np.mean(runs, axis=0).T

    print(f"The sealed test set warned: {caught[0].message}.\n")
    print(f"share misclassified, mean of {args.seeds} competitions")
    print("submissions   public (50 rows)   private (2,000 rows)")
    for count in (1, 5, 20, SUBMISSIONS):
        print(f"{count:11} {public[count - 1]:18.3f} {private[count - 1]:22.3f}")

    def draw(ax: Any) -> None:
        ax.plot(range(1, SUBMISSIONS + 1), public, label="public: tuned on")
        ax.plot(range(1, SUBMISSIONS + 1), private, label="private: never seen")
        ax.set(xlabel="submissions", ylabel="error of the best so far")
        ax.legend()

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
