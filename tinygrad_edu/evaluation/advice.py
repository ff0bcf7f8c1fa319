"""What to try next: name the trouble from the curves, then try the remedies out."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..models.baseline import baseline_for
from . import fitting, remedies
from .curves import Curve, curve_over_sizes
from .validation import Trial, trial_for

WIDE_GAP = 0.3  # the gap between the curves, as a share of the validation error
WORTHWHILE = 0.05  # the share of the validation error that a remedy must remove
GOOD_ENOUGH = 0.1  # without a target error: the validation error, as a share of the baseline's


class Attempt(NamedTuple):
    """The best setting that was tried for a remedy, and its validation error."""

    setting: str
    error: float


@dataclass
class Advice:
    """`diagnosis` is "high bias", "high variance" or "good fit".

    `remedies` has those that helped when tried, best first, then those that cannot be tried.
    """

    diagnosis: str
    evidence: str
    remedies: list[str]
    attempts: dict[str, Attempt]
    curve: Curve

    def lines(self) -> list[str]:
        """A sentence for each remedy that should help, and then for those that did not."""
        lines = []
        for remedy in dict.fromkeys([*self.remedies, *self.attempts]):
            verdict = "Try" if remedy in self.remedies else "No help from"
            reason = _REASONS.get(remedy)
            if attempt := self.attempts.get(remedy):
                reason = f"with {attempt.setting}, the validation error is {attempt.error:.3g}"
            lines.append(f"{verdict} {remedy}: {reason}.")
        return lines

    def __repr__(self) -> str:
        heading = f"{self.diagnosis.capitalize()}: {self.evidence}"
        return "\n  ".join([heading, *self.lines()])


_REASONS = {
    "more data": "the gap between the curves narrows as rows are added",
    "fewer features": "or fewer hidden units; the model has more freedom than these rows pin down",
    "higher lambda": "a penalty on the weights smooths the fit",
    "more features": "more rows will not help, but new columns or hidden units may",
    "polynomial features": "they let the fit bend",
}


def _attempts(trial: Trial, variants: dict[str, dict[str, Any]]) -> dict[str, Attempt]:
    found = {}
    for remedy, models in variants.items():
        if models:
            errors = [result.mean for result in trial.run(list(models.values()))]
            found[remedy] = Attempt(list(models)[int(np.argmin(errors))], min(errors))
    return found


def advise(model: Any, X: Any, y: Any, target_error: float | None = None, **how: Any) -> Advice:
    """Say whether `model` underfits or overfits, and which of the six remedies would help.

    Remedies that need no new data are tried, on the same splits. `target_error` is an error that
    is good enough, or known to be reachable; without it, bias cannot be told from noise in y.
    The other keywords are those of `cross_validate`. It takes about ten cross-validations.
    """
    model = fitting.as_estimator(model, X, y)
    trial = trial_for(model, X, y, **how)
    if trial.perfect_score() > 0:
        raise ValueError("advise needs a metric that is an error, where lower is better")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # few rows and odd settings are the point here
        return _advise(model, X, y, target_error, trial)


def _advise(model: Any, X: Any, y: Any, target: float | None, trial: Trial) -> Advice:
    curve = curve_over_sizes(model, trial)
    train, error = curve.train[-1], curve.validation[-1]
    guess = trial.run([baseline_for(fitting.is_classifier(model, y))])[0].mean
    evidence = (
        f"the {curve.results[0].metric} is {train:.3g} in training and {error:.3g} on held-out "
        f"rows; a constant guess gets {guess:.3g}."
    )
    if error <= (1e-9 * guess if target is None else target):
        return Advice("good fit", evidence, [], {}, curve)

    gap = error - train
    bolder = {
        "polynomial features": remedies.with_polynomials(model, X),
        "lower lambda": remedies.with_lambda(model, higher=False),
    }
    attempts = _attempts(trial, bolder) if gap < 0.75 * error else {}
    gain = error - min((attempt.error for attempt in attempts.values()), default=error)
    # With unlimited rows the two curves would meet about halfway.
    if target is None:
        overfits = gap > WIDE_GAP * error and gap / 2 > gain
    else:
        overfits = gap > train - target and gap / 2 > gain

    if overfits:
        tamer = {
            "higher lambda": remedies.with_lambda(model, higher=True),
            "fewer features": remedies.with_fewer_features(model, X),
        }
        attempts = _attempts(trial, tamer)
        diagnosis, candidates = "high variance", ["more data", *tamer]
    elif target is None and gain < 2 * WORTHWHILE * error and error < GOOD_ENOUGH * guess:
        return Advice("good fit", evidence, [], {}, curve)
    else:
        diagnosis, candidates = "high bias", ["more features", "polynomial features"]
        if target is None and gain < WORTHWHILE * error:
            evidence += " If that is noise in y, no model can do better."
    proven = [remedy for remedy in attempts if attempts[remedy].error < (1 - WORTHWHILE) * error]
    proven.sort(key=lambda remedy: attempts[remedy].error)
    untried = [remedy for remedy in candidates if remedy not in attempts]
    return Advice(diagnosis, evidence, proven + untried, attempts, curve)
