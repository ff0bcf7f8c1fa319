"""Max pooling of images (batch, channels, height, width).

The settings are `kernel`, `stride` and `dilation`, each a pair; callers do any padding. A
window's winner is its first largest entry, reading row by row, and it gets the whole gradient.
"""

from collections.abc import Iterator

import numpy as np

from .convolution import Pair, blank_images, windows_of
from .elementwise import where
from .primitive import Data, Primitive


def _max_pool(x: Data, kernel: Pair, stride: Pair, dilation: Pair) -> Data:
    windows = windows_of(x, kernel, stride, dilation)
    out = windows[0, 0].copy("K")
    for entry in list(np.ndindex(kernel))[1:]:
        np.maximum(out, windows[entry], out=out)
    return out


def _winners(x: Data, peaks: Data, *how: Pair) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """Each entry of the window, with a mask of the windows that it wins."""
    windows = windows_of(x, *how)
    undecided = np.ones_like(peaks, bool)
    for entry in np.ndindex(how[0]):
        wins = windows[entry] == peaks
        wins &= undecided
        undecided ^= wins
        yield entry, wins


def _to_winners(g: Data, x: Data, peaks: Data, kernel: Pair, stride: Pair, dilation: Pair) -> Data:
    out = blank_images(x.shape, g.dtype, channels_last=x.strides[1] < x.strides[3])
    windows = windows_of(out, kernel, stride, dilation)
    aligned = np.empty_like(peaks, g.dtype)  # NumPy is slow on operands of different layouts
    aligned[...] = g
    overlap = any(s <= d * (k - 1) for k, s, d in zip(kernel, stride, dilation))
    for entry, wins in _winners(x, peaks, kernel, stride, dilation):
        share = where(wins, aligned, 0.0)
        windows[entry] = windows[entry] + share if overlap else share
    return out


def _from_winners(source: Data, x: Data, peaks: Data, *how: Pair) -> Data:
    out = np.zeros_like(peaks, source.dtype)
    windows = windows_of(np.asarray(source), *how)
    for entry, wins in _winners(x, peaks, *how):
        np.copyto(out, windows[entry], where=wins)
    return out


max_pool = Primitive(
    "max_pool", _max_pool, [lambda g, out, x, *how: to_winners(g, x, out, *how)], settings=3
)
# Given x and `peaks = max_pool(x)`: zeros in the shape of x, with each of g added at its winner.
to_winners: Primitive = Primitive(
    "to_winners",
    _to_winners,
    [lambda g, out, pooled, *rest: from_winners(g, *rest), None, None],
    settings=3,
)
# The other way: the entries of `source`, which has the shape of x, at the winners.
from_winners: Primitive = Primitive(
    "from_winners",
    _from_winners,
    [lambda g, out, source, *rest: to_winners(g, *rest), None, None],
    settings=3,
)
