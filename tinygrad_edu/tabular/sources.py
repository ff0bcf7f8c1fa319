"""A file or a DataFrame as a `Table`, so that the rest need not know which it was."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..data.tables import Table, TableError, load_table
from ..data.tables.columns import Column, Conventions, marker_values, type_columns
from ..data.tables.reading import as_list
from ..data.tables.text import STRINGS, find_name, listed

Source: TypeAlias = str | os.PathLike | pd.DataFrame
TextPicker = Callable[[list[str]], list[str]]


def as_table(source: Source, also_text: TextPicker, **reading: Any) -> Table:
    """`also_text` picks the columns to keep as written, and `reading` is for `read_table`."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, also_text, **reading)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"give a file's path or a pandas DataFrame, not {type(source).__name__}")
    return load_table(source, also_text=also_text, **reading)


def _from_frame(
    frame: pd.DataFrame,
    also_text: TextPicker,
    *,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    missing: Any = (),
    text: Any = (),
    **for_files: Any,
) -> Table:
    """Text in a DataFrame is read as it would be in a file, so that both give the same model."""
    if for_files:
        raise TypeError(f"{listed(for_files)}: no such option for a DataFrame")
    if frame.empty:
        raise TableError("the table has no rows of data")
    names, markers = [str(name) for name in frame.columns], as_list(missing)
    if len(set(names)) < len(names):
        raise TableError(f"columns share the name {max(names, key=names.count)!r}: rename them")
    verbatim = {*(find_name(name, names) for name in as_list(text)), *also_text(names)}
    values, to_read = {}, []
    for name, (_, column) in zip(names, frame.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)  # the user has settled its values and their type
        elif name in verbatim or column.dtype.kind not in "iufbM":
            cells = np.where(column.isna(), "", column.astype(str).str.strip()).astype(STRINGS)
            to_read.append(Column(name, cells, lambda row: f"row {frame.index[row]}", markers))
        elif isinstance(column.dtype, pd.DatetimeTZDtype):
            column = column.dt.tz_convert(None)
        elif column.dtype.kind in "iuf" and markers:
            column = column.mask(column.isin(marker_values(markers)))
        values[name] = column.array
    notes: list[str] = []
    values |= type_columns(to_read, Conventions(decimal, dayfirst, ""), verbatim, notes)
    return Table(pd.DataFrame(values, index=frame.index), notes)
