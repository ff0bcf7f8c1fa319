"""Numbers, lists and tables, as reports print them."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..ops import Data, shape_of


def number(x: Any) -> str:
    return f"{float(x) + 0.0:.4g}"  # adding 0 turns -0 into 0


def preview(data: Data, limit: int = 4) -> str:
    """A scalar, or an array's shape and first entries."""
    if not shape_of(data):
        return number(data)
    shown = [number(x) for x in data.flat[:limit]]
    if data.size > limit:
        shown.append("...")
    return f"{data.shape} [{', '.join(shown)}]"


def entry(index: Iterable[int]) -> str:
    """`[0, 2]`, to follow a name; nothing for a scalar."""
    return str([int(i) for i in index] or "")


def listed(words: Iterable[str], limit: int = 4, joint: str = "and") -> str:
    """`a, b and c`, with no repeats."""
    items = list(dict.fromkeys(words))
    if len(items) > limit:
        items[limit - 1 :] = [f"{len(items) - limit + 1} more"]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {joint} {items[-1]}"


def sum_of(terms: Sequence[str], count: int) -> str:
    """The first terms of a sum that has `count` in all."""
    written = " + ".join(terms)
    return f"{written} + ... ({count} terms)" if count > len(terms) else written


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
