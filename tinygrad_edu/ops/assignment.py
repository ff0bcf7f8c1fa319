"""The primitive behind `x[key] = new`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .movement import as_slices, slice_
from .primitive import Data, Primitive


def _overwrite(x: Data, *inputs: Any) -> Data:
    *parts, keys = inputs
    out = np.array(x, order="C")
    for part, key in zip(parts, keys):
        out[as_slices(key)] = part
    return out


def _rule(g: Data, out: Data, wanted: Sequence[bool], *inputs: Any) -> list[Data]:
    keys = inputs[-1]
    kept = overwrite(g, *[0.0] * len(keys), keys) if wanted[0] else None
    return [kept, *(slice_(g, key) if want else None for key, want in zip(keys, wanted[1:]))]


# `overwrite(x, *parts, keys)`: a copy of x with each part at its key. The keys do not overlap.
overwrite: Primitive = Primitive("overwrite", _overwrite, joint_rule=_rule, settings=1)
