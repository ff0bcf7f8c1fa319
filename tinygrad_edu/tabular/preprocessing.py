"""Decide which columns a model can learn from, and turn a table into its inputs."""

import dataclasses
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..data.tables import Table, TableError
from ..data.tables.messages import listed, merged_notes, quoted
from .features import KINDS, MAX_CATEGORIES, Category, Date, Feature, Number

MAX_INPUTS = 5_000
MAX_INPUT_CELLS = 250_000_000
_IDENTIFIER = re.compile(
    r"""(^|[\W_])(id|uuid|phone|zip|zip.?code|post(al)?.?code)$
    | (?-i:[a-z]I[dD]$)
    | ^(id[\W_] | (no|nr|\#|index|row)\W*$ | unnamed)
    | (account|client|customer|employee|invoice|order|patient|phone|product|serial|student|user)
      .?(id|no|nr|number)\.?$""",
    re.IGNORECASE | re.VERBOSE,
)
_MEASURED_BY_COUNTING = re.compile(r"(?i)[txn]\d?|.*(time|day|week|month|year|age|step).*")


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
        width, rows = cls(features).width, len(table.frame)
        if width > MAX_INPUTS or width * rows > MAX_INPUT_CELLS:
            raise TableError(
                f"the columns make {width:,} inputs for each of {rows:,} "
                f"rows, past the limit of {MAX_INPUTS:,} inputs or {MAX_INPUT_CELLS:,} in all: "
                f"--drop some, such as {quoted(max(features, key=lambda f: f.width).name)}"
            )
        return cls(features)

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
        return [
            {"kind": type(feature).__name__.lower(), **dataclasses.asdict(feature)}
            for feature in self.features
        ]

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
    known = column[has_value(column)]
    counts, has_gaps = known.value_counts(), len(known) < len(column)
    if len(counts) + has_gaps < 2:
        return "no values" if known.empty else "the same value in every row"
    if kept or column.dtype.kind in "Mb":
        return ""
    if _kind_of(column, kept) is Number:
        return "a row counter (--keep uses it)" if _is_counter(table, name) else ""
    if name in table.faults and len(counts) > 10 and not _IDENTIFIER.search(name):
        # Going on would lose a column of measurements to a few mistyped cells.
        raise TableError(f"{table.faults[name]}; or --drop or --keep the column")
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
    if _MEASURED_BY_COUNTING.fullmatch(name):
        return False
    ordered = table.frame[name].to_numpy()
    # The test rows are not here, so the count has gaps.
    return bool((np.diff(ordered) > 0).all() and ordered[0] >= 0 and ordered[-1] < 2 * len(ordered))


def has_value(column: pd.Series) -> np.ndarray:
    """Mark the cells that are neither missing nor infinite."""
    if column.dtype.kind == "f":
        return np.isfinite(column.to_numpy(np.float64, na_value=np.nan))
    return column.notna().to_numpy()
