"""Read a table from a file or a DataFrame, and say what was inferred and skipped."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .column import Column, Conventions, Hint
from .column_types import type_columns
from .files import read_grid
from .grid import STRINGS
from .layout import find_table
from .messages import TableError, merged_notes, on_lines, print_notes
from .number_column import marker_values
from .spelling import find_name

type Source = str | os.PathLike | pd.DataFrame
type Names = str | Sequence[str]
type Hinter = Callable[[list[str]], dict[str, Hint]]  # from a table's names to their hints


@dataclass
class Table:
    frame: pd.DataFrame
    notes: list[str]
    lines: np.ndarray | None = None  # each row's line in its file, if it came from one
    units: dict[str, str] = field(default_factory=dict)  # those taken off a column's numbers
    faults: dict[str, str] = field(default_factory=dict)  # why numbers or dates were left as text

    def take(self, rows: np.ndarray) -> Table:
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, frame=self.frame.iloc[rows], lines=lines)

    def where(self, rows: np.ndarray) -> str:
        """Name the rows of a mask as the user can find them."""
        if self.lines is None:
            return on_lines(self.frame.index[rows], "row")
        return on_lines(self.lines[rows])


def read_table(path: str | os.PathLike, *, verbose: bool = True, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, aligned or xlsx table as it was saved.

    What is not given is inferred. What was inferred or skipped goes to standard error, and to the
    result's `attrs["notes"]`. A file that reads two ways raises `TableError`, which names the
    option that settles it: `--decimal` there is `decimal=` here.

    separator: one character, "tab" or "space".
    decimal: "." or ",", for numbers such as 1,234.
    dayfirst: whether 01/02/2024 is in February.
    header: the line that holds the names, counted from 1, or 0 if there is none.
    footer: how many rows to leave off the end.
    sheet: the name of a workbook's sheet.
    encoding: such as "cp1251".
    missing: further cells that mean "no value", such as "-999".
    text: columns to keep as they are written.
    """
    table = load_table(path, **options)
    if verbose:
        print_notes(table.notes)
    table.frame.attrs["notes"] = table.notes
    return table.frame


def load_table(
    source: Source,
    hinter: Hinter = lambda names: {},
    *,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    header: int | None = None,
    footer: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    missing: Names = (),
    text: Names = (),
) -> Table:
    """As `read_table`, but quiet, with line numbers, and for a DataFrame too."""
    if decimal not in (None, ".", ","):
        raise TableError(f"--decimal is '.' or ',', not {decimal!r}")
    conventions, markers = Conventions(decimal, dayfirst), as_list(missing)

    def hints_for(names: list[str]) -> dict[str, Hint]:
        as_written = {find_name(name, names): Hint("text") for name in as_list(text)}
        return dict.fromkeys(names, Hint()) | as_written | hinter(names)

    if isinstance(source, pd.DataFrame):
        if {separator, header, footer, sheet, encoding} != {None}:
            raise TypeError("separator, header, footer, sheet and encoding are for files only")
        return _from_frame(source, hints_for, markers, conventions)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"give a file's path or a pandas DataFrame, not {type(source).__name__}")

    notes: list[str] = []
    names, body = find_table(
        read_grid(source, separator, sheet, encoding, notes), header, footer, notes
    )
    hints, conventions.separator = hints_for(names), body.separator
    columns = [
        Column(name, cells, lambda row: f"line {body.lines[row]}", markers, hints[name])
        for name, cells in zip(names, body.cells.T)
    ]
    return _table(pd.DataFrame(type_columns(columns, conventions)), columns, notes, body.lines)


def _from_frame(
    frame: pd.DataFrame, hints_for: Hinter, markers: list[str], conventions: Conventions
) -> Table:
    """Text in a DataFrame is read as it would be in a file, so that both give the same model."""
    if frame.empty:
        raise TableError("the table has no rows of data")
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise TableError(f"columns share the name {max(names, key=names.count)!r}: rename them")
    hints, values, columns = hints_for(names), {}, []
    for name, (_, series) in zip(names, frame.items()):
        if not _is_typed(series, hints[name]):
            cells = np.where(series.isna(), "", series.astype(str).str.strip()).astype(STRINGS)
            columns.append(
                Column(name, cells, lambda row: f"row {frame.index[row]}", markers, hints[name])
            )
        elif isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(object)
        elif isinstance(series.dtype, pd.DatetimeTZDtype):
            series = series.dt.tz_convert(None)
        elif series.dtype.kind in "iuf" and markers:
            series = series.mask(series.isin(marker_values(markers)))
        values[name] = series.array
    values |= type_columns(columns, conventions)
    return _table(pd.DataFrame(values, frame.index), columns, [], None)


def _is_typed(series: pd.Series, hint: Hint) -> bool:
    """Does a DataFrame's column have a type already, and the one that is wanted?"""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return hint.kind in ("", "text")
    fitting = {"": "iufbM", "number": "iuf", "date": "M", "text": ""}
    return series.dtype.kind in fitting[hint.kind]


def _table(
    frame: pd.DataFrame, columns: list[Column], notes: list[str], lines: np.ndarray | None
) -> Table:
    notes = notes + merged_notes({column.name: column.notes for column in columns})
    units = {column.name: column.unit for column in columns if column.unit}
    faults = {column.name: column.fault for column in columns if column.fault}
    return Table(frame, notes, lines, units, faults)


def as_list(names: Names) -> list[str]:
    return [str(names)] if isinstance(names, str | int | float) else list(map(str, names))
