"""Arrays dealt as batches, at about a microsecond each."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..engine.random import generator
from ..engine.value import Value, wrap

Pair = tuple[np.ndarray, np.ndarray]

# Shuffled rows are gathered this many bytes at a time: one NumPy call serves many small batches,
# and they are still in the processor's cache when their turn comes.
_BLOCK_BYTES = 1 << 18


class Batches:
    """Deals one pass over the rows, from where it left off. `fold_last` avoids a batch of one."""

    def __init__(self, pair: Pair, batch_size: int, shuffle: bool, fold_last: bool = False) -> None:
        self.X, self.y = pair
        self.rows = len(self.X)
        self.batch_size = min(batch_size, self.rows)
        self.ends = [*range(self.batch_size, self.rows, self.batch_size), self.rows]
        if fold_last and self.rows % self.batch_size == 1:
            del self.ends[-2]
        self.shuffle = shuffle and len(self.ends) > 1
        self.order: np.ndarray | None = None
        self.dealt = 0

    def __len__(self) -> int:
        return len(self.ends)

    def __iter__(self) -> Iterator[tuple[Value, Value]]:
        if self.shuffle and not self.dealt:
            self.order = generator().permutation(self.rows)
        per_block = 1 + _BLOCK_BYTES // (self.batch_size * (self.X[:1].nbytes + self.y[:1].nbytes))
        while ends := self.ends[self.dealt : self.dealt + per_block]:
            first = self.ends[self.dealt - 1] if self.dealt else 0
            if self.order is None:
                X, y = self.X[first:], self.y[first:]
            else:
                rows = self.order[first : ends[-1]]
                X, y = self.X.take(rows, axis=0), self.y.take(rows, axis=0)
            start = 0
            for end in ends:
                batch, start = slice(start, end - first), end - first
                self.dealt += 1
                yield wrap(X[batch]), wrap(y[batch])
        self.dealt = 0

    def state_dict(self) -> dict[str, Any]:
        return {"order": self.order, "dealt": self.dealt}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.order = None if state["order"] is None else np.asarray(state["order"])
        self.dealt = state["dealt"]
