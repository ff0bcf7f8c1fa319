"""What a grid's rows of data look like, so that other rows can be told from them."""

import re
from collections import Counter

import numpy as np

from .cells import is_value, is_word
from .grid import Grid

EDGE_ROWS = 100  # how far from either end a title or a footer may reach
SAMPLE_ROWS = 60
_REMARK = re.compile(r"(?i)#(\D|$)|\*|©|(sources?|notes?)\b.*:|(generated|exported|printed)\b")


class Shape:
    """It is judged by a sample of rows, past those at the top."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        rows = np.unique(np.linspace(len(grid) // 4, len(grid) - 1, SAMPLE_ROWS).astype(int))
        counts = Counter(grid.fields[rows].tolist())
        self.fields = max(counts, key=lambda fields: (counts[fields] * fields, fields))
        filled = (grid.cells[rows] != "").sum(axis=1)
        self.filled = int(np.percentile(filled, 75, method="higher"))
        sample = grid.cells[rows[2 * filled >= self.filled]]
        counts_by_column = [
            (sum(map(is_value, c)), sum(map(is_word, c))) for c in sample.T.tolist()
        ]
        self.typed = [
            i for i, (values, words) in enumerate(counts_by_column) if values >= max(words, 1)
        ]
        # Words are usual in some columns of numbers, such as a ticket's.
        self.pure = [i for i in self.typed if 10 * counts_by_column[i][1] <= len(sample) + 9]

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
