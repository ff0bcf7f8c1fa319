"""Aligned columns, for reports."""

from collections.abc import Sequence
from typing import Any


def table(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    cells = [headings, *([f"{c:.4g}" if isinstance(c, float) else str(c) for c in r] for r in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in cells)
