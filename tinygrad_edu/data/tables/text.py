"""When two spellings mean the same, and how messages quote what a file holds."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

# NumPy's own strings take 16 bytes a cell, a quarter of what Python's do.
STRINGS = np.dtypes.StringDType()


class TableError(ValueError):
    """A table cannot be used as it is. The message names the cause, and the fix if there is one."""


def tidy(text: str) -> str:
    """`text` with one form for accents and for spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def value_key(text: str) -> str:
    """What "Water", "water " and "WATER." have in common."""
    key = tidy(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))
    return key.rstrip(".") or key


def name_key(name: str) -> str:
    """What "body_mass", "Body Mass" and "bodyMass" have in common."""
    return re.sub(r"[\s_.-]", "", value_key(name)) or name


def matching_name(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that is `name`, however it is spelled."""
    if name in names:
        return name
    matches = [other for other in names if name_key(other) == name_key(name)]
    if len(matches) > 1:
        raise TableError(f"{name!r} could be any of {listed(matches)}: spell it as one of them")
    return matches[0] if matches else None


def find_name(name: str, names: Sequence[str], what: str = "column") -> str:
    """As `matching_name`, but a name that is not there is an error that suggests the nearest."""
    match = matching_name(name, names)
    if match is not None:
        return match
    nearest = nearest_name(name, names)
    hint = f"did you mean {nearest!r}?" if nearest else f"there are {listed(names, 20)}"
    raise TableError(f"there is no {what} {name!r}: {hint}")


def nearest_name(name: str, names: Sequence[str]) -> str | None:
    by_key = {name_key(other): other for other in names}
    nearest = difflib.get_close_matches(name_key(name), by_key, n=1)
    return by_key[nearest[0]] if nearest else None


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
