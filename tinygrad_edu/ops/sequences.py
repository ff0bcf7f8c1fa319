"""Primitives that run along one axis: running totals, products, and sorting."""

import numpy as np

from .movement import along, slice_
from .primitive import Data, Primitive
from .reductions import restore_axes


def _reversed(x: Data, axis: int) -> Data:
    return slice_(x, along(x.shape, axis, range(x.shape[axis])[::-1] or range(0)))


def _ranking(x: Data, axis: int, count: int, descending: bool) -> Data:
    x = x.swapaxes(axis, -1)
    size = x.shape[-1]
    if descending:  # sort the mirror image, so that ties still keep their order
        x = x[..., ::-1]
    if 0 < count < size // 8:  # finding a few costs less than sorting them all
        few = np.argpartition(x, size - count if descending else count - 1)
        few = np.sort(few[..., -count:] if descending else few[..., :count])
        order = np.take_along_axis(few, np.take_along_axis(x, few, -1).argsort(stable=True), -1)
    else:
        order = x.argsort(stable=True)
    order = size - 1 - order[..., ::-1] if descending else order
    return order[..., :count].swapaxes(axis, -1)


def _cumsum(x: Data, axis: int) -> Data:
    if x.dtype.kind == "f" and x.shape[axis] > 1000:  # a long float32 total would drift
        return x.cumsum(axis, np.float64).astype(x.dtype, copy=False)
    return x.cumsum(axis)


def _later_total(g: Data, axis: int) -> Data:
    """Each entry reaches every later result, so its gradient is a total from the far end."""
    return _reversed(cumsum(_reversed(g, axis), axis), axis)


cumsum: Primitive = Primitive(
    "cumsum", _cumsum, [lambda g, out, x, axis: _later_total(g, axis)], settings=1
)
# These two rules divide a factor out again, so they hold only where no product is 0 or infinite.
cumprod = Primitive(
    "cumprod",
    lambda x, axis: x.cumprod(axis),
    [lambda g, out, x, axis: _later_total(g * out, axis) / x],
    settings=1,
)
prod = Primitive(
    "prod",
    lambda x, axes, keepdims: np.multiply.reduce(x, axes, keepdims=keepdims),
    [lambda g, out, x, axes, keepdims: restore_axes(g * out, x, axes) / x],
    settings=2,
)
# The positions of the first `count` entries in sorted order. NaN counts as the largest.
ranking = Primitive("ranking", _ranking, settings=3)
