"""The primitives behind `x[key] = new`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .movement import as_slices, slice_, take
from .primitive import Data, Primitive


def _overwrite(x: Data, *inputs: Any) -> Data:
    *parts, keys = inputs
    out = np.array(x, order="C")
    for part, key in zip(parts, keys):
        out[as_slices(key)] = part
    return out


def _put(x: Data, index: Data, rows: Data) -> Data:
    out = np.array(x, order="C")
    out[index] = rows
    return out


def _rule(g: Data, out: Data, wanted: Sequence[bool], *inputs: Any) -> list[Data]:
    keys = inputs[-1]
    kept = overwrite(g, *[0.0] * len(keys), keys) if wanted[0] else None
    return [kept, *(slice_(g, key) if want else None for key, want in zip(keys, wanted[1:]))]


# `overwrite(x, *parts, keys)`: a copy of x with each part at its key. The keys do not overlap.
overwrite: Primitive = Primitive("overwrite", _overwrite, joint_rule=_rule, settings=1)
# A copy of x with `rows` at x[index]. Where an index repeats, the last row stays: the caller
# keeps the gradient from the others.
put: Primitive = Primitive(
    "put",
    _put,
    [
        lambda g, out, x, index, rows: put(g, index, 0.0),
        None,
        lambda g, out, x, index, rows: take(g, index),
    ],
)
