"""Layers that only rearrange or resize their input."""

from collections.abc import Sequence
from typing import Any

from ..engine.value import Value
from ..functions import flatten, unflatten
from . import functional as F
from .stateless import Stateless

__all__ = ["Flatten", "Unflatten", "Upsample"]


def _flatten(input: Any, start_dim: int = 1, end_dim: int = -1) -> Value:
    """Fold the axes from `start_dim` to `end_dim` into one: by default, all but the batch."""
    return flatten(input, start_dim, end_dim)


def _unflatten(input: Any, dim: int, unflattened_size: Sequence[int]) -> Value:
    """Unfold axis `dim` into several."""
    return unflatten(input, dim, unflattened_size)


class Flatten(Stateless, function=_flatten): ...


class Unflatten(Stateless, function=_unflatten): ...


class Upsample(Stateless, function=F.interpolate): ...
