"""How far predictions are from the truth. Each takes (y, predicted), and none holds a penalty."""

from typing import Any

import numpy as np

from .inputs import as_array, as_numbers, distinct


def _paired(y: Any, predicted: Any) -> tuple[np.ndarray, np.ndarray]:
    """Both as (rows, outputs), so that (n, 1) against (n,) cannot broadcast to (n, n)."""
    y, predicted = as_array(y, "y"), as_array(predicted, "predicted")
    if y.size == 0 or y.size != predicted.size or y.shape[:1] != predicted.shape[:1]:
        raise ValueError(
            f"y has shape {y.shape} and the predictions {predicted.shape}: "
            "give one prediction for each of at least one row"
        )
    return y.reshape(len(y), -1), predicted.reshape(len(y), -1)


def _residuals(y: Any, predicted: Any) -> np.ndarray:
    y, predicted = _paired(y, predicted)
    return as_numbers(y, "y") - as_numbers(predicted, "predicted")


def mean_squared_error(y: Any, predicted: Any) -> float:
    """SSE / m. Ng's test error, SSE / 2m, is half of it."""
    return float(np.mean(_residuals(y, predicted) ** 2))


def mean_absolute_error(y: Any, predicted: Any) -> float:
    return float(np.mean(np.abs(_residuals(y, predicted))))


def r2_score(y: Any, predicted: Any) -> float:
    """1 for perfect predictions, 0 for predicting the mean, and below 0 for worse."""
    errors = np.mean(_residuals(y, predicted) ** 2, axis=0)
    y = as_numbers(y, "y").reshape(-1, len(errors))
    spreads = np.var(y - y[0], axis=0)
    return float(np.mean([1 - e / s if s else e == 0 for e, s in zip(errors, spreads)]))


def _paired_labels(y: Any, predicted: Any) -> tuple[np.ndarray, np.ndarray]:
    y, predicted = _paired(y, predicted)
    if isinstance(y.flat[0], str) != isinstance(predicted.flat[0], str):
        raise ValueError("one side's labels are text and the other's are numbers: none can match")
    return y, predicted


def accuracy(y: Any, predicted: Any) -> float:
    y, predicted = _paired_labels(y, predicted)
    return float(np.mean(np.all(y == predicted, axis=1)))


def misclassification(y: Any, predicted: Any) -> float:
    """The share of rows that got the wrong label."""
    y, predicted = _paired_labels(y, predicted)
    return float(np.mean(np.any(y != predicted, axis=1)))


def log_loss(y: Any, probabilities: Any, classes: Any = None) -> float:
    """The logistic error: the mean of -log(the probability given to the true class).

    `probabilities` has a column for each of `classes` (by default the sorted labels in y), or is
    the second class's column alone. A probability below 1e-15 counts as 1e-15.
    """
    y, p = as_array(y, "y").ravel(), as_numbers(probabilities, "probabilities")
    p = np.column_stack([1 - p, p]) if p.size == len(p) else p
    classes = distinct(y, "y")[0] if classes is None else np.asarray(classes)
    if p.shape != (len(y), len(classes)) or p.min() < 0 or p.max() > 1:
        raise ValueError(
            f"log_loss needs probabilities in [0, 1] for {len(y)} rows and {len(classes)} classes, "
            f"but got shape {p.shape}: pass classes=model.classes_ if y lacks some of them"
        )
    given = np.sum(p * (y[:, None] == classes), axis=1)
    return float(-np.mean(np.log(np.maximum(given, 1e-15))))


def confusion_matrix(y: Any, predicted: Any) -> tuple[np.ndarray, np.ndarray]:
    """(counts, classes): counts[i, j] rows of class i were predicted as class j."""
    classes, codes = distinct(np.concatenate(_paired_labels(y, predicted)).ravel(), "y")
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    return counts, classes


def precision_recall_f1(y: Any, predicted: Any, positive: Any = 1) -> tuple[float, float, float]:
    """For the class `positive` against the rest. A share of no rows is 0."""
    true, said = (labels == positive for labels in _paired_labels(y, predicted))
    if not (true.any() or said.any()):
        raise ValueError(f"no row has the label {positive!r}: name the class with positive=")
    hits, in_truth, in_said = int(np.sum(true & said)), int(true.sum()), int(said.sum())
    return hits / max(in_said, 1), hits / max(in_truth, 1), 2 * hits / (in_truth + in_said)
