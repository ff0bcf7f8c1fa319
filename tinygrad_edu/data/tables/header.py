"""Find the row of names, below any titles and above any units."""

import re

import numpy as np

from .cells import NO_VALUE, is_value, is_word
from .grid import Grid
from .shape import EDGE_ROWS, SAMPLE_ROWS, Shape

_UNIT = re.compile(r"[(\[].*[)\]]|[-–%$€£]|°?[^\W\d_]{0,5}[23]?(/\w{1,4})?|years|units")


def find_header(shape: Shape) -> tuple[int | None, int]:
    """The row of names, if there is one, and the first row of data."""
    grid = shape.grid
    top = [row for row in range(min(len(grid), EDGE_ROWS)) if not shape.is_remark(row)]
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
        words = sum(map(is_word, grid.cells[first, shape.pure].tolist()))
        has_words = best is None and words >= min(shape.count(first)[0], 2)
        best = first if has_words or _is_numbered_header(shape, first) else best
    if best is not None:
        return best, best + 1 + (best + 1 < len(grid) and _is_units(shape, best + 1))
    # Rows with missing values may come before the first full one; a title is one cell of words.
    data = (row for row in top if shape.count(row)[0] or shape.width(row) > 1)
    return None, next((row for row in data if not shape.extra_fields(row)), full[0])


def _names_words(grid: Grid, row: int) -> bool:
    """Among words alone, a header is a row whose words do not come again below it."""
    below = grid[row + 1 : row + 1000]
    below = below[~below.equal_rows(grid.cells[row].tolist())]
    again = (below.cells == grid.cells[row]).any(axis=0) & (grid.cells[row] != "")
    return 2 * again.sum() <= len(grid.filled(row))


def _is_detail(shape: Shape, row: int) -> bool:
    """Is it a line such as "Rows,120"? Names follow those soon, after a gap or in a wider row."""
    for later in range(row + 1, min(row + 10, len(shape.grid) - 1)):
        if shape.grid.follows_gap(later) or shape.width(later) > shape.width(row):
            names = [cell for cell in shape.grid.filled(later) if is_word(cell)]
            unlike_data = shape.width(row) < 3 or shape.count(row)[1] > 0
            return unlike_data and len(set(names)) == shape.width(later) >= shape.filled
    return False


def _is_numbered_header(shape: Shape, row: int) -> bool:
    """Are the columns named by years, or 0, 1, 2, as no row of data would be?"""

    def first_of_run(cells: list[str]) -> int | None:
        numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 5]
        steps = set(np.diff(numbers).tolist())
        if len(numbers) < sum(map(is_value, cells)) or len(steps) != 1:
            return None
        years = 1800 <= numbers[0] < numbers[-1] <= 2200
        counting = min(steps) > 0 and len(numbers) > (2 if steps == {1} else 4)
        return numbers[0] if years or counting else None

    rows = shape.grid.cells[row : row + SAMPLE_ROWS].tolist()
    first = first_of_run(rows[0])
    if first is None or len(rows) < 3 or any(first_of_run(cells) is not None for cells in rows[1:]):
        return False
    return first == 0 or first >= 1800 or any(map(is_word, rows[0]))


def _is_units(shape: Shape, row: int) -> bool:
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
