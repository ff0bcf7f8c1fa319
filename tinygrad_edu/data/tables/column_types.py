"""Decide whether each column holds numbers, dates or text, and give it its values.

1,234 and 01/02/2024 each read two ways, and another column may show which is meant. So every column
is first drafted, and only then finished, with what the whole file proves.
"""

import re
from typing import Any

import numpy as np

from .cells import NO_VALUE, is_value
from .column import Column, Conventions
from .date_column import DateColumn
from .dates import looks_like_date
from .messages import listed, quoted
from .number_column import NumberColumn
from .text_column import text_values

_SAMPLE_CELLS = 300
_MARKER_WORDS = 3  # more kinds of word than this among numbers are data, not marks for "no value"

Draft = NumberColumn | DateColumn


def type_columns(columns: list[Column], conventions: Conventions) -> dict[str, Any]:
    """Each column's values, by name."""
    drafts = [_draft(column) for column in columns]
    for draft in drafts:
        if draft:
            draft.add_evidence(conventions)
    values = {}
    for column, draft in zip(columns, drafts):
        typed = draft.values(conventions) if draft else None
        values[column.name] = text_values(column) if typed is None else typed
    return values


def _draft(column: Column) -> Draft | None:
    """The column's numbers or dates, or None if it is text."""
    if column.hint.kind == "text":
        return None
    given = _given(column)
    cells = column.cells if given.all() else column.cells[given]
    kind = column.hint.kind or _likely_kind(column, cells)
    if kind == "text":
        return None
    draft = DateColumn(column, cells) if kind == "date" else NumberColumn(column, cells, given)
    return draft if not draft.strays or _settle_strays(column, draft, kind) else None


def _given(column: Column) -> np.ndarray:
    """Mark the cells that do not say "no value", as they would among numbers or dates."""
    # Few of the marks start with a digit, so most cells of a large column need no look-up.
    starts = column.cells.astype("U2").view("U1").reshape(-1, 2)
    unusual = ~np.strings.isdigit(starts).any(axis=1) | (starts == "0").all(axis=1)
    given = column.filled.copy()
    given[unusual] &= np.array(
        [cell.lower() not in NO_VALUE for cell in column.cells[unusual].tolist()], dtype=bool
    )
    return given


def _likely_kind(column: Column, cells: np.ndarray) -> str:
    sample = cells[:: max(len(cells) // _SAMPLE_CELLS, 1)].tolist()
    if not sample or 2 * sum(map(is_value, sample)) < len(sample):
        return "text"
    if all(cell.lstrip("+-").isdecimal() for cell in sample) and (code := _first_code(cells)):
        column.notes.append(f"kept as text, as {quoted(code)} is a code rather than a number")
        return "text"
    return "date" if 2 * sum(map(looks_like_date, sample)) >= len(sample) else "number"


def _first_code(cells: np.ndarray) -> str | None:
    """Digits that a number would spoil: 01234 would lose its zero, and a long one its end."""
    lengths = np.strings.str_len(cells)
    suspects = cells[(lengths > 15) | ((lengths > 2) & np.strings.startswith(cells, "0"))].tolist()
    whole = (cell for cell in suspects if cell.lstrip("+-").isdecimal())
    return next((cell for cell in whole if cell[0] == "0" or abs(float(cell)) >= 2**53), None)


def _settle_strays(column: Column, draft: Draft, kind: str) -> bool:
    """Can the cells that are not understood be read as missing, as "NR" can among measurements?"""
    strays, understood = draft.strays, draft.understood
    # A few values that repeat are categories, such as 1, 2 and "more".
    measured = len(understood) > min(10, 0.6 * len(column.cells))
    if measured and len(strays) <= _MARKER_WORDS and not re.search(r"\d", "".join(strays)):
        column.notes.append(f"read {listed(strays)} as missing")
        return True
    few = len(strays) <= max(1, len(understood) // 10)
    mixed_units = isinstance(draft, NumberColumn) and draft.mixes_units()
    if column.hint.kind or (measured and few) or mixed_units:
        column.stumble(strays[0], kind, example=next(iter(understood), ""))
    return False
