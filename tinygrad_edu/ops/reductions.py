"""Primitives that reduce some axes. Settings: `axes`, sorted and not negative, and `keepdims`."""

import math
from collections.abc import Callable

import numpy as np

from .elementwise import cast, where
from .movement import broadcast_to, reshape
from .primitive import FLOAT64, Data, Primitive, Shape, dtype_of, fused, shape_of

Axes = tuple[int, ...]


def kept_shape(shape: Shape, axes: Axes) -> Shape:
    return tuple([1 if axis in axes else size for axis, size in enumerate(shape)])


def restore_axes(reduced: Data, x: Data, axes: Axes) -> Data:
    """Give a reduction of `x` its axes back, with size 1, so that it broadcasts against `x`."""
    if len(shape_of(reduced)) in (0, len(shape_of(x))):
        return reduced
    return reshape(reduced, kept_shape(shape_of(x), axes))


def count_of(x: Data, axes: Axes) -> int:
    return x.shape[axes[0]] if len(axes) == 1 else math.prod([x.shape[axis] for axis in axes])


def _reducer(ufunc: np.ufunc) -> Callable[[Data, Axes, bool], Data]:
    def forward(x: Data, axes: Axes, keepdims: bool) -> Data:
        last = axes and 0 < axes[0] == x.ndim - 1
        if last and x.flags.c_contiguous and x.shape[-1] < 48 < x.size // 8:
            # NumPy is slow along a short last axis, and fast along a first one.
            out = ufunc.reduce(np.ascontiguousarray(x.reshape(-1, x.shape[-1]).T))
            return out.reshape(x.shape[:-1] + (1,) * keepdims)
        return ufunc.reduce(x, axes, keepdims=keepdims)

    return forward


_add_up = _reducer(np.add)
_ONES = {np.dtype(kind): np.ones(2**14, kind) for kind in (np.float32, np.float64)}


def _sum(x: Data, axes: Axes, keepdims: bool) -> Data:
    if type(x) is not np.ndarray or len(axes) == x.ndim:
        return np.add.reduce(x, axes, keepdims=keepdims)
    if (ones := _ONES.get(x.dtype)) is None or not (axes and x.size):
        return _add_up(x, axes, keepdims)
    # A sum is a product with ones, and BLAS is three times as quick as NumPy's own loops.
    if x.ndim == 2 and axes == (0,) and not keepdims and len(x) <= len(ones):  # a bias's gradient
        return ones[: len(x)].dot(x)
    count, kept = count_of(x, axes), [axis for axis in range(x.ndim) if axis not in axes]
    shape = kept_shape(x.shape, axes) if keepdims else [x.shape[axis] for axis in kept]
    if (rows := x.transpose(*kept, *axes)).flags.c_contiguous:
        if count > 1024:  # NumPy adds a long row in pairs, which rounds less
            return _add_up(x, axes, keepdims)
        return rows.reshape(-1, count).dot(ones[:count]).reshape(shape)
    if count > len(ones):  # one long running total would drift
        halves = np.array_split(x, 2, next(axis for axis in axes if x.shape[axis] > 1))
        return _sum(halves[0], axes, keepdims) + _sum(halves[1], axes, keepdims)
    if (columns := x.transpose(*axes, *kept)).flags.c_contiguous:
        return ones[:count].dot(columns.reshape(count, -1)).reshape(shape)
    return _add_up(x, axes, keepdims)


def _sum_rule(g: Data, out: Data, x: Data, axes: Axes, keepdims: bool) -> Data:
    return broadcast_to(restore_axes(g, x, axes), shape_of(x))


def _extreme_rule(g: Data, out: Data, x: Data, axes: Axes, keepdims: bool) -> Data:
    winners = x == restore_axes(out, x, axes)
    ties = sum_(cast(winners, dtype_of(x)), axes, True)
    return where(winners, restore_axes(g, x, axes) / ties, 0.0)


sum_ = Primitive("sum", _sum, [_sum_rule], settings=2)
mean = fused(
    "mean",
    lambda x, axes, keepdims: sum_(x, axes, keepdims) / dtype_of(x).type(count_of(x, axes)),
    lambda g, out, x, axes, keepdims: _sum_rule(g / count_of(x, axes), out, x, axes, keepdims),
    settings=2,
)
_NOT_EMPTY = "an empty axis has no largest or smallest entry"
amax = Primitive("amax", _reducer(np.maximum), [_extreme_rule], settings=2, hint=_NOT_EMPTY)
amin = Primitive("amin", _reducer(np.minimum), [_extreme_rule], settings=2, hint=_NOT_EMPTY)
argmax = Primitive(
    "argmax",
    lambda x, axis, keepdims: x.argmax(axis, keepdims=keepdims),
    settings=2,
    hint=_NOT_EMPTY,
)
argmin = Primitive(
    "argmin",
    lambda x, axis, keepdims: x.argmin(axis, keepdims=keepdims),
    settings=2,
    hint=_NOT_EMPTY,
)


def unbroadcast(gradient: Data, like: Data) -> Data:
    """Give a gradient the shape and dtype of its input.

    An input that was broadcast was used many times over, so the gradients of its copies add up.
    """
    have, want = getattr(gradient, "shape", ()), getattr(like, "shape", ())
    if have != want:
        if added := len(have) - len(want):
            gradient = sum_(gradient, (*range(added),), False)
        if have[added:] != want:
            stretched = tuple(i for i, size in enumerate(want) if size != have[added + i])
            gradient = sum_(gradient, stretched, True)
    if getattr(gradient, "dtype", FLOAT64) != getattr(like, "dtype", FLOAT64):
        gradient = cast(gradient, dtype_of(like))
    return gradient
