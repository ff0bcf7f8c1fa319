"""How errors and notes quote what a file holds."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np


class TableError(ValueError):
    """A table cannot be used as it is. The message names the cause, and the fix if there is one."""


def quoted(value: Any) -> str:
    """A short, one-line quotation; `repr` keeps control codes away from the terminal."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[Any], most: int = 5) -> str:
    items = list(values)
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def on_lines(lines: np.ndarray, noun: str = "line") -> str:
    return f"{noun}{'' if len(lines) == 1 else 's'} {listed(lines.tolist(), 3)}"


def merged_notes(by_column: dict[str, list[str]]) -> list[str]:
    """Each distinct note once, after the names of the columns that it is about."""
    by_note = defaultdict(list)
    for name, notes in by_column.items():
        for note in notes:
            by_note[note].append(name)
    return [f"{listed(names, 4)}: {note}" for note, names in by_note.items()]


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print("note:", note, file=sys.stderr)
