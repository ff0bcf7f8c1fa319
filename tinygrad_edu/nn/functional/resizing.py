"""Resizing signals and images, one axis at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine.value import Value
from ...functions.arguments import as_float, as_value
from .windows import Sizes, per_axis

__all__ = ["interpolate"]

_MODES = {1: ("nearest", "linear"), 2: ("nearest", "bilinear")}  # by the number of spatial axes


def interpolate(
    input: Any,
    size: Sizes | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Value:
    """Resize the axes after (batch, channels), to `size` or by `scale_factor`.

    "nearest" repeats or skips entries. "linear" (signals) and "bilinear" (images) blend the two
    neighbours along each axis; `align_corners` then puts the first and last entries on the input's.
    """
    x = as_value(input) if mode == "nearest" else as_float(input)
    if mode not in _MODES.get(x.ndim - 2, ()) or 0 in x.shape[2:]:
        raise ValueError(
            "interpolate takes (batch, channels, length) with mode 'nearest' or 'linear', or "
            "(batch, channels, height, width) with 'nearest' or 'bilinear', but got shape "
            f"{x.shape} and {mode!r}"
        )
    if mode == "nearest" and align_corners is not None:
        raise ValueError("interpolate: mode 'nearest' has no corners to align: leave that out")
    for axis, (count, step) in enumerate(_grids(x.shape[2:], size, scale_factor), start=2):
        if mode == "nearest":
            x = _nearest(x, axis, count, step)
        else:
            x = _blended(x, axis, count, step, bool(align_corners))
    return x


def _grids(old: Sequence[int], size: Any, scale_factor: Any) -> list[tuple[int, float]]:
    """For each axis, its new size, and how far apart the new entries lie on the old axis."""
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate needs either size or scale_factor, and not both")
    if size is not None:
        sizes = per_axis("interpolate", "size", size, len(old))
        return [(new, n / new) for n, new in zip(old, sizes)]
    factors = scale_factor if isinstance(scale_factor, Sequence) else [scale_factor] * len(old)
    if len(factors) != len(old) or not all(1 <= n * f < math.inf for n, f in zip(old, factors)):
        raise ValueError(
            f"interpolate: scale_factor must be one number, or one for each of the sizes {old}, "
            f"and leave at least one entry, but got {scale_factor}"
        )
    return [(math.floor(n * f), 1 / f) for n, f in zip(old, factors)]


def _nearest(x: Value, axis: int, count: int, step: float) -> Value:
    size = x.shape[axis]
    places = np.arange(count, dtype=np.float32) * np.float32(step)  # rounded as PyTorch rounds
    return x.index_select(axis, places.astype(np.int64).clip(max=size - 1))


def _blended(x: Value, axis: int, count: int, step: float, align_corners: bool) -> Value:
    size = x.shape[axis]
    if align_corners or count == size:
        places = np.linspace(0, size - 1, count)
    else:  # an entry is a cell, and its place is that cell's centre
        places = ((np.arange(count) + 0.5) * step - 0.5).clip(0, size - 1)
    below = places.astype(np.int64)
    above = np.minimum(below + 1, size - 1)
    share = (places - below).astype(x.dtype).reshape(-1, *[1] * (x.ndim - axis - 1))
    return x.index_select(axis, below) * (1 - share) + x.index_select(axis, above) * share
