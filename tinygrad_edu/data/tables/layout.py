"""Cut the table out of a grid, name its columns, and note every row that is left out."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from .cells import is_value, is_word
from .footer import find_end, subtotal_rows
from .grid import STRINGS, Grid
from .header import find_header, first_row_below
from .messages import TableError, counted, listed, on_lines, quoted
from .shape import EDGE_ROWS, Shape
from .spelling import tidy


def find_table(
    grid: Grid, header: int | None, footer: int | None, notes: list[str]
) -> tuple[list[str], Grid]:
    """The column names and the rows of data. Every row that is left out goes in `notes`."""
    if header is True or min(header or 0, footer or 0) < 0:
        raise TableError("--header is a line number and --footer a count of rows, each 0 or more")
    grid = _without(grid, _rules(grid), "a rule or a fence", notes)
    if not len(grid):
        raise TableError("the file is empty")
    _uncomment_header(grid)
    shape = Shape(grid)
    names_row, start = _top(shape, header, notes)
    end = find_end(shape, start) if footer is None else len(grid) - footer
    if end <= start:
        raise TableError("the file has no rows of data")
    if len(empty := grid.empty_lines(start, end)):
        notes.append(f"skipped {on_lines(empty)}, with nothing in any cell")
    _note(grid[end:], "below the table (--footer 0 keeps them)", notes)

    body = grid[start:end]
    if names_row is None:
        names, fields = [""] * grid.cells.shape[1], shape.fields
    else:
        names, fields = grid.cells[names_row].tolist(), int(grid.fields[names_row])
        _refuse_second_table(shape, names, start, end)
        body = _without(body, body.equal_rows(names), "the header again", notes)
    if footer is None:
        body = _without(body, subtotal_rows(body), "subtotals (--footer 0 keeps them)", notes)
    if grid.cells.shape[1] > 1 and grid.separator and not shape.has_tags:
        comments = np.strings.startswith(body.cells[:, 0], "#") & (body.fields != fields)
        body = _without(body, comments, "comments", notes)
    if not len(body):
        raise TableError("the file has no rows of data")
    if grid.separator not in ("", ",") and _has_row_names(body, fields):
        names, fields = ["", *names[:-1]], fields + 1
    if grid.separator:
        _check_widths(body, names, fields, notes)
    return _name_columns(names, body, notes)


def _rules(grid: Grid) -> np.ndarray:
    """Mark the lines drawn under a header or around a table, and Markdown's fences."""
    rules = np.zeros(len(grid), dtype=bool)
    for row in [*range(len(grid))[:EDGE_ROWS], *range(len(grid))[-3:]]:
        cells = grid.filled(row)
        drawn = re.fullmatch(r"[-=+:_|]+|```\w*", "".join(cells))
        rules[row] = bool(drawn) and max(map(len, cells)) >= 3  # "-" is a missing value
    return rules


def _top(shape: Shape, header: int | None, notes: list[str]) -> tuple[int | None, int]:
    """The row of names, if there is one, and the first row of data."""
    grid = shape.grid
    if header is None:
        names_row, start = find_header(shape)
    elif header == 0:
        return None, 0
    elif header in grid.lines:
        names_row = int(np.searchsorted(grid.lines, header))
        start = first_row_below(shape, names_row)
    else:
        raise TableError(f"--header names line {header}, which is empty or past the end")
    _note(grid[: start if names_row is None else names_row], "above the table (--header)", notes)
    if names_row is None:
        notes.append("found no header, so columns are named 0, 1, ...; --header LINE names one")
        return None, start
    _note(grid[names_row + 1 : start], "units or more names", notes)
    if header is None and (not shape.typed or any(map(is_value, grid.filled(names_row)))):
        notes.append(f"took line {grid.lines[names_row]} for names; if it is data, give --header 0")
    return names_row, start


def _refuse_second_table(shape: Shape, names: list[str], start: int, end: int) -> None:
    """Below other names, or the same ones in another order, the columns mean other things."""
    if len(shape.pure) < 2:
        return
    grid = shape.grid
    after_gap = np.isin(grid.lines - 1, grid.empty)
    has_a_name = np.isin(grid.cells[:, shape.pure[0]], np.array(names[:50], dtype=STRINGS))
    suspects = (after_gap | has_a_name) & ~grid.equal_rows(names)
    for row in (start + np.flatnonzero(suspects[start:end])[:EDGE_ROWS]).tolist():
        if row > start and shape.is_names(row):
            raise TableError(
                f"line {grid.lines[row]} is the header of a second table: put each in a file of "
                f"its own, or give --footer {len(grid) - row} to read the first"
            )


def _uncomment_header(grid: Grid) -> None:
    """NumPy's `savetxt` writes the header as a comment: "# x,y" or "# x y"."""
    comments = np.strings.startswith(grid.cells[:EDGE_ROWS, 0], "#")
    below = int(comments.argmin())
    if below == 0 or any(map(is_word, grid.filled(below))):
        return
    row = grid.cells[below - 1]
    if grid.separator == " " and row[0] == "#" and grid.fields[below - 1] == grid.fields[below] + 1:
        row[:] = [*row[1:], ""]
        grid.fields[below - 1] -= 1
    elif grid.fields[below - 1] == grid.fields[below] and row[0].startswith("# "):
        row[0] = row[0][2:]


def _has_row_names(body: Grid, fields: int) -> bool:
    """R and pandas write a label before each row, and nothing above it in the header."""
    if not (body.fields == fields + 1).all() or not (body.cells[:, fields] != "").any():
        return False
    return len(set(body.cells[:, 0].tolist())) == len(body)


def _check_widths(body: Grid, names: list[str], fields: int, notes: list[str]) -> None:
    """A field too many shifts the rest of its row, and between spaces so does one too few."""
    short, long = body.fields < fields, body.fields > fields
    named = max((column + 1 for column, name in enumerate(names) if name), default=fields)
    overflows = long & (body.cells[:, named:] != "").any(axis=1)
    wrong = overflows | (short & (body.separator == " "))
    if wrong.any():
        row = int(wrong.argmax())
        raise TableError(
            f"line {body.lines[row]} has {counted(body.fields[row], 'field')} where the table has "
            f"{fields}: put quotes around a cell that holds the separator, "
            "or give --separator, --header or --footer"
        )
    if short.any():
        notes.append(f"too few fields on {on_lines(body.lines[short])}: the last cells are missing")
    if long.any() and not long.all():
        notes.append(
            f"ignored empty fields past the last column on {on_lines(body.lines[long])}: "
            "check that no cell there holds the separator"
        )


def _name_columns(names: list[str], body: Grid, notes: list[str]) -> tuple[list[str], Grid]:
    """One distinct name for each column; one with neither a name nor a value is no column."""
    kept = [index for index, name in enumerate(names) if name or (body.cells[:, index] != "").any()]
    if len(kept) < len(names):
        body = replace(body, cells=body.cells[:, kept])
    wanted = [tidy(names[column]) or str(position) for position, column in enumerate(kept)]
    distinct: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in wanted:
        unique = name
        while unique in distinct:
            copies[name] += 1
            unique = f"{name} ({copies[name] + 1})"
        distinct[unique] = None
    if copies:
        notes.append(f"numbered the columns that share a name: {listed(copies)}")
    return list(distinct), body


def _without(grid: Grid, rows: np.ndarray, reason: str, notes: list[str]) -> Grid:
    _note(grid[rows], reason, notes)
    return grid[~rows] if rows.any() else grid


def _note(skipped: Grid, reason: str, notes: list[str]) -> None:
    if len(skipped):
        first = quoted(" ".join(skipped.filled(0)))
        notes.append(f"skipped {on_lines(skipped.lines)}, {reason}: {first}")
