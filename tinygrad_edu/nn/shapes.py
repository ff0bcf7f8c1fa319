"""Layers that only rearrange their input."""

from collections.abc import Sequence
from typing import Any

from ..engine.value import Value
from ..functions import flatten
from ..functions.arguments import as_value, axis_of
from .stateless import Stateless

__all__ = ["Flatten", "Unflatten"]


def _flatten(input: Any, start_dim: int = 1, end_dim: int = -1) -> Value:
    """Fold the axes from `start_dim` to `end_dim` into one: by default, all but the batch."""
    return flatten(input, start_dim, end_dim)


def _unflatten(input: Any, dim: int, unflattened_size: Sequence[int]) -> Value:
    """Unfold axis `dim` into several."""
    x = as_value(input)
    axis = axis_of("Unflatten", dim, len(x.shape))
    return x.reshape(*x.shape[:axis], *unflattened_size, *x.shape[axis + 1 :])


class Flatten(Stateless, function=_flatten): ...


class Unflatten(Stateless, function=_unflatten): ...
