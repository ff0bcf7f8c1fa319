"""What a grid's rows of data look like, so that other rows can be told from them."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from .cells import is_value, is_word
from .grid import Grid

EDGE_ROWS = 100  # how far from either end a title or a footer may reach
SAMPLE_ROWS = 60
_REMARK = re.compile(r"(?i)#(\D|$)|\*|©|(sources?|notes?)\b.*:|(generated|exported|printed)\b")


class Tally(NamedTuple):
    values: int  # numbers and dates
    words: int


def _tally(cells: np.ndarray) -> Tally:
    texts = cells.tolist()
    return Tally(sum(map(is_value, texts)), sum(map(is_word, texts)))


class Shape:
    """It is judged by a sample of rows, past those at the top."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        rows = np.unique(np.linspace(len(grid) // 4, len(grid) - 1, SAMPLE_ROWS).astype(int))
        counts = Counter(grid.fields[rows].tolist())
        # How many fields a row of data has, and how many of them are not empty.
        self.fields = max(counts, key=lambda fields: (counts[fields] * fields, fields))
        filled = (grid.cells[rows] != "").sum(axis=1)
        self.filled = int(np.percentile(filled, 75, method="higher"))
        sample = grid.cells[rows[2 * filled >= self.filled]]
        tallies = [_tally(column) for column in sample.T]
        # The columns of mostly numbers or dates, and those with hardly a word, unlike a ticket's.
        self.typed = [i for i, tally in enumerate(tallies) if tally.values >= max(tally.words, 1)]
        self.pure = [i for i in self.typed if 10 * tallies[i].words <= len(sample) + 9]
        # Colours, tags and order numbers start with a # that is no comment's.
        self.has_tags = np.strings.startswith(sample[:, 0], "#").mean() > 0.5

    def tally(self, row: int) -> Tally:
        """What the row has where numbers or dates belong."""
        return _tally(self.grid.cells[row, self.typed])

    def width(self, row: int) -> int:
        return len(self.grid.filled(row))

    def extra_fields(self, row: int) -> int:
        """How many more fields it has than a row of data; a sheet's rows have no set length."""
        return int(self.grid.fields[row] - self.fields) if self.grid.separator else 0

    def is_sparse(self, row: int) -> bool:
        return 2 * self.width(row) <= self.filled

    def is_remark(self, row: int) -> bool:
        first = self.grid.filled(row)[0]
        if self.has_tags and re.match(r"#\S", first):
            return False
        marked = bool(_REMARK.match(first)) or first.endswith(":")
        return marked and (self.extra_fields(row) != 0 or self.is_sparse(row))

    def is_names(self, row: int) -> bool:
        """Is it as wide as a row of data, with a word of its own in every cell?"""
        names = {cell for cell in self.grid.filled(row) if is_word(cell)}
        return len(names) == self.width(row) >= self.filled
