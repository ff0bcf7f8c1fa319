"""One sheet of an xlsx workbook as a grid of cells."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from ...extras import require
from .grid import Grid, Row, check_size, collect
from .numbers import TWO_READINGS
from .text import TableError, find_name, listed, quoted


def read_sheet(content: bytes, sheet: str | None, notes: list[str]) -> Grid:
    openpyxl = require("openpyxl", "data")
    try:
        check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # they are about styles
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            names = [page.title for page in book.worksheets]
            wanted = names if sheet is None else [find_name(sheet, names, "sheet")]
            grids = {name: collect(_rows(book[name])) for name in wanted}
    except TableError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise TableError(f"the file is not a readable xlsx workbook: {error}") from None
    largest = max(grids, key=lambda name: grids[name].cells.size)
    rivals = [
        name
        for name, grid in grids.items()
        if min(grid.cells.shape) > 1 and 10 * grid.cells.size > grids[largest].cells.size
    ]
    if len(rivals) > 1:
        raise TableError(f"the sheets {listed(rivals)} all hold tables: choose one with --sheet")
    if sum(len(grid) > 0 for grid in grids.values()) > 1:
        notes.append(f"read the largest sheet, {quoted(largest)}; --sheet chooses another")
    return grids[largest]


def _rows(page: Any) -> Iterator[Row]:
    page.reset_dimensions()  # the range that a sheet declares is often wrong
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        row = [_text(value) for value in values]
        while row and not row[-1]:
            row.pop()
        yield number, row


def _text(value: Any) -> str:
    text = "" if value is None else str(value)
    # A cell that is stored as a number is not ambiguous, so 1.234 must not look it.
    return text + "0" if isinstance(value, float) and TWO_READINGS.fullmatch(text) else text
