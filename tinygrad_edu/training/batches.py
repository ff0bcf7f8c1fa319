"""Arrays as batches: checking them, holding some rows out, and dealing the rest."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..engine.random import generator
from ..engine.storage import to_data
from ..engine.value import Value, wrap

Pair = tuple[np.ndarray, np.ndarray]

# Shuffled rows are gathered this many bytes at a time: one NumPy call serves many small batches,
# and they are still in the processor's cache when their turn comes.
_BLOCK_BYTES = 1 << 18


def _numbers(name: str, source: Any) -> np.ndarray:
    if isinstance(source, Value):
        source = source._operand()
    plain = type(source) in (np.ndarray, np.memmap) and source.flags.c_contiguous
    if not (plain and source.dtype.kind in "fiub" and source.dtype.isnative):
        try:
            source = to_data(source)
        except (TypeError, ValueError) as error:
            raise type(error)(f"fit: {name}: {error}") from None
    array = np.asarray(source)
    if not array.ndim or not array.size:
        raise ValueError(f"fit: {name} has shape {array.shape}: it needs at least one row of data")
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        place = np.unravel_index(np.isfinite(array).argmin(), array.shape)
        raise ValueError(
            f"fit: {name}{[int(i) for i in place]} is {array[place]}: drop the rows that have "
            "missing or infinite values, or fill those in"
        )
    return array


def checked_pair(X: Any, y: Any, prefix: str = "") -> Pair:
    """Inputs and targets as arrays of finite numbers, with one target for each row."""
    if y is None:
        raise TypeError(f"fit: {prefix}y is missing: pass the targets, or X again to reproduce it")
    X, y = _numbers(f"{prefix}X", X), _numbers(f"{prefix}y", y)
    if len(X) != len(y):
        raise ValueError(
            f"fit: {prefix}X has shape {X.shape} and y has shape {y.shape}: both need one row "
            "for each example, on the first axis"
        )
    return X, y


def held_out(X: np.ndarray, y: np.ndarray, share: float, shuffle: bool) -> tuple[Pair, Pair]:
    """The training rows and the validation rows. Without `shuffle`, those are the last ones."""
    count = round(share * len(X)) if 0 < share < 1 else 0
    if not 0 < count < len(X):
        raise ValueError(
            f"fit: validation={share} of {len(X)} rows leaves none on one side: give a share "
            "between 0 and 1, such as 0.2, or a pair (X_val, y_val)"
        )
    # The same rows in every call, so that a second `fit` never validates on what the first learnt.
    order = np.random.default_rng(0).permutation(len(X)) if shuffle else np.arange(len(X))
    train, validation = order[:-count], order[-count:]
    return (X[train], y[train]), (X[validation], y[validation])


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

    def fingerprint(self) -> int:
        """A number that changes when the data does."""
        return zlib.crc32(self.y.data, zlib.crc32(self.X.data))

    def state_dict(self) -> dict[str, Any]:
        return {"order": self.order, "dealt": self.dealt}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.order = None if state["order"] is None else np.asarray(state["order"])
        self.dealt = state["dealt"]
