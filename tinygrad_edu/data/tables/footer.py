"""Find where the data ends, above any totals and notes."""

import math
import re

import numpy as np

from .cells import NO_VALUE, is_word
from .grid import STRINGS, Grid
from .numbers import parse_number, plain_numbers
from .shape import EDGE_ROWS, Shape

_TOTAL = re.compile(
    r"(?i)((grand |sub)?totals?|totale|sum|summe|gesamt|average|mean|итого|合计|合計|總計|总计)"
    r"( ?[:(].*| (of|for|all) .*)?"
)
# These are names too, so they count only beside a total or apart from the data.
_STATISTIC = re.compile(r"(?i)(count|min(imum)?|max(imum)?|median|std\.? ?(dev)?|sd|avg):?")
_NO_VALUES = np.array(sorted(NO_VALUE), dtype=STRINGS)


def find_end(shape: Shape, start: int) -> int:
    """The row after the last one of data."""
    end = len(shape.grid)
    while end > max(start + 1, len(shape.grid) - EDGE_ROWS) and _is_footer(shape, end - 1, start):
        end -= 1
    return end


def subtotal_rows(body: Grid) -> np.ndarray:
    """Mark the rows among the data that say "Subtotal", or "North Total" below "North"."""
    found = np.zeros(len(body), dtype=bool)
    for labels in body.cells.T[:3]:
        for row in np.flatnonzero(np.strings.endswith(labels, "otal")).tolist():
            group_total = row > 0 and labels[row].lower() == f"{labels[row - 1]} total".lower()
            found[row] |= group_total or labels[row].lower() in ("subtotal", "sub-total")
    return found


def _is_footer(shape: Shape, row: int, start: int) -> bool:
    if shape.is_remark(row) or _sums_the_rest(shape, row, start):
        return True
    grid, filled = shape.grid, shape.grid.filled(row)
    if grid.cells.shape[1] == 1:
        return False
    values, words = shape.tally(row)
    labels = [cell for cell in filled if is_word(cell)]
    nearby = range(max(row - 3, start + 1), row + 1)
    near_gap, misshapen = any(map(grid.follows_gap, nearby)), shape.extra_fields(row) != 0
    apart = near_gap or misshapen

    if len(labels) == 1 and values:
        in_summary = apart or any(_TOTAL.fullmatch(grid.filled(above)[0]) for above in nearby)
        if _TOTAL.fullmatch(labels[0]) or (in_summary and _STATISTIC.fullmatch(labels[0])):
            return _is_new(grid, labels[0], row, start)
    if len(filled) == 1 and grid.cells[row, 0] and (labels or " " in filled[0]):
        # A name with nothing beside it may be a row of data; a sentence is not.
        sentence = len(filled[0].split()) > (2 if shape.filled > 2 else 3) or ": " in filled[0]
        return (words > 0 or apart or sentence) and _is_new(grid, filled[0], row, start)
    return misshapen and (words > values or (shape.is_sparse(row) and near_gap))


def _is_new(grid: Grid, cell: str, row: int, start: int) -> bool:
    """A cell that comes earlier in its column is one of that column's categories."""
    column = grid.cells[row].tolist().index(cell)
    return cell not in grid.cells[start:row, column]


def _sums_the_rest(shape: Shape, row: int, start: int) -> bool:
    """Is it a row of totals with no label? It is if two of its cells are their columns' sums."""
    if row - start < 5:
        return False
    sums = 0
    for column in shape.typed[:20]:
        above = shape.grid.cells[start:row, column]
        total, *last = map(_number, [shape.grid.cells[row, column], *above[-20:].tolist()])
        # Adding up a long column is slow, and its total would stand out.
        if len(above) > 2000 and abs(total) < 1.5 * max(map(abs, last)):
            continue
        plain = plain_numbers(above[~np.isin(np.strings.lower(above), _NO_VALUES)])
        if plain and total:
            numbers, _ = plain
            several = total not in numbers and int(np.count_nonzero(numbers)) > 3
            sums += several and math.isclose(numbers.sum(), total, rel_tol=1e-5)
    return sums >= 2


def _number(cell: str) -> float:
    number = parse_number(cell)
    return min(number.readings.values(), key=abs) if number else 0.0
