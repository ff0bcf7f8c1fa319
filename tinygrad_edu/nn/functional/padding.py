"""Padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...engine.value import Value, apply
from ...functions import where
from ...functions.arguments import as_value

__all__ = ["pad"]

_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(
    input: Any, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Value:
    """Add entries before and after the last axes: `pad` is (left, right, top, bottom, ...).

    `mode` says what they hold: "constant" (`value`, or 0), "reflect", "replicate" or "circular".
    A negative amount cuts entries off.
    """
    x = as_value(input)
    shape = x.shape
    if len(pad) % 2 or len(pad) > 2 * len(shape):
        raise ValueError(
            f"pad: {tuple(pad)} does not fit shape {shape}: give a before and an after for each "
            "padded axis, starting from the last one"
        )
    borders = [(0, 0)] * (len(shape) - len(pad) // 2) + list(zip(pad[::2], pad[1::2]))[::-1]
    cut = [-min(before, 0) - min(after, 0) for before, after in borders]
    if any(amount > size for amount, size in zip(cut, shape)):
        raise ValueError(f"pad: {tuple(pad)} cuts off more than shape {shape} has")
    if mode == "constant":
        return _with_constant(x, borders, value)
    if mode not in _NUMPY_MODES:
        raise ValueError(f"pad: mode must be one of {['constant', *_NUMPY_MODES]}, not {mode!r}")
    if value:
        raise ValueError(f"pad: mode {mode!r} copies entries of the input, so it takes no value")
    for axis, border in enumerate(borders):
        if any(border):
            x = x[(slice(None),) * axis + (_sources(shape[axis], *border, mode),)]
    return x


def _with_constant(x: Value, borders: list[tuple[int, int]], value: float | None) -> Value:
    kept = tuple(range(max(-a, 0), size - max(-b, 0)) for size, (a, b) in zip(x.shape, borders))
    place = tuple(range(max(a, 0), max(a, 0) + len(part)) for part, (a, _) in zip(kept, borders))
    shape = tuple(int(size + a + b) for size, (a, b) in zip(x.shape, borders))
    if kept != tuple(map(range, x.shape)):
        x = apply(ops.slice_, x, kept)
    out = apply(ops.unslice, x, place, shape)
    if not value:
        return out
    first = next((axis for axis, border in enumerate(borders) if any(border)), 0)
    inside = ops.unslice(np.True_, place[first:], shape[first:])
    return where(inside, out, x.dtype.type(value))


def _sources(size: int, before: int, after: int, mode: str) -> np.ndarray:
    """For each position on the padded axis, the position that it copies."""
    positions = np.arange(size)
    start, cut = max(-before, 0), max(-after, 0)
    if mode == "circular":  # it wraps around what is left after cutting
        positions, start, cut = positions[start : size - cut], 0, 0
    limit = {"reflect": size - 1, "circular": len(positions)}.get(mode, np.inf if size else 0)
    if max(before, after) > limit:
        raise ValueError(
            f"pad: mode {mode!r} can add at most {limit} entries to each end of an axis of size "
            f"{size}, but got {max(before, after)}"
        )
    positions = np.pad(positions, (max(before, 0), max(after, 0)), _NUMPY_MODES[mode])
    return positions[start : len(positions) - cut]
