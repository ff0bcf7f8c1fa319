"""Decide which columns a model can learn from, and turn a table into its inputs."""

import dataclasses
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..data.tables import Table, TableError
from ..data.tables.dates import looks_like_date
from ..data.tables.numbers import parse_number
from ..data.tables.text import listed, merged_notes, quoted
from .features import KINDS, MAX_CATEGORIES, Category, Date, Feature, Number, not_a_value

MAX_INPUTS = 5_000
MAX_INPUT_CELLS = 250_000_000
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid)$|^(id[\W_]|(no|nr|#|index|row)\W*$|unnamed))|[a-z]I[dD]$"
)


@dataclass
class Preprocessor:
    features: list[Feature]

    @classmethod
    def fit(cls, table: Table, keep: Collection[str] = ()) -> Self:
        """Learn from every row of `table`, so give it the training rows alone.

        Columns that cannot help are left out with a note, but for those in `keep`.
        """
        features: list[Feature] = []
        left_out: dict[str, list[str]] = {}
        for name, column in table.frame.items():
            reason = _reason_to_leave_out(table, name, name in keep)
            if reason:
                left_out.setdefault(reason, []).append(name)
            else:
                features.append(_kind_of(column, name in keep).fit(table, name))
        notes = [f"left out {listed(names, 10)}: {reason}" for reason, names in left_out.items()]
        if not features:
            raise TableError("; ".join(["there is no column to learn from", *notes]))
        table.notes += notes
        preprocessor = cls(features)
        if (
            preprocessor.width > MAX_INPUTS
            or preprocessor.width * len(table.frame) > MAX_INPUT_CELLS
        ):
            raise TableError(
                f"the columns make {preprocessor.width:,} inputs for each of {len(table.frame):,} "
                f"rows, past the limit of {MAX_INPUTS:,} inputs or {MAX_INPUT_CELLS:,} in all: "
                f"--drop some, such as {quoted(max(features, key=lambda f: f.width).name)}"
            )
        return preprocessor

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    def transform(self, table: Table) -> np.ndarray:
        """The inputs, a row for each of the table's. Doubtful cells go in `table.notes`."""
        inputs, start = np.empty((len(table.frame), self.width)), 0
        notes: dict[str, list[str]] = {feature.name: [] for feature in self.features}
        for feature in self.features:
            encoded = feature.encode(dataclasses.replace(table, notes=notes[feature.name]))
            inputs[:, start : start + feature.width] = encoded
            start += feature.width
        table.notes += merged_notes(notes)
        return inputs

    def state(self) -> list[dict[str, Any]]:
        return [{"kind": type(f).__name__.lower(), **dataclasses.asdict(f)} for f in self.features]

    @classmethod
    def from_state(cls, state: list[dict[str, Any]]) -> Self:
        return cls([KINDS[fields.pop("kind")](**fields) for fields in map(dict, state)])


def _kind_of(column: pd.Series, kept: bool) -> type[Feature]:
    if column.dtype.kind == "M":
        return Date
    return Number if column.dtype.kind in "iuf" and (kept or not _is_code(column)) else Category


def _is_code(column: pd.Series) -> bool:
    """Store 7 is not more than store 6."""
    return bool(_IDENTIFIER.search(column.name)) and (column.dropna() % 1 == 0).all()


def _reason_to_leave_out(table: Table, name: str, kept: bool) -> str:
    column = table.frame[name]
    known = (
        column[np.isfinite(column).fillna(False)] if column.dtype.kind == "f" else column.dropna()
    )
    counts = known.value_counts()
    if len(counts) + (len(known) < len(column)) < 2:
        return "no values" if known.empty else "the same value in every row"
    if kept or column.dtype.kind in "Mb":
        return ""
    if _kind_of(column, kept) is Number:
        return "a row counter (--keep uses it)" if _is_counter(table, name) else ""
    if column.dtype.kind == "O" and not _IDENTIFIER.search(name):
        refuse_strays(table, name, "; or --drop or --keep the column")
    seldom_repeated = len(counts) > (0.5 if len(counts) > 20 else 0.9) * len(known) > 2
    if seldom_repeated or counts.iloc[:MAX_CATEGORIES].sum() < 0.25 * len(known):
        return "identifiers or free text, as few cells repeat (--keep uses them)"
    if len(counts) > 20 and np.mean([len(str(text).split()) for text in counts.index[:100]]) > 6:
        return "free text (--keep uses it)"
    return ""


def _is_counter(table: Table, name: str) -> bool:
    """Does it number the rows? In a sorted file, that would give the target away."""
    columns = table.frame.columns
    if len(columns) < 2 or name != columns[0] or table.frame[name].dtype.kind != "i":
        return False
    if re.fullmatch(r"(?i)[txn]\d?|.*(time|day|week|month|year|age|step).*", name):
        return False
    ordered = table.frame[name].to_numpy()
    # The test rows are not here, so the count has gaps.
    return bool((np.diff(ordered) > 0).all() and ordered[0] >= 0 and ordered[-1] < 2 * len(ordered))


def refuse_strays(table: Table, name: str, fix: str) -> None:
    """Stop at a column of numbers or dates that a few mistyped cells have turned into text."""
    column = table.frame[name]
    distinct = pd.Series(column.dropna().unique()).astype(str)

    def is_number(text: str) -> bool:
        return (number := parse_number(text)) is not None and not number.unit

    def is_date(text: str) -> bool:
        return looks_like_date(text) and pd.notna(
            pd.to_datetime(text, errors="coerce", format="mixed")
        )

    for kind, test in (("number", is_number), ("date", is_date)):
        if len(distinct) > 10 and distinct[:200].map(test).mean() >= 0.9:
            stray = next((text for text in distinct if not test(text)), None)
            if stray is not None:
                raise not_a_value(table, name, (column == stray).to_numpy(), kind, fix)
