"""Running an optimiser's formula on arrays.

On a small array, NumPy spends longer on the call than on the arithmetic. So small parameters are
packed end to end, and the formula runs once for all of them.
"""

from collections.abc import Callable, Sequence
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from ..engine.storage import computed
from ..engine.value import Value
from ..ops import Data, settle

SMALL = 8192  # entries
Formula = Callable[..., Sequence[Data]]


class Cohort(NamedTuple):
    """Parameters that step with the same numbers."""

    numbers: tuple[float | None, ...]
    rows: list[list[Value]]  # for each parameter: itself, and then its slots


class Packer:
    def __init__(self) -> None:
        # For each column of a pack, by its first Value: the flat array, and its pieces.
        self._packed: dict[Value, tuple[np.ndarray, list[Data]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Packer, ()

    @np.errstate(all="ignore")
    def run(self, formula: Formula, cohort: Cohort) -> None:
        packs: dict[np.dtype, list[list[Value]]] = {}
        for row in cohort.rows:
            p = row[0]._array()
            if type(p) is not np.ndarray or p.size <= SMALL:
                packs.setdefault(row[0].dtype, []).append(row)
                continue
            kept = [slot._writable() for slot in row[1:]]
            for target, new in zip(row, formula(p, row[0].grad, kept, *cohort.numbers)):
                target._data = new
        for rows in packs.values():
            self._run_packed(formula, rows, cohort.numbers)

    def _run_packed(self, formula: Formula, rows: list[Any], numbers: Sequence[Any]) -> None:
        spans, start = [], 0
        gradients = [np.asarray(computed(row[0]._node.grad)) for row in rows]
        for gradient in gradients:
            spans.append((slice(start, start + gradient.size), gradient.shape))
            start += gradient.size
        columns = list(zip(*rows))
        p, *kept = map(self._joined, columns)
        results = formula(p, np.concatenate(gradients, axis=None), kept, *numbers)
        for column, flat in zip(columns, results):
            pieces = []
            for target, (span, shape) in zip(column, spans):
                piece = flat[span] if len(shape) == 1 else flat[span].reshape(shape)
                target._data = piece = piece if shape else settle(piece)
                pieces.append(piece)
            self._packed[column[0]] = flat, pieces

    def _joined(self, column: Sequence[Value]) -> np.ndarray:
        flat, pieces = self._packed.get(column[0], (None, ()))
        if len(pieces) == len(column) and all(map(is_, pieces, [v._data for v in column])):
            return flat.copy()  # type: ignore[union-attr]
        return np.concatenate([value._array() for value in column], axis=None)
