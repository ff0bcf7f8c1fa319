"""Pooling: the largest entry or the average of each window. Adaptive pooling picks the windows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...engine.value import Value, apply, wrap
from ...functions import where
from ...functions.arguments import as_float
from .padding import pad
from .windows import Sizes, as_images, check_fit, like_input, pair

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "avg_pool1d", "avg_pool2d", "max_pool1d", "max_pool2d",
]  # fmt: skip


class _Axis(NamedTuple):
    """How windows move along the height or the width."""

    size: int
    kernel: int
    stride: int
    dilation: int
    padding: int

    def steps(self, ceil_mode: bool) -> int:
        """How many windows there are. With `ceil_mode` the last may hang over the end."""
        room = self.size + 2 * self.padding + (self.stride - 1) * ceil_mode
        count = ops.window_count(room, self.kernel, self.stride, self.dilation)
        return count - (ceil_mode and (count - 1) * self.stride >= self.size + self.padding)

    def border(self, count: int) -> ops.Pair:
        reach = (count - 1) * self.stride + self.dilation * (self.kernel - 1) + 1
        return self.padding, max(reach - self.size - self.padding, 0)

    def positions(self, count: int) -> np.ndarray:
        """Where each padded entry is. A window of -inf is won by its first entry, so padding in
        front stands for the first real entry of the windows that start on it."""
        before, after = self.border(count)
        positions = np.arange(-before, self.size + after)
        return np.where(positions < 0, positions % self.dilation, positions)

    def entries(self, count: int, with_padding: bool) -> np.ndarray:
        """How many entries each window's average is over."""
        starts = np.arange(count) * self.stride - self.padding
        margin = self.padding * with_padding
        return np.minimum(starts + self.kernel, self.size + margin) - np.maximum(starts, -margin)


class _Windows:
    """A pooling layer's options, checked against its input."""

    def __init__(
        self,
        name: str,
        rank: int,
        input: Any,
        kernel_size: Sizes,
        stride: Sizes | None,
        padding: Sizes,
        dilation: Sizes,
        ceil_mode: bool,
    ) -> None:
        self.x = as_float(input)
        self.images = as_images(name, self.x, rank)
        self.kernel = pair(name, "kernel_size", kernel_size, rank)
        self.stride = self.kernel if stride is None else pair(name, "stride", stride, rank)
        self.dilation = pair(name, "dilation", dilation, rank)
        borders = pair(name, "padding", padding, rank, least=0)
        if any(2 * border > size for border, size in zip(borders, self.kernel)):
            raise ValueError(f"{name}: padding {padding} is over half of the kernel {kernel_size}")
        sizes = self.images.shape[2:]
        self.axes = list(map(_Axis, sizes, self.kernel, self.stride, self.dilation, borders))
        self.counts = [axis.steps(ceil_mode) for axis in self.axes]
        check_fit(name, self.counts, self.x, self.kernel, rank)

    def padded(self, images: Value, value: float) -> Value:
        down, across = map(_Axis.border, self.axes, self.counts)
        return pad(images, across + down, value=value) if any(across + down) else images

    def padded_positions(self) -> Value:
        """For each padded pixel, its number within its own image and channel."""
        rows, columns = map(_Axis.positions, self.axes, self.counts)
        return wrap((rows[:, None] * self.images.shape[3] + columns)[None, None])


def _positions(images: Value) -> Value:
    """Each pixel's number within its own image and channel."""
    height, width = images.shape[2:]
    return wrap(np.arange(height * width).reshape(1, 1, height, width))


def _largest(x: Value, rank: int, images: Value, positions: Value | None, *how: ops.Pair) -> Any:
    if positions is None and images.shape[2:] == how[0]:  # one window, which may be very large
        return like_input(images.flatten(2).max(2, keepdim=True).values.unsqueeze(3), x, rank)
    peaks = apply(ops.max_pool, images, *how)
    if positions is None:
        return like_input(peaks, x, rank)
    positions = positions.broadcast_to(images.shape)
    indices = apply(ops.from_winners, positions, images.detach(), peaks.detach(), *how)
    return like_input(peaks, x, rank), like_input(indices, x, rank)


def _max_pool(rank: int) -> Any:
    def max_pool(
        input: Any,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        """The largest entry of each window. Among equals, the first one gets the gradient."""
        name = f"MaxPool{rank}d"
        w = _Windows(name, rank, input, kernel_size, stride, padding, dilation, ceil_mode)
        positions = w.padded_positions() if return_indices else None
        images = w.padded(w.images, -np.inf)
        return _largest(w.x, rank, images, positions, w.kernel, w.stride, w.dilation)

    max_pool.__name__ = max_pool.__qualname__ = f"max_pool{rank}d"
    return max_pool


def _window_sums(images: Value, kernel: ops.Pair, stride: ops.Pair) -> Value:
    batch, channels, height, width = images.shape
    planes = apply(ops.reshape, images, (batch * channels, 1, height, width))
    sums = apply(
        ops.conv, planes, np.ones((1, 1, *kernel), images.dtype), stride, (0, 0), (1, 1), 1
    )
    return apply(ops.reshape, sums, (batch, channels, *sums.shape[2:]))


def _avg_pool(rank: int) -> Any:
    def avg_pool(
        input: Any,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Value:
        """The average of each window. Padding counts as zeros, if it counts."""
        name = f"AvgPool{rank}d"
        if divisor_override == 0:
            raise ValueError(f"{name}: divisor_override cannot be 0")
        w = _Windows(name, rank, input, kernel_size, stride, padding, 1, ceil_mode)
        sums = _window_sums(w.padded(w.images, 0), w.kernel, w.stride)
        down, across = (axis.entries(n, count_include_pad) for axis, n in zip(w.axes, w.counts))
        return like_input(sums / (divisor_override or np.outer(down, across)), w.x, rank)

    avg_pool.__name__ = avg_pool.__qualname__ = f"avg_pool{rank}d"
    return avg_pool


def _output_size(name: str, given: Any, images: Value, rank: int) -> ops.Pair:
    if isinstance(given, Sequence) and len(given) == rank:  # None keeps an axis as it is
        given = [old if new is None else new for new, old in zip(given, images.shape[-rank:])]
    return pair(name, "output_size", given, rank)


def _side_by_side(images: Value, counts: ops.Pair) -> tuple[Value, ops.Pair, list[np.ndarray]]:
    """Adaptive windows overlap and differ in size: lay them out as tiles of one size.

    A short window repeats its last entry. Also gives the tile's size, and for each axis a mask
    (windows, tile) of the entries that are not repeats.
    """
    masks = []
    for axis, count in enumerate(counts, start=2):
        size = images.shape[axis]
        edges = np.arange(count + 1)[:, None] * size
        starts, ends = edges[:-1] // count, -(-edges[1:] // count)
        positions = starts + np.arange((ends - starts).max())
        masks.append(positions < ends)
        if size % count:
            images = images[(slice(None),) * axis + (np.minimum(positions, ends - 1).ravel(),)]
    return images, (masks[0].shape[1], masks[1].shape[1]), masks


def _adaptive_max_pool(rank: int) -> Any:
    def adaptive_max_pool(input: Any, output_size: Any, return_indices: bool = False) -> Any:
        """The largest entry of each of `output_size` windows that cover the input."""
        name, x = f"AdaptiveMaxPool{rank}d", as_float(input)
        images = as_images(name, x, rank)
        counts = _output_size(name, output_size, images, rank)
        positions = _side_by_side(_positions(images), counts)[0] if return_indices else None
        tiles, tile, _ = _side_by_side(images, counts)
        return _largest(x, rank, tiles, positions, tile, tile, (1, 1))

    adaptive_max_pool.__name__ = adaptive_max_pool.__qualname__ = f"adaptive_max_pool{rank}d"
    return adaptive_max_pool


def _adaptive_avg_pool(rank: int) -> Any:
    def adaptive_avg_pool(input: Any, output_size: Any) -> Value:
        """The average of each of `output_size` windows that cover the input."""
        name, x = f"AdaptiveAvgPool{rank}d", as_float(input)
        images = as_images(name, x, rank)
        counts = _output_size(name, output_size, images, rank)
        if counts == (1, 1):
            return like_input(images.mean((2, 3), True), x, rank)
        tiles, tile, (down, across) = _side_by_side(images, counts)
        if not (down.all() and across.all()):
            tiles = where(np.outer(down, across), tiles, 0.0)
        entries = np.outer(down.sum(1), across.sum(1))
        return like_input(_window_sums(tiles, tile, tile) / entries, x, rank)

    adaptive_avg_pool.__name__ = adaptive_avg_pool.__qualname__ = f"adaptive_avg_pool{rank}d"
    return adaptive_avg_pool


max_pool1d, max_pool2d = _max_pool(1), _max_pool(2)
avg_pool1d, avg_pool2d = _avg_pool(1), _avg_pool(2)
adaptive_max_pool1d, adaptive_max_pool2d = _adaptive_max_pool(1), _adaptive_max_pool(2)
adaptive_avg_pool1d, adaptive_avg_pool2d = _adaptive_avg_pool(1), _adaptive_avg_pool(2)
