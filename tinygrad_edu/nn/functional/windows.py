"""What convolution and pooling share: their options, and signals as images one pixel high.

`rank` is the number of spatial axes: 1 for signals (batch, channels, length), 2 for images.
"""

from collections.abc import Sequence

import numpy as np

from ... import ops
from ...engine.value import Value, apply

Sizes = int | Sequence[int]


def per_axis(name: str, option: str, given: Sizes, rank: int, least: int = 1) -> tuple[int, ...]:
    """An option that is one number for every spatial axis, or one for each."""
    sizes = tuple(given) if isinstance(given, Sequence) else (given,)
    whole = all(isinstance(size, int | np.integer) and size >= least for size in sizes)
    if not whole or len(sizes) not in (1, rank):
        raise ValueError(
            f"{name}: {option} must be a whole number of at least {least}, or one for each spatial "
            f"axis, but got {given!r}"
        )
    return tuple(map(int, sizes)) * (rank // len(sizes))


def pair(name: str, option: str, given: Sizes, rank: int, least: int = 1) -> ops.Pair:
    """The option for (height, width). A signal's height gets `least`, which does nothing."""
    sizes = (least, *per_axis(name, option, given, rank, least))
    return sizes[-2], sizes[-1]


def as_images(name: str, x: Value, rank: int) -> Value:
    """x as (batch, channels, height, width). It may come without its batch axis."""
    shape = x.shape
    if len(shape) not in (rank + 1, rank + 2) or 0 in shape[-rank - 1 :]:
        axes = "length" if rank == 1 else "height, width"
        raise ValueError(
            f"{name} needs an input of shape (batch, channels, {axes}), but got {shape}: "
            "reshape it; x.unsqueeze(1) adds one channel"
        )
    if len(shape) == 4:
        return x
    batch = shape[0] if len(shape) == rank + 2 else 1
    return apply(ops.reshape, x, (batch, shape[-rank - 1], *(1, *shape[-rank:])[-2:]))


def like_input(images: Value, x: Value, rank: int) -> Value:
    """Undo `as_images` on a result."""
    if len(x.shape) == 4:
        return images
    shape = images.shape
    return apply(ops.reshape, images, (*x.shape[: -rank - 1], shape[1], *shape[-rank:]))


def check_fit(name: str, counts: Sequence[int], x: Value, kernel: Sequence[int], rank: int) -> None:
    if min(counts) < 1:
        raise ValueError(
            f"{name}: a kernel of size {tuple(kernel[-rank:])} leaves no output from an input of "
            f"shape {x.shape}: change the padding, or use a smaller kernel or a larger input"
        )
