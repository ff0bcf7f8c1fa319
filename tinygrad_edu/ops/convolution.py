"""Two-dimensional convolution and its two gradients: three primitives whose rules are each other.

Images have shape (batch, channels, height, width), and a weight has (out, in / groups, height,
width). The settings are `stride`, `padding` and `dilation`, each a pair, and `groups`; a gradient
also takes the shape of its result. The forwards lay every window out as a row ("im2col"), so
that the work is a matrix product. Their results keep channels last in memory.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .elementwise import surely_finite
from .primitive import Data, Primitive, Shape
from .products import shielded_product

Pair = tuple[int, int]


def window_count(size: int, kernel: int, stride: int, dilation: int) -> int:
    """How many windows fit along an axis."""
    return (size - dilation * (kernel - 1) - 1) // stride + 1


def windows_of(x: np.ndarray, kernel: Shape, stride: Shape, dilation: Shape) -> np.ndarray:
    """A view in which `[i, j]` is the image of entry (i, j) of every window."""
    counts = map(window_count, x.shape[2:], kernel, stride, dilation)
    within, between = (np.multiply(x.strides[2:], step) for step in (dilation, stride))
    shape, strides = (*kernel, *x.shape[:2], *counts), (*within, *x.strides[:2], *between)
    return np.lib.stride_tricks.as_strided(x, shape, strides)


def blank_images(shape: Shape, dtype: Any, channels_last: bool = True) -> np.ndarray:
    if not channels_last:
        return np.zeros(shape, dtype)
    return np.zeros((shape[0], *shape[2:], shape[1]), dtype).transpose(0, 3, 1, 2)


def _framed(shape: Shape, padding: Pair, dtype: Any, channels_last: bool) -> tuple[Data, Data]:
    """Zero images with a border of `padding`, and the view of their inside."""
    (*lead, height, width), (top, left) = shape, padding
    frame = blank_images((*lead, height + 2 * top, width + 2 * left), dtype, channels_last)
    return frame, frame[:, :, top : top + height, left : left + width]


def _blocks(windows: np.ndarray) -> Iterator[slice]:
    """Parts of the batch whose windows fit in the cache, yet make a product worth starting."""
    rows, columns, batch, channels, down, across = windows.shape
    count = max(2**18 // (rows * columns * channels), 1024)
    step = max(count // (down * across), 1)
    return (slice(start, start + step) for start in range(0, batch, step))


def _window_rows(
    x: np.ndarray, kernel: Shape, stride: Pair, padding: Pair, dilation: Pair, groups: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Parts of the batch, each with its windows as (groups, windows, entries of a window)."""
    depth = x.shape[1] // groups
    channels_last = depth >= 4  # NumPy copies long runs quickly: channels if many, or else rows
    frame, inside = _framed(x.shape, padding, x.dtype, channels_last)
    inside[...] = x
    windows = windows_of(frame, kernel, stride, dilation)
    entries = math.prod(kernel) * depth
    for part in _blocks(windows):
        block = windows[:, :, part]
        block = block.reshape(*block.shape[:3], groups, depth, *block.shape[4:])
        if channels_last:
            yield part, block.transpose(3, 2, 5, 6, 0, 1, 4).reshape(groups, -1, entries)
        else:
            yield part, block.transpose(3, 0, 1, 4, 2, 5, 6).reshape(groups, entries, -1).mT


def _pixel_rows(images: np.ndarray, groups: int) -> np.ndarray:
    """(groups, pixels, channels of a group): a view, if channels are last in memory."""
    return (
        images.transpose(0, 2, 3, 1).reshape(-1, groups, images.shape[1] // groups).swapaxes(0, 1)
    )


def _conv(x: Data, w: Data, stride: Pair, padding: Pair, dilation: Pair, groups: int) -> Data:
    sizes = [size + 2 * border for size, border in zip(x.shape[2:], padding)]
    counts = map(window_count, sizes, w.shape[2:], stride, dilation)
    out = np.empty((len(x), *counts, len(w)), np.result_type(x, w)).transpose(0, 3, 1, 2)
    filters = w.transpose(0, 2, 3, 1).reshape(groups, len(w) // groups, -1).mT
    for part, rows in _window_rows(x, w.shape[2:], stride, padding, dilation, groups):
        np.matmul(rows, filters, out=_pixel_rows(out[part], groups))
    return out


def _input_grad(
    g: Data, w: Data, stride: Pair, padding: Pair, dilation: Pair, groups: int, shape: Shape
) -> Data:
    kernel, depth = w.shape[2:], w.shape[1]
    top, left = (d * (k - 1) - p for k, d, p in zip(kernel, dilation, padding))
    plain = stride == (1, 1) and groups == 1 and min(top, left) >= 0 and surely_finite(w)
    if plain and len(w) <= 2 * depth:  # then it is quicker as a convolution, by the flipped kernel
        return _conv(g, w[:, :, ::-1, ::-1].swapaxes(0, 1), stride, (top, left), dilation, 1)
    frame, inside = _framed(shape, padding, np.result_type(g, w), channels_last=True)
    windows = windows_of(frame, kernel, stride, dilation)
    filters = np.ascontiguousarray(w.transpose(2, 3, 0, 1)).reshape(*kernel, groups, -1, depth)
    for part in _blocks(windows):
        if w.shape[:2] == (groups, 1):  # depthwise: each product is of two numbers
            shares = shielded_product(np.multiply, _pixel_rows(g[part], 1), filters.swapaxes(2, 4))
        else:
            shares = shielded_product(np.matmul, _pixel_rows(g[part], groups), filters)
            shares = shares.swapaxes(2, 3)
        shares = shares.reshape(*kernel, -1, *g.shape[2:], shape[1])
        for i, j in np.ndindex(kernel):  # one entry at a time, because windows overlap
            windows[i, j, part] += shares[i, j].transpose(0, 3, 1, 2)
    return inside


def _weight_grad(
    g: Data, x: Data, stride: Pair, padding: Pair, dilation: Pair, groups: int, shape: Shape
) -> Data:
    total = np.zeros((groups, shape[0] // groups, math.prod(shape[1:])), np.result_type(g, x))
    for part, rows in _window_rows(x, shape[2:], stride, padding, dilation, groups):
        total += shielded_product(np.matmul, _pixel_rows(g[part], groups).mT, rows)
    return np.ascontiguousarray(total.reshape(shape[0], *shape[2:], -1).transpose(0, 3, 1, 2))


# Each is the gradient of the one sum `(y * conv(x, w)).sum()` with respect to y, x or w. The sum
# is linear in all three, so a rule puts `g` in the place of the result and asks for another one.
conv: Primitive = Primitive(
    "conv",
    _conv,
    [
        lambda g, out, x, w, *how: conv_input_grad(g, w, *how, x.shape),
        lambda g, out, x, w, *how: conv_weight_grad(g, x, *how, w.shape),
    ],
    settings=4,
)
conv_input_grad: Primitive = Primitive(
    "conv_input_grad",
    _input_grad,
    [
        lambda g, out, y, w, *how: conv(g, w, *how[:-1]),
        lambda g, out, y, w, *how: conv_weight_grad(y, g, *how[:-1], w.shape),
    ],
    settings=5,
)
conv_weight_grad: Primitive = Primitive(
    "conv_weight_grad",
    _weight_grad,
    [
        lambda g, out, y, x, *how: conv(x, g, *how[:-1]),
        lambda g, out, y, x, *how: conv_input_grad(y, g, *how[:-1], x.shape),
    ],
    settings=5,
)
