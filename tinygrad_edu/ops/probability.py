"""Softmax, its relatives and the cross-entropies: fused, so that they stay finite and exact."""

from functools import cache

import numpy as np

from .elementwise import cast, exp, log, maximum, minimum, shield, sigmoid, softplus, where
from .movement import reshape
from .primitive import Data, Primitive, dtype_of, fused, shape_of
from .reductions import Axes, amax, restore_axes, sum_


def _peak(x: Data, axes: Axes) -> Data:
    """What to subtract so that exp cannot overflow. Finite even where a row is all -inf."""
    if 0 in shape_of(x):
        return 0.0
    return maximum(amax(x, axes, True), -_largest(dtype_of(x)))


@cache
def _largest(dtype: np.dtype) -> float:
    return float(np.finfo(dtype).max)


def _total(powers: Data, axes: Axes) -> Data:
    # The peak's own term is 1, so only a row that is all -inf sums to less.
    return maximum(sum_(powers, axes, True), 1.0)


def _softmax(x: Data, axes: Axes) -> Data:
    powers = exp(x - _peak(x, axes))
    return powers / _total(powers, axes)


def _log_softmax(x: Data, axes: Axes) -> Data:
    shifted = x - _peak(x, axes)
    return shifted - log(_total(exp(shifted), axes))


def _parts(x: np.ndarray, axes: Axes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """x less its peak, the exp of that, and its total, in few NumPy calls: they end most nets."""
    if x.ndim == 2 and x.shape[1] < 48:  # NumPy is slow along short rows, and fast along columns
        x = np.asfortranarray(x)
    largest = _largest(x.dtype)
    shifted = x - np.maximum.reduce(x, axes, keepdims=True, initial=-largest)
    powers = np.exp(shifted)
    if x.size > 2**12:
        return shifted, powers, _total(powers, axes)
    # This start is too small to change a total of 1 or more, and keeps a row of -inf from 0 / 0.
    return shifted, powers, np.add.reduce(powers, axes, keepdims=True, initial=4 / largest)


def _quick_softmax(x: Data, axes: Axes) -> Data:
    if type(x) is not np.ndarray:
        return _softmax(x, axes)
    _, powers, total = _parts(x, axes)
    return np.divide(powers, total, out=powers)


def _quick_log_softmax(x: Data, axes: Axes) -> Data:
    if type(x) is not np.ndarray:
        return _log_softmax(x, axes)
    shifted, _, total = _parts(x, axes)
    return np.subtract(shifted, np.log(total), out=shifted)


def _logsumexp(x: Data, axes: Axes, keepdims: bool) -> Data:
    peak = minimum(_peak(x, axes), _largest(dtype_of(x)))
    out = peak + log(sum_(exp(x - peak), axes, True))
    if keepdims:
        return out
    return reshape(out, tuple(n for axis, n in enumerate(shape_of(x)) if axis not in axes))


def _logsumexp_rule(g: Data, out: Data, x: Data, axes: Axes, keepdims: bool) -> Data:
    g = restore_axes(g, x, axes)
    return shield(g, g * softmax(x, axes))


softmax = Primitive(
    "softmax",
    _quick_softmax,
    [lambda g, out, x, axes: out * (g - sum_(g * out, axes, True))],
    expand=_softmax,
    settings=1,
    shielded=True,
)
log_softmax = Primitive(
    "log_softmax",
    _quick_log_softmax,
    [lambda g, out, x, axes: g - exp(out) * sum_(g, axes, True)],
    expand=_log_softmax,
    settings=1,
    shielded=True,
)
logsumexp = fused("logsumexp", _logsumexp, _logsumexp_rule, settings=2)


def _cross_entropy_rule(g: Data, out: Data, logits: Data, labels: Data) -> Data:
    g = reshape(g, (logits.shape[0], 1))
    return shield(g, g * (softmax(logits, (1,)) - one_hot(labels, logits.shape[1], logits.dtype)))


def _cross_entropy(logits: np.ndarray, labels: np.ndarray) -> Data:
    shifted, _, total = _parts(logits, (1,))
    return np.log(total[:, 0]) - pick.forward(shifted, labels)


@cache
def _identity(size: int, dtype: np.dtype) -> np.ndarray:
    return np.eye(size, dtype=dtype)


def _one_hot(labels: Data, classes: int, dtype: np.dtype) -> Data:
    if classes < 48:
        return _identity(classes, dtype).take(labels, 1).T  # by columns, as softmax's result is
    out = np.zeros((len(labels), classes), dtype)
    out[np.arange(len(labels)), labels] = 1
    return out


def _is_label(labels: Data, classes: int) -> Data:
    return reshape(labels, (*labels.shape, 1)) == np.arange(classes)


# In these three, labels have shape (rows,), are known to be in range, and name a column each.
one_hot = Primitive(
    "one_hot",
    _one_hot,
    settings=2,
    expand=lambda labels, classes, dtype: cast(_is_label(labels, classes), dtype),
)
pick = Primitive(
    "pick",
    lambda x, labels: x[np.arange(len(labels)), labels],
    [
        lambda g, out, x, labels: where(
            _is_label(labels, x.shape[1]), restore_axes(g, x, (1,)), 0.0
        ),
        None,
    ],
    expand=lambda x, labels: sum_(where(_is_label(labels, x.shape[1]), x, 0.0), (1,), False),
)
cross_entropy = Primitive(
    "cross_entropy",
    _cross_entropy,
    [_cross_entropy_rule, None],
    expand=lambda logits, labels: -pick(log_softmax(logits, (1,)), labels),
)


def _times(weight: Data, cost: Data) -> Data:
    return shield(weight, weight * cost)  # an outcome that never happens costs nothing


def _logistic_loss(z: Data, y: Data) -> Data:
    return _times(y, softplus(-z)) + _times(1 - y, softplus(z))


# Binary cross-entropy of sigmoid(z) against y, entry by entry.
logistic_loss = fused(
    "logistic_loss",
    _logistic_loss,
    lambda g, out, z, y: g * (sigmoid(z) - y),
    lambda g, out, z, y: -g * z,
    shielded=True,
)


def _probability_rule(g: Data, out: Data, p: Data, z: Data, y: Data) -> Data:
    smallest = float(np.finfo(dtype_of(p)).tiny) ** 0.5
    return g * ((1 - y) / maximum(sigmoid(-z), smallest) - y / maximum(p, smallest))


def _rounding_rule(g: Data, out: Data, p: Data, z: Data, y: Data) -> Data:
    return g * (p - y) - _probability_rule(g, out, p, z, y) * (p * (1 - p))


# The same loss of p = sigmoid(z). The gradient takes the textbook path, through p. Where p has
# rounded to 0 or 1 that path loses it, so the edge to z carries the difference: otherwise ~0.
sigmoid_loss = Primitive(
    "sigmoid_loss",
    lambda p, z, y: _logistic_loss(z, y),
    [_probability_rule, _rounding_rule, lambda g, out, p, z, y: -g * z],
    expand=lambda p, z, y: _logistic_loss(z, y),
    shielded=True,
)
