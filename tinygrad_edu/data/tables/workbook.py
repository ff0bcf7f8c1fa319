"""One sheet of an xlsx workbook as a grid of cells."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from ...extras import require
from .grid import Grid, Row, check_size, collect
from .messages import TableError, listed, quoted
from .numbers import TWO_READINGS
from .spelling import find_name

# A formula with no result, unless that result is empty text. Programs other than Excel write these.
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(<v ?/>|<v></v>)?</c>')


def read_sheet(content: bytes, sheet: str | None, notes: list[str]) -> Grid:
    openpyxl = require("openpyxl", "data")
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_size(sum(part.file_size for part in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # they are about styles
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            grids = {name: collect(_rows(book[name])) for name in _wanted(book, sheet)}
        chosen = _largest(grids, notes)
        pages = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if any(_UNCALCULATED.search(archive.read(page)) for page in pages):
            notes.append("formulas with no saved result read as missing: save the file in Excel")
    except TableError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise TableError(f"the file is not a readable xlsx workbook: {error}") from None
    return chosen


def _wanted(book: Any, sheet: str | None) -> list[str]:
    if sheet is None:
        return [page.title for page in book.worksheets if page.sheet_state == "visible"]
    return [find_name(str(sheet), [page.title for page in book.worksheets], "sheet")]


def _largest(grids: dict[str, Grid], notes: list[str]) -> Grid:
    largest = max(grids, key=lambda name: grids[name].cells.size)
    tables = [
        name
        for name, grid in grids.items()
        if min(grid.cells.shape) > 1 and 10 * grid.cells.size > grids[largest].cells.size
    ]
    if len(tables) > 1:
        raise TableError(f"the sheets {listed(tables)} all hold tables: choose one with --sheet")
    if sum(len(grid) > 0 for grid in grids.values()) > 1:
        notes.append(f"read the largest sheet, {quoted(largest)}; --sheet chooses another")
    return grids[largest]


def _rows(page: Any) -> Iterator[Row]:
    page.reset_dimensions()  # the range that a sheet declares is often wrong
    for number, cells in enumerate(page.iter_rows(), 1):
        row = [_text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield number, row


def _text(cell: Any) -> str:
    """The cell as the sheet's CSV would have it, but with every digit."""
    value = cell.value
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    style = cell.number_format
    if isinstance(value, int) and re.fullmatch("000+", style):  # a postcode, shown as 01234
        return str(value).zfill(len(style))
    percent = style.endswith("%") and not style.endswith("\\%")
    text = f"{100 * value:.15g}" if percent else str(value)
    if TWO_READINGS.fullmatch(text):  # a stored number is not ambiguous, so must not look it
        text += "0"
    return f"{text}%" if percent else text
