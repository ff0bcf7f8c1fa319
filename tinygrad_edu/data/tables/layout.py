"""Find the header and the data in a grid, between titles above and totals and notes below."""

import re
from collections import Counter

import numpy as np

from .cells import NO_VALUE, is_value, is_word
from .grid import Grid
from .text import TableError, counted, listed, on_lines, quoted, tidy

_EDGE_ROWS = 100  # how far from either end a title or a footer may reach
_SAMPLE_ROWS = 60
_RULE = re.compile(r"[-=+:_|]{3,}|```\w*")
_TOTAL = re.compile(
    r"(?i)((grand |sub)?totals?|totale|sum|summe|gesamt|average|mean|итого|合计|合計|總計|总计):?"
)
_REMARK = re.compile(r"(?i)#(\D|$)|\*|©|(sources?|notes?)\b.*:|(generated|exported|printed)\b")
_UNIT = re.compile(r"[(\[].*[)\]]|[-–%$€£]|°?[^\W\d_]{0,5}[23]?(/\w{1,4})?|years|units")


class _Shape:
    """What the rows of data look like, judged by a sample from the middle."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        rows = np.unique(np.linspace(len(grid) // 4, len(grid) - 1, _SAMPLE_ROWS).astype(int))
        counts = Counter(grid.fields[rows].tolist())
        self.fields = max(counts, key=lambda fields: (counts[fields] * fields, fields))
        filled = (grid.cells[rows] != "").sum(axis=1)
        self.filled = int(np.percentile(filled, 75, method="higher"))
        sample = grid.cells[rows[2 * filled >= self.filled]]
        self.typed = [
            column
            for column, cells in enumerate(sample.T.tolist())
            if sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells)))
        ]

    def count(self, row: int) -> tuple[int, int]:
        """How many values and how many words the row has where numbers or dates belong."""
        cells = self.grid.cells[row, self.typed].tolist()
        return sum(map(is_value, cells)), sum(map(is_word, cells))

    def width(self, row: int) -> int:
        return len(self.grid.filled(row))

    def extra_fields(self, row: int) -> int:
        """How many more fields it has than a row of data; a sheet's rows have no set length."""
        return int(self.grid.fields[row] - self.fields) if self.grid.separator else 0

    def is_sparse(self, row: int) -> bool:
        return 2 * self.width(row) <= self.filled

    def is_remark(self, row: int) -> bool:
        first = self.grid.filled(row)[0]
        marked = bool(_REMARK.match(first)) or first.endswith(":")
        return marked and (self.extra_fields(row) != 0 or self.is_sparse(row))


def find_table(
    grid: Grid, header: int | None, footer: int | None, notes: list[str]
) -> tuple[list[str], Grid]:
    """The column names and the rows of data. Every row that is left out goes in `notes`."""
    edges = {*range(min(len(grid), _EDGE_ROWS)), *range(max(len(grid) - 3, 0), len(grid))}
    rules = [row for row in edges if all(map(_RULE.fullmatch, grid.filled(row)))]
    if rules:
        grid = _without(grid, np.isin(np.arange(len(grid)), rules), "a rule or a fence", notes)
    if not len(grid):
        raise TableError("the file is empty")
    _uncomment_header(grid)
    shape = _Shape(grid)
    if header is None:
        names_row, start = _find_header(shape)
    elif header == 0:
        names_row, start = None, 0
    elif header in grid.lines:
        names_row = int(np.searchsorted(grid.lines, header))
        start = names_row + 1
    else:
        raise TableError(f"--header names line {header}, which is empty or past the end")
    end = _find_end(shape, start) if footer is None else max(len(grid) - footer, start)

    _note(grid[: start if names_row is None else names_row], "above the table (--header)", notes)
    if names_row is not None:
        _note(grid[names_row + 1 : start], "units", notes)
    elif header is None:
        notes.append("found no header, so columns are named 0, 1, ...; --header LINE names one")
    _note(grid[end:], "below the table (--footer 0 keeps them)", notes)
    body = grid[start:end]
    if names_row is None:
        names, fields = [""] * grid.cells.shape[1], shape.fields
    else:
        names, fields = grid.cells[names_row].tolist(), int(grid.fields[names_row])
        body = _without(body, _equal_rows(body, names), "the header again", notes)
    if grid.cells.shape[1] > 1 and grid.separator:
        comments = np.strings.startswith(body.cells[:, 0], "#") & (body.fields != fields)
        body = _without(body, comments, "comments", notes)
    if not len(body):
        raise TableError("the file has no rows of data")
    if grid.separator not in ("", ",") and _has_row_names(body, fields):
        names, fields = ["", *names[:-1]], fields + 1
    if grid.separator:
        _check_widths(body, fields, notes)
    return _name_columns(names, body, notes)


def _uncomment_header(grid: Grid) -> None:
    """NumPy's `savetxt` writes the header as a comment: "# x,y" or "# x y"."""
    comments = np.strings.startswith(grid.cells[:_EDGE_ROWS, 0], "#")
    below = int(comments.argmin())
    if below == 0 or any(map(is_word, grid.filled(below))):
        return
    row = grid.cells[below - 1]
    if grid.separator == " " and row[0] == "#" and grid.fields[below - 1] == grid.fields[below] + 1:
        row[:] = [*row[1:], ""]
        grid.fields[below - 1] -= 1
    elif grid.fields[below - 1] == grid.fields[below] and row[0].startswith("# "):
        row[0] = row[0][2:]


def _find_header(shape: _Shape) -> tuple[int | None, int]:
    """The row of names, if there is one, and the first row of data."""
    grid = shape.grid
    top = [row for row in range(min(len(grid), _EDGE_ROWS)) if not shape.is_remark(row)]
    full = [row for row in top if not shape.is_sparse(row)] or top or [0]
    if not shape.typed:
        return (full[0], full[0] + 1) if _names_words(grid, full[0]) else (None, full[0])
    with_values = (row for row in full if shape.count(row)[0] and not _is_detail(shape, row))
    first = next(with_values, full[-1] + 1)
    worded = [row for row in full if row < first and shape.count(row) > (0, 0)]
    worded = [row for row in worded if not (row - 1 in worded and _is_units(shape, row))]

    def likeness(row: int) -> tuple[int, ...]:
        words = len({cell for cell in grid.cells[row, shape.typed].tolist() if is_word(cell)})
        # Titles come before the header, and a row of data with one stray word comes after it.
        place = row if words > 1 or grid.follows_gap(row) else -row
        return -abs(shape.extra_fields(row)), shape.width(row), words, place

    best = max((row for row in worded if not shape.count(row)[0]), key=likeness, default=None)
    if first in full and (best is None or shape.width(best) < shape.width(first) - 1):
        has_words = best is None and shape.count(first)[1] > 0
        best = first if has_words or _is_numbered_header(shape, first) else best
    if best is not None:
        return best, best + 1 + (best + 1 < len(grid) and _is_units(shape, best + 1))
    # Rows with missing values may come before the first full one; a title is one cell of words.
    data = (row for row in top if shape.count(row)[0] or shape.width(row) > 1)
    return None, next((row for row in data if not shape.extra_fields(row)), full[0])


def _names_words(grid: Grid, row: int) -> bool:
    """Among words alone, a header is a row whose words do not come again below it."""
    below = grid[row + 1 : row + 1000]
    below = below[~_equal_rows(below, grid.cells[row].tolist())]
    again = (below.cells == grid.cells[row]).any(axis=0) & (grid.cells[row] != "")
    return 2 * again.sum() <= len(grid.filled(row))


def _is_detail(shape: _Shape, row: int) -> bool:
    """Is it a line such as "Rows,120"? Names follow those soon, after a gap or in a wider row."""
    for later in range(row + 1, min(row + 10, len(shape.grid) - 1)):
        if shape.grid.follows_gap(later) or shape.width(later) > shape.width(row):
            names = [cell for cell in shape.grid.filled(later) if is_word(cell)]
            return len(set(names)) == shape.width(later) >= shape.filled and shape.width(row) < 3
    return False


def _is_numbered_header(shape: _Shape, row: int) -> bool:
    """Are the columns named by years, or 0, 1, 2, as no row of data would be?"""

    def first_of_run(cells: list[str]) -> int | None:
        numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 5]
        steps = set(np.diff(numbers).tolist())
        if len(numbers) < sum(map(is_value, cells)) or len(steps) != 1:
            return None
        years = 1800 <= numbers[0] < numbers[-1] <= 2200
        counting = steps == {1} and len(numbers) > 2
        return numbers[0] if years or counting else None

    rows = shape.grid.cells[row : row + _SAMPLE_ROWS].tolist()
    first = first_of_run(rows[0])
    if first is None or len(rows) < 3 or any(first_of_run(cells) is not None for cells in rows[1:]):
        return False
    return first == 0 or first >= 1800 or any(map(is_word, rows[0]))


def _is_units(shape: _Shape, row: int) -> bool:
    """Does this row give the units of the names just above it?"""
    cells = shape.grid.cells[row].tolist()
    units = [cells[column] for column in shape.typed if cells[column]]
    others = [cell for column, cell in enumerate(cells) if column not in shape.typed]
    only_missing = all(cell.lower() in NO_VALUE - {"-"} for cell in units)
    if only_missing or shape.count(row)[0] or shape.grid.follows_gap(row):
        return False
    if shape.width(row) > shape.width(row - 1) or shape.extra_fields(row - 1):
        return False
    if shape.grid.separator == " " and not any(cell[0] in "([-" for cell in units):
        return False  # any title of the right length has the look of a header here
    unit_like = sum(bool(_UNIT.fullmatch(cell)) for cell in units)
    return 2 * unit_like >= len(units) and all(cell[:1] in "-([" for cell in others)


def _find_end(shape: _Shape, start: int) -> int:
    grid = shape.grid
    end = len(grid)
    while end > max(start + 1, len(grid) - _EDGE_ROWS) and _is_footer(shape, end - 1, start):
        end -= 1
    return end


def _is_footer(shape: _Shape, row: int, start: int) -> bool:
    grid = shape.grid
    filled = grid.filled(row)
    values, words = shape.count(row)
    labels = [cell for cell in filled if is_word(cell)]
    if labels and _TOTAL.fullmatch(labels[0]) and len(labels) == 1 and values:
        above = grid.cells[start:row, grid.cells[row].tolist().index(labels[0])]
        return labels[0] not in above  # or else it is one of the column's categories
    if shape.is_remark(row):
        return True
    if not labels or grid.cells.shape[1] == 1:
        return False
    wrong_width = shape.extra_fields(row) != 0
    if len(filled) == 1 and grid.cells[row, 0]:
        # A name with nothing beside it may be a row of data; a sentence is not.
        set_apart = any(
            grid.follows_gap(above) for above in range(max(row - 3, start + 1), row + 1)
        )
        return bool(words or wrong_width or set_apart or len(filled[0].split()) > 3)
    return bool(wrong_width and words > values)


def _equal_rows(grid: Grid, cells: list[str]) -> np.ndarray:
    equal = grid.cells[:, 0] == cells[0]
    equal[equal] = (grid.cells[equal] == np.array(cells, grid.cells.dtype)).all(axis=1)
    return equal


def _has_row_names(body: Grid, fields: int) -> bool:
    """R and pandas write a label before each row, and nothing above it in the header."""
    if not (body.fields == fields + 1).all() or not (body.cells[:, fields] != "").any():
        return False
    return len(set(body.cells[:, 0].tolist())) == len(body)


def _check_widths(body: Grid, fields: int, notes: list[str]) -> None:
    """A field too many shifts the rest of its row, and between spaces so does one too few."""
    short = body.fields < fields
    wrong = (body.cells[:, fields:] != "").any(axis=1) | (short & (body.separator == " "))
    if wrong.any():
        row = int(wrong.argmax())
        raise TableError(
            f"line {body.lines[row]} has {counted(body.fields[row], 'field')} where the table has "
            f"{fields}: put quotes around a cell that holds the separator, "
            "or give --separator, --header or --footer"
        )
    if short.any():
        notes.append(f"too few fields on {on_lines(body.lines[short])}: the last cells are missing")


def _name_columns(names: list[str], body: Grid, notes: list[str]) -> tuple[list[str], Grid]:
    """One distinct name for each column; one with neither a name nor a value is no column."""
    kept = [index for index, name in enumerate(names) if name or (body.cells[:, index] != "").any()]
    if len(kept) < len(names):
        body = Grid(body.cells[:, kept], body.lines, body.fields, body.separator)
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
