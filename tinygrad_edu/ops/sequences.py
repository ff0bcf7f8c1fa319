"""Primitives that run along one axis: running totals, and sorting."""

import numpy as np

from .movement import along, slice_
from .primitive import Data, Primitive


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


# Each entry reaches every later total, so its gradient is a running total from the far end.
cumsum: Primitive = Primitive(
    "cumsum",
    lambda x, axis: x.cumsum(axis),
    [lambda g, out, x, axis: _reversed(cumsum(_reversed(g, axis), axis), axis)],
    settings=1,
)
# The positions of the first `count` entries in sorted order. NaN counts as the largest.
ranking = Primitive("ranking", _ranking, settings=3)
