"""How the built-in layers make their parameters."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..engine.value import Value
from ..functions import zeros
from . import init
from .module import Parameter


def check_sizes(layer: object, least: int = 1, **sizes: Any) -> None:
    for option, size in sizes.items():
        if not isinstance(size, int | np.integer) or size < least:
            raise ValueError(
                f"{type(layer).__name__}: {option} must be a whole number of at least {least}, "
                f"but got {size!r}"
            )


def parameter(
    layer: object, name: str, *shape: int, device: Any = None, dtype: Any = None, **unknown: Any
) -> Parameter:
    """Zeros, for `reset_parameters` to fill. Every layer passes its spare options on to here."""
    if unknown:
        raise TypeError(f"{type(layer).__name__} has no option {min(unknown)!r}")
    return Parameter(zeros(shape, dtype=dtype, device=device), name=name)


def start_uniform(parameters: Iterable[Value | None], fan_in: int) -> None:
    """PyTorch's default start for most layers: uniform within 1 / sqrt(fan_in) of zero."""
    bound = fan_in**-0.5 if fan_in else 0.0
    for p in parameters:
        if p is not None:
            init.uniform_(p, -bound, bound)
