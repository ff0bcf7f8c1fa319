"""One rank's rows of a batch, and the way back from them to the whole batch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine.storage import computed
from ...engine.value import Value, wrap
from ...functions import cat
from ...ops import shape_of
from .ranks import Ranks


def map_rows(function: Callable[[Any], Any], item: Any) -> Any:
    """`item` with `function` applied to each array, or list of texts or numbers, inside it."""
    if isinstance(item, dict):
        return {key: map_rows(function, part) for key, part in item.items()}
    if not isinstance(item, list | tuple):
        return function(item) if shape_of(item) else item
    if isinstance(item, list) and item and all(map(np.isscalar, item)):
        return function(item)
    parts = [map_rows(function, part) for part in item]
    return type(item)(*parts) if hasattr(item, "_fields") else type(item)(parts)


class Share:
    """Rows `start` to `stop` of a batch of `total`, and `weight`, the fraction that they are."""

    def __init__(self, ranks: Ranks, total: int) -> None:
        self.ranks, self.total = ranks, total
        self.start, self.stop = (total * n // ranks.size for n in (ranks.rank, ranks.rank + 1))
        self.weight = (self.stop - self.start) / total
        # A rank with no rows runs one that counts for nothing, and so joins in every exchange.
        self.stop = max(self.stop, self.start + 1)

    def of(self, batch: Any) -> Any:
        return map_rows(self._own_rows, batch)

    def _own_rows(self, array: Any) -> Any:
        if len(array) != self.total:
            raise ValueError(
                f"a batch is shared out along its first axis, but it has {self.total} targets "
                f"and an input with {len(array)} rows: put the examples first in each of them"
            )
        if type(array) is Value and not array._node:  # plain data, which needs no op
            return wrap(computed(array._operand())[self.start : self.stop])
        return array[self.start : self.stop]

    def whole(self, outputs: Any) -> Any:
        """The model's outputs for the whole batch. Gradients flow back to each row's rank."""
        return map_rows(self._all_rows, outputs)

    def _all_rows(self, own: Any) -> Any:
        if not isinstance(own, Value):
            return own
        if own._logits is not None:  # so that a loss on a sigmoid stays exact
            return self._all_rows(own._logits).sigmoid()
        each, rest = divmod(len(own), self.stop - self.start)  # a sequence may give several
        if rest:
            raise ValueError(
                f"the ranks join their outputs along the first axis, but {self.stop - self.start} "
                f"rows gave shape {own.shape}: make the model put the examples first"
            )
        before, after = (
            wrap(np.zeros((rows * each, *own.shape[1:]), own.dtype))
            for rows in (self.start, self.total - self.stop)
        )
        return self.ranks.sum(cat([before, own if self.weight else own * False, after]))
