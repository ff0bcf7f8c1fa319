"""Find the row of names, below any titles and above any units."""

import re

import numpy as np

from .cells import NO_VALUE, is_value, is_word
from .dates import looks_like_date
from .grid import Grid
from .messages import TableError
from .shape import EDGE_ROWS, SAMPLE_ROWS, Shape

_UNIT = re.compile(r"[(\[].*[)\]]|[-–%$€£]|°?[^\W\d_]{0,5}[23]?(/\w{1,4})?|years|units")


def find_header(shape: Shape) -> tuple[int | None, int]:
    """The row of names, if there is one, and the first row of data."""
    top = [row for row in range(min(len(shape.grid), EDGE_ROWS)) if not shape.is_remark(row)]
    full = [row for row in top if not shape.is_sparse(row)] or top or [0]
    if not shape.typed:
        return (full[0], full[0] + 1) if _is_unlike_rest(shape.grid, full[0]) else (None, full[0])
    names = _names_above_values(shape, full)
    if names is not None:
        return names, names + 1 + _is_units(shape, names + 1)
    # Rows with missing values may come before the first full one; a title is one cell of words.
    data = (row for row in top if shape.tally(row).values or shape.width(row) > 1)
    return None, next((row for row in data if not shape.extra_fields(row)), full[0])


def first_row_below(shape: Shape, names: int) -> int:
    """Where the data starts, given the row of names that the user has chosen."""
    return names + 1 + (_is_units(shape, names + 1) or _is_more_names(shape, names + 1))


def _is_unlike_rest(grid: Grid, row: int) -> bool:
    """Among words alone, a header is a row whose words do not come again below it."""
    below = grid[row + 1 : row + 1000]
    below = below[~below.equal_rows(grid.cells[row].tolist())]
    again = (below.cells == grid.cells[row]).any(axis=0) & (grid.cells[row] != "")
    return 2 * again.sum() <= len(grid.filled(row))


def _names_above_values(shape: Shape, full: list[int]) -> int | None:
    """The best row of words above the first that has values, or that row itself."""
    with_values = (row for row in full if shape.tally(row).values and not _is_detail(shape, row))
    first = next(with_values, None)
    names = _best_row_of_words(shape, [row for row in full if first is None or row < first])
    if first is None or (names is not None and shape.width(names) >= shape.width(first) - 1):
        return names
    words = sum(map(is_word, shape.grid.cells[first, shape.pure].tolist()))
    partly_words = names is None and words >= min(shape.tally(first).values, 2)
    return first if partly_words or _is_named_by_values(shape, first) else names


def _best_row_of_words(shape: Shape, rows: list[int]) -> int | None:
    def likeness(row: int) -> tuple[int, ...]:
        words = len({cell for cell in shape.grid.cells[row, shape.typed].tolist() if is_word(cell)})
        # Titles come before the header, and a row of data with one stray word comes after it.
        place = row if words > 1 or shape.grid.follows_gap(row) else -row
        return -abs(shape.extra_fields(row)), shape.width(row), words, place

    rows = [row for row in rows if any(shape.tally(row))]
    rows = [row for row in rows if not (row - 1 in rows and _is_units(shape, row))]
    best = max((row for row in rows if not shape.tally(row).values), key=likeness, default=None)
    if best is not None and best - 1 in rows and _is_more_names(shape, best):
        upper, lower = shape.grid.lines[best - 1 : best + 1]
        raise TableError(
            f"lines {upper} and {lower} could each be the header: "
            f"give --header {upper} or --header {lower}"
        )
    return best


def _is_more_names(shape: Shape, row: int) -> bool:
    """Is it a second row of names, such as types or questions, right below the first?"""
    grid = shape.grid
    if row == len(grid) or grid.follows_gap(row) or grid.separator == " ":
        return False  # between spaces, any title of the right length has the look of a header
    in_both = shape.is_names(row) and shape.is_names(row - 1) and not shape.extra_fields(row - 1)
    return in_both and shape.width(row) > 2 and len(shape.pure) > 1


def _is_detail(shape: Shape, row: int) -> bool:
    """Is it a line such as "Rows,120"? Names follow those soon, after a gap or in a wider row."""
    for later in range(row + 1, min(row + 10, len(shape.grid) - 1)):
        if shape.grid.follows_gap(later) or shape.width(later) > shape.width(row):
            unlike_data = shape.width(row) < 3 or shape.tally(row).words > 0
            return unlike_data and shape.is_names(later)
    return False


def _is_named_by_values(shape: Shape, row: int) -> bool:
    """Are the columns named by dates, by years, or 0, 1, 2, as no row below them is?"""
    names, *below = shape.grid.cells[row : row + SAMPLE_ROWS].tolist()
    if len(below) < 2:
        return False
    if sum(map(looks_like_date, names)) > 1 + max(sum(map(looks_like_date, r)) for r in below):
        return True
    first = _start_of_run(names)
    if first is None or any(_start_of_run(cells) is not None for cells in below):
        return False
    return first == 0 or first >= 1800 or any(map(is_word, names))


def _start_of_run(cells: list[str]) -> int | None:
    """The first of a row's numbers, if they are years or a count, in even steps."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 5]
    steps = set(np.diff(numbers).tolist())
    if len(numbers) < sum(map(is_value, cells)) or len(steps) != 1:
        return None
    years = 1800 <= numbers[0] < numbers[-1] <= 2200
    counting = min(steps) > 0 and len(numbers) > (2 if steps == {1} else 4)
    return numbers[0] if years or counting else None


def _is_units(shape: Shape, row: int) -> bool:
    """Does this row give the units of the names just above it?"""
    grid = shape.grid
    if row == len(grid) or shape.tally(row).values or grid.follows_gap(row):
        return False
    if shape.width(row) > shape.width(row - 1) or shape.extra_fields(row - 1):
        return False
    cells = grid.cells[row].tolist()
    units = [cells[column] for column in shape.typed if cells[column]]
    others = [cell for column, cell in enumerate(cells) if column not in shape.typed]
    if all(cell.lower() in NO_VALUE - {"-"} for cell in units):
        return False
    if grid.separator == " " and not any(cell[0] in "([-" for cell in units):
        return False  # any title of the right length has the look of a header here
    unit_like = sum(bool(_UNIT.fullmatch(cell)) for cell in units)
    return 2 * unit_like >= len(units) and all(cell[:1] in "-([" for cell in others)
