"""A column of cells on its way to a type, and what is known of how to read it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .grid import STRINGS
from .messages import TableError, quoted


class Hint(NamedTuple):
    """What the caller knows of a column, as a model does of those that it was trained on."""

    kind: str = ""  # "number", "date", or "text" to keep it as written; if empty, it is inferred
    span: tuple[float, float] | None = None  # the least and the greatest number seen before
    unit: str = ""  # the one that those numbers had


@dataclass
class Conventions:
    """How the file writes numbers and dates: as the user says, or as its columns prove."""

    decimal: str | None
    dayfirst: bool | None
    separator: str = ""
    proven_marks: set[str] = field(default_factory=set)
    proven_orders: set[bool] = field(default_factory=set)


@dataclass
class Column:
    name: str
    cells: np.ndarray
    place: Callable[[int], str]  # names a row, as "line 7"
    missing: Collection[str]  # the user's own marks for "no value"
    hint: Hint
    notes: list[str] = field(default_factory=list)
    unit: str = ""
    fault: str = ""

    @cached_property
    def filled(self) -> np.ndarray:
        return ~np.isin(self.cells, np.array(["", *self.missing], dtype=STRINGS))

    def locate(self, text: str) -> str:
        return f"{quoted(text)} on {self.place(int((self.cells == text).argmax()))}"

    def ambiguity(self, text: str, options: str) -> TableError:
        return TableError(
            f"{self.locate(text)}, column {quoted(self.name)}, reads two ways: give {options}"
        )

    def stumble(self, text: str, kind: str, example: str = "") -> None:
        """Record the cell that keeps numbers or dates as text, or stop if they must be read."""
        like = f" like {quoted(example)}" if example else ""
        cause = (
            f"{self.locate(text)} is not a {kind}{like}: mend the cell, "
            f"or read it as missing with --missing {quoted(text)}"
        )
        self.fault = f"column {quoted(self.name)} needs {kind}s, but {cause}"
        if self.hint.kind:
            raise TableError(self.fault)
        self.notes.append(f"kept as text, as {cause}")
