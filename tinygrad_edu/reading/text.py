"""Numbers, lists and tables, as reports print them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..ops import Data, shape_of


def number(x: Any) -> str:
    return f"{float(x) + 0.0:.4g}"  # adding 0 turns -0 into 0


def preview(data: Data, limit: int = 4) -> str:
    """A scalar, or an array's shape and first entries."""
    if not shape_of(data):
        return number(data)
    shown = [number(x) for x in data.flat[:limit]] + ["..."] * (data.size > limit)
    return f"{data.shape} [{', '.join(shown)}]"


def entry(index: Iterable[int]) -> str:
    """`[0, 2]`, to follow a name; nothing for a scalar."""
    return str([int(i) for i in index] or "")


def listed(words: Iterable[str], limit: int = 4, joint: str = "and") -> str:
    """`a, b and c`, with no repeats."""
    items = list(dict.fromkeys(words))
    if len(items) > limit:
        items[limit - 1 :] = [f"{len(items) - limit + 1} more"]
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if items[1:] else "".join(items)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def norm(data: Data) -> float:
    """The Euclidean norm, scaled on the way so that no square overflows or vanishes."""
    peak = float(np.max(np.abs(data), initial=0.0))
    return peak * float(np.linalg.norm(data / peak)) if 0 < peak < np.inf else peak


def typical(data: Data) -> float:
    """The root mean square."""
    return norm(data) / max(np.size(data), 1) ** 0.5
