"""Convolution and pooling as contractions and slices, with channels last.

A convolution is a product with a view of the image's windows, so no window is ever copied.
"""

import functools
import itertools
import operator
from collections.abc import Iterator
from typing import Any

from .. import ops
from ..ops import Key, Shape
from ..ops.convolution import Pair, window_count
from .contraction import can_contract, contract, windows
from .terms import Term

NEW = (1, 0, 0)  # an axis of size 1, for `windows`
LARGEST_UNROLLED_POOL = 16  # entries in a window


def _padded(images: Term, before: Shape, after: Shape) -> Term:
    """(batch, height, width, channels), with zeros around each image."""
    x = ops.permute(images, (0, 2, 3, 1))
    if not any(before + after):
        return x
    batch, *sizes, channels = x.shape
    inside = [range(start, start + size) for start, size in zip(before, sizes)]
    shape = (batch, *map(sum, zip(before, sizes, after)), channels)
    return ops.unslice(x, (range(batch), *inside, range(channels)), shape)


def _slide(
    x: Term, filters: Term, counts: Shape, stride: Shape, step: Shape, incoming: Any
) -> Term:
    """x (batch, h, w, channels) against filters (groups, out, h, w, in), as channels-first."""
    groups, width, *kernel, depth = filters.shape
    places = [(x.shape[0], 0, 1), *zip(counts, (1, 2), stride), (groups, 3, depth), NEW]
    view = windows(x, [*places, *zip(kernel, (1, 2), step), (depth, 3, 1)])
    out = contract(view, filters, 3, incoming)
    return ops.permute(ops.reshape(out, (x.shape[0], *counts, groups * width)), (0, 3, 1, 2))


def conv(x: Term, w: Term, stride: Pair, padding: Pair, dilation: Pair, groups: int) -> Any:
    if not can_contract(x, w) or 0 in x.shape + w.shape:
        return None
    x = _padded(x, padding, padding)
    counts = tuple(map(window_count, x.shape[1:3], w.shape[2:], stride, dilation))
    filters = ops.permute(ops.reshape(w, (groups, -1, *w.shape[1:])), (0, 1, 3, 4, 2))
    return _slide(x, filters, counts, stride, dilation, None)


def conv_weight_grad(
    g: Term, x: Term, stride: Pair, padding: Pair, dilation: Pair, groups: int, shape: Shape
) -> Any:
    if not can_contract(g, x) or 0 in g.shape + x.shape:
        return None
    outputs, depth, *kernel = shape
    batch, _, *counts = g.shape
    width = outputs // groups
    entries = [(groups, 3, depth), *zip(kernel, (1, 2), dilation), (depth, 3, 1), NEW]
    view = windows(
        _padded(x, padding, padding), [*entries, (batch, 0, 1), *zip(counts, (1, 2), stride)]
    )
    pixels = [(batch, 0, 1), *zip(counts, (2, 3), (1, 1))]
    by_output = windows(g, [(groups, 1, width), NEW, NEW, NEW, (width, 1, 1), *pixels])
    return ops.reshape(ops.permute(contract(by_output, view, 3, 0), (0, 4, 3, 1, 2)), shape)


def _phases(size: int, kernel: int, stride: int, padding: int, dilation: int) -> Iterator[Any]:
    """Pixels `stride` apart are reached by the same taps. Yield them, those taps from last to
    first, and for the first such pixel the window in which each tap reaches it."""
    for first in range(min(stride, size)):
        taps = [i for i in range(kernel)[::-1] if (first + padding - i * dilation) % stride == 0]
        if taps:
            sources = [(first + padding - i * dilation) // stride for i in taps]
            yield range(first, size, stride), _as_range(taps), _as_range(sources)


def _as_range(evenly_spaced: list[int]) -> range:
    first, last = evenly_spaced[0], evenly_spaced[-1]
    step = evenly_spaced[1] - first if first != last else 1
    return range(first, last + (1 if step > 0 else -1), step)


def conv_input_grad(
    g: Term, w: Term, stride: Pair, padding: Pair, dilation: Pair, groups: int, shape: Shape
) -> Any:
    """For each phase of the stride, a plain convolution of g with some of the taps, flipped."""
    phases = [
        list(_phases(*axis)) for axis in zip(shape[2:], w.shape[2:], stride, padding, dilation)
    ]
    if not can_contract(g, w) or 0 in g.shape + shape or not all(phases):
        return None
    before = tuple(max(0, *(-sources[0] for *_, sources in axis)) for axis in phases)
    after = tuple(
        max(0, *(sources[-1] + len(pixels) - size for pixels, _, sources in axis))
        for axis, size in zip(phases, g.shape[2:])
    )
    g = _padded(g, before, after)
    filters = ops.permute(ops.reshape(w, (groups, -1, *w.shape[1:])), (0, 2, 3, 4, 1))
    parts = []
    for phase in itertools.product(*phases):
        pixels, taps, sources = zip(*phase)
        starts = [range(s[0] + left, size) for s, left, size in zip(sources, before, g.shape[1:])]
        shifted = ops.slice_(g, (range(g.shape[0]), *starts, range(g.shape[3])))
        used = ops.slice_(filters, (*map(range, filters.shape[:2]), *taps, range(filters.shape[4])))
        steps = tuple(source.step for source in sources)
        part = _slide(shifted, used, tuple(map(len, pixels)), (1, 1), steps, 0)
        key = (*map(range, shape[:2]), *pixels)
        parts.append(part if part.shape == shape else ops.unslice(part, key, shape))
    return functools.reduce(operator.add, parts)


def _entries(x: Term, kernel: Pair, stride: Pair, dilation: Pair) -> list[Key]:
    """For each entry of the window, the slice of x that holds it for all the windows."""
    counts = map(window_count, x.shape[2:], kernel, stride, dilation)
    spans = [
        [range(i * gap, i * gap + (count - 1) * step + 1, step) for i in range(size)]
        for count, size, step, gap in zip(counts, kernel, stride, dilation)
    ]
    return [(*map(range, x.shape[:2]), *entry) for entry in itertools.product(*spans)]


def max_pool(x: Term, kernel: Pair, stride: Pair, dilation: Pair) -> Term:
    counts = map(window_count, x.shape[2:], kernel, stride, dilation)
    places = [(x.shape[0], 0, 1), (x.shape[1], 1, 1), *zip(counts, (2, 3), stride)]
    if kernel[0] * kernel[1] > LARGEST_UNROLLED_POOL:
        return ops.amax(windows(x, [*places, *zip(kernel, (2, 3), dilation)]), (4, 5), False)
    parts = [ops.slice_(x, key) for key in _entries(x, kernel, stride, dilation)]
    return functools.reduce(ops.maximum, parts)


def to_winners(g: Term, x: Term, peaks: Term, *how: Pair) -> Any:
    keys = _entries(x, *how)
    if len(keys) > LARGEST_UNROLLED_POOL:
        return None
    parts, taken = [], None
    for key in keys:
        is_peak = ops.slice_(x, key) == peaks
        wins = is_peak if taken is None else is_peak & ops.logical_not(taken)
        taken = is_peak if taken is None else taken | is_peak
        parts.append(ops.unslice(ops.where(wins, g, 0.0), key, x.shape))
    return functools.reduce(operator.add, parts)
