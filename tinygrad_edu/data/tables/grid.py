"""A file as a grid of text cells, each row with the line that it came from."""

import array
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .messages import TableError

# NumPy's own strings take 16 bytes a cell, a quarter of what Python's do.
STRINGS = np.dtypes.StringDType()
MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 10_000
_ROWS_AT_ONCE = 200  # more would wake the garbage collector, which doubles the time

Row = tuple[int, list[str]]  # a line number and the fields on that line


@dataclass
class Grid:
    cells: np.ndarray  # rows by columns, stripped, and padded with empty cells
    lines: np.ndarray
    fields: np.ndarray  # how many fields each row had before it was padded
    separator: str  # empty for a sheet, a space for aligned columns
    empty: np.ndarray  # the lines that were left out because they hold nothing

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | np.ndarray) -> Grid:
        return replace(
            self, cells=self.cells[rows], lines=self.lines[rows], fields=self.fields[rows]
        )

    def filled(self, row: int) -> list[str]:
        return [cell for cell in self.cells[row].tolist() if cell]

    def follows_gap(self, row: int) -> bool:
        return row > 0 and self.lines[row] - 1 in self.empty

    def empty_lines(self, start: int, end: int) -> np.ndarray:
        """Those between the first and the last of these rows."""
        first, last = self.lines[start], self.lines[end - 1]
        return self.empty[(first < self.empty) & (self.empty < last)]

    def equal_rows(self, cells: list[str]) -> np.ndarray:
        equal = self.cells[:, 0] == cells[0]
        equal[equal] = (self.cells[equal] == np.array(cells, STRINGS)).all(axis=1)
        return equal


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TableError(
            f"the file holds more than the limit of {MAX_BYTES // 10**6:,} MB: "
            "use a sample of its rows"
        )


def collect(rows: Iterable[Row], separator: str = "") -> Grid:
    """The rows that hold anything, as a grid."""
    empty = array.array("q")

    def holds_anything(row: Row) -> bool:
        if any(map(str.strip, row[1])):
            return True
        empty.append(row[0])
        return False

    rows = filter(holds_anything, rows)
    blocks, lines, fields, width = [], [], [], 0
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        lines += [line for line, _ in batch]
        fields += [len(row) for _, row in batch]
        width = max(width, *fields[-len(batch) :])
        if width > MAX_COLUMNS or width * len(lines) > MAX_CELLS:
            raise TableError(
                f"the table is past the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells: "
                f"it has {width:,} columns and at least {len(lines):,} rows"
            )
        padded = [row if len(row) == width else row + [""] * (width - len(row)) for _, row in batch]
        blocks.append(np.strings.strip(np.array(padded, dtype=STRINGS)))
    cells = np.zeros((len(lines), width), dtype=STRINGS, order="F")  # it is read by column
    for start, block in zip(itertools.count(0, _ROWS_AT_ONCE), blocks):
        cells[start : start + len(block), : block.shape[1]] = block
    return Grid(
        cells, np.array(lines, dtype=int), np.array(fields, dtype=int), separator, np.array(empty)
    )
