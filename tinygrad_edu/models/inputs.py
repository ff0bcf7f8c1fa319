"""Users' X and y as checked arrays. Some messages hold phrases that scikit-learn looks for."""

import sys
import warnings
from typing import Any

import numpy as np

from ..engine.value import Value


def sklearn_class(name: str, otherwise: type) -> Any:
    """scikit-learn's own exception or warning if it is loaded, since its tools catch those."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def as_array(data: Any, name: str) -> np.ndarray:
    if hasattr(data, "toarray"):
        raise TypeError(f"{name} is a sparse matrix, which is not supported: pass {name}.toarray()")
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked entries: fill them in, or drop those rows")
    array = np.asarray(data._array() if isinstance(data, Value) else data)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers")
    return array


def as_numbers(data: Any, name: str) -> np.ndarray:
    """Finite float64 numbers."""
    array = as_array(data, name)
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations: turn them into numbers, such as days")
    try:
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        fix = "encode categories, and fill in missing entries"
        raise type(error)(f"{name} must hold numbers ({error}): {fix}") from None
    if not (finite := np.isfinite(array)).all():
        first = np.argwhere(~np.atleast_1d(finite))[0]
        place = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), first))
        raise ValueError(
            f"{name} has {np.sum(~finite)} NaN or infinite entries, the first at {place}: "
            "fill them in, or drop those rows"
        )
    return array


def check_table(X: np.ndarray) -> np.ndarray:
    if X.ndim != 2:
        raise ValueError(
            f"X must have shape (rows, features), but got {X.shape}. Reshape your data: "
            "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row"
        )
    if 0 in X.shape:
        what = "feature" if len(X) else "sample"
        raise ValueError(f"X has 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required.")
    return X


def as_features(X: Any) -> np.ndarray:
    return check_table(as_numbers(X, "X"))


def one_per_row(y: Any, rows: int) -> np.ndarray:
    if y is None:
        raise ValueError("this requires y to be passed, but the target y is None")
    y = as_array(y, "y")
    if y.shape[:1] != (rows,) or y.ndim > 2:
        raise ValueError(f"X has {rows} rows, but y has shape {y.shape}: give one target per row")
    return y


def as_targets(y: Any, rows: int) -> np.ndarray:
    """What a regressor predicts: shape (rows,) or (rows, outputs)."""
    return as_numbers(one_per_row(y, rows), "y")


def distinct(labels: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each row's place among them."""
    if labels.dtype.kind == "f":
        as_numbers(labels, name)
    try:
        found, codes = np.unique(labels, return_inverse=True)
        if np.any(found != found):
            raise TypeError
    except TypeError:
        raise ValueError(
            f"{name} has missing labels (None or NaN), or mixes text with numbers: "
            "give every row a label of the same kind"
        ) from None
    return found, codes


def as_classes(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's class number."""
    y = one_per_row(y, rows)
    if y.ndim == 2:
        if y.shape[1] != 1:
            raise ValueError(f"y must be one label per row, not {y.shape}: try y.argmax(axis=1)")
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected: using y.ravel()",
            sklearn_class("DataConversionWarning", UserWarning),
            stacklevel=3,
        )
    classes, codes = distinct(y.ravel(), "y")
    if classes.dtype.kind == "f" and np.any(classes != np.round(classes)):
        raise ValueError("Unknown label type: y is continuous, so use a regressor")
    if len(classes) > max(1000, rows / 2):
        raise ValueError(f"y has {len(classes):,} classes in {rows:,} rows: use a regressor")
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}: classifying needs two")
    return classes, codes
