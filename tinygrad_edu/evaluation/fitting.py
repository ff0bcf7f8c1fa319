"""Fitting fresh copies of a model, one after another or in parallel, with the same results."""

import copy
import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine.random import seeded
from ..extras import require
from ..models import metrics
from ..models.estimator import Classifier, Estimator
from ..models.inputs import as_array, as_numbers
from ..models.modules import estimator_for
from ..nn import Module

Metric = Callable[[Any, Any], float]


def as_estimator(model: Any, X: Any, y: Any) -> Any:
    """An object with fit and predict, from that or from a function that builds one or a Module."""
    if isinstance(model, Module):
        raise TypeError(
            "each fit needs a new, untrained Module: pass a function that builds one, such as "
            "lambda: nn.Sequential(...)"
        )
    if callable(model) and (isinstance(model, type) or not hasattr(model, "fit")):
        with seeded(0):
            built = model()
            model = estimator_for(model, built, X, y) if isinstance(built, Module) else built
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise TypeError(f"a model needs fit and predict, or builds a Module; got {model!r:.60}")
    if isinstance(model, Estimator):  # here an error can name the user's row, and not a fold's
        model._as_features(X)
        if not isinstance(model, Classifier):
            as_numbers(y, "y")
    return model


def is_classifier(model: Any, y: Any) -> bool:
    if isinstance(model, Estimator):
        return isinstance(model, Classifier)
    if hasattr(model, "__sklearn_tags__"):
        return model.__sklearn_tags__().estimator_type == "classifier"
    return hasattr(model, "predict_proba") or as_array(y, "y").dtype.kind not in "fiu"


def options_of(model: Any) -> dict[str, Any]:
    return model.get_params() if hasattr(model, "get_params") else {}


def unfitted(model: Any, **changes: Any) -> Any:
    """A copy with the same options, but for `changes`, that has learned nothing."""
    if isinstance(model, Estimator):
        model = dataclasses.replace(model)
    elif hasattr(model, "__sklearn_clone__"):
        model = model.__sklearn_clone__()
    else:
        model = copy.deepcopy(model)
    return model.set_params(**changes) if changes else model


def fitted(model: Any, X: Any, y: Any, seed: int) -> Any:
    """A new copy, fitted with random numbers that depend on `seed` alone."""
    unseeded = [k for k, v in options_of(model).items() if k.endswith("random_state") and v is None]
    with seeded(seed):
        model = unfitted(model, **dict.fromkeys(unseeded, seed))
        if y.shape[1:] == (1,):
            y = np.ravel(y)
        model.fit(X, y)
    return model


def seeds_from(seed: int | None, count: int) -> list[int]:
    return np.random.default_rng(seed).integers(2**31, size=count).tolist()


def takes_probabilities(metric: Metric | None) -> bool:
    return getattr(metric, "__name__", "") == "log_loss"  # ours or scikit-learn's


def error_of(model: Any, X: Any, y: Any, metric: Metric | None = None) -> float:
    """A fitted model's error, with no penalty: by default the MSE, or the share misclassified."""
    if takes_probabilities(metric):
        return metrics.log_loss(y, model.predict_proba(X), model.classes_)
    return float((metric or default_metric(model, y))(y, model.predict(X)))


def default_metric(model: Any, y: Any) -> Metric:
    return metrics.misclassification if is_classifier(model, y) else metrics.mean_squared_error


def _noting_warnings(job: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Any, list[Any]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return job(*args), [(str(note.message), note.category) for note in caught]


def run_all(job: Callable[..., Any], calls: Sequence[tuple[Any, ...]], n_jobs: int) -> list[Any]:
    """`job(*args)` for each call, in `n_jobs` processes. Each distinct warning is given once."""
    if n_jobs == 1:
        done = [_noting_warnings(job, args) for args in calls]
    else:
        joblib = require("joblib", "data")
        with warnings.catch_warnings():  # jobs in threads would leave the filters as they set them
            done = joblib.Parallel(n_jobs)(joblib.delayed(_noting_warnings)(job, a) for a in calls)
    for message, category in dict.fromkeys(note for _, notes in done for note in notes):
        warnings.warn(message, category, stacklevel=4)
    return [result for result, _ in done]
