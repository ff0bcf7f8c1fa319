"""Read a table from a file, and say what was inferred and skipped."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .columns import Column, Conventions, type_columns
from .delimited import decode, split_text
from .grid import MAX_BYTES, Grid, check_size
from .layout import find_table
from .text import TableError, find_name, on_lines
from .workbook import read_sheet

Names = str | Sequence[str]


@dataclass
class Table:
    frame: pd.DataFrame
    notes: list[str]
    lines: np.ndarray | None = None  # each row's line in its file, if it came from one

    def take(self, rows: np.ndarray) -> "Table":
        lines = None if self.lines is None else self.lines[rows]
        return Table(self.frame.iloc[rows], self.notes, lines)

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
    path: str | os.PathLike,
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
    also_text: Callable[[list[str]], list[str]] = lambda names: [],
) -> Table:
    """As `read_table`, but quiet, and with line numbers. `also_text` picks more `text`."""
    if decimal not in (None, ".", ","):
        raise TableError(f"--decimal is '.' or ',', not {decimal!r}")
    if header is True or min(header or 0, footer or 0) < 0:
        raise TableError("--header is a line number and --footer a count of rows, each 0 or more")
    notes: list[str] = []
    names, body = find_table(
        _read_grid(path, separator, sheet, encoding, notes), header, footer, notes
    )
    verbatim = {*(find_name(name, names) for name in as_list(text)), *also_text(names)}
    columns = [
        Column(name, cells, lambda row: f"line {body.lines[row]}", as_list(missing))
        for name, cells in zip(names, body.cells.T)
    ]
    values = type_columns(columns, Conventions(decimal, dayfirst, body.separator), verbatim, notes)
    return Table(pd.DataFrame(values), notes, body.lines)


def _read_grid(
    path: str | os.PathLike,
    separator: str | None,
    sheet: str | None,
    encoding: str | None,
    notes: list[str],
) -> Grid:
    with open(os.path.expanduser(path), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_size(size)
        content = file.read((size or MAX_BYTES) + 1)  # a pipe has no size
    check_size(len(content))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError("this is an old or encrypted Excel file: save it as xlsx or CSV")
    if content.startswith(b"PK\x03\x04"):
        if separator or encoding:
            raise TableError(
                "--separator and --encoding are for text files, and this is a workbook"
            )
        return read_sheet(content, sheet, notes)
    if sheet is not None:
        raise TableError("--sheet is for workbooks, and this is a text file")
    return split_text(decode(content, encoding, notes), separator, notes)


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def print_notes(notes: Sequence[str]) -> None:
    for note in notes:
        print("note:", note, file=sys.stderr)
