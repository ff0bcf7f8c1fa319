"""How large an array is, and where."""

import numpy as np

from ..ops import Data


def norm(data: Data) -> float:
    """The Euclidean norm, scaled on the way so that no square overflows or vanishes."""
    peak = float(np.max(np.abs(data), initial=0.0))
    return peak * float(np.linalg.norm(data / peak)) if 0 < peak < np.inf else peak


def finite_norm(data: Data) -> float:
    """The norm of the entries that are finite."""
    return norm(np.where(np.isfinite(data), data, 0.0))


def typical(data: Data) -> float:
    """The root mean square."""
    return norm(data) / max(np.size(data), 1) ** 0.5


def entry_at(position: Data, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The index of the entry at this position of the flattened array."""
    return tuple(map(int, np.unravel_index(position, shape)))
