"""A cohort on the GPU, where starting a kernel costs more than its arithmetic: all is packed."""

import sys
from collections.abc import Sequence
from typing import Any

from ..engine.devices import placed
from ..engine.storage import computed
from ..engine.value import Value
from ..ops import Data, cat, reshape, slice_
from .cohort import Cohort, Formula, State


class CudaCohort(Cohort):
    is_cuda, largest_packed, line = True, sys.maxsize, 1

    def __init__(self, params: list[Value], slots: dict[str, float], state: State) -> None:
        super().__init__(params, slots, state)
        self.kept, self._packed_rows = placed(self.kept, True), []

    def move_to_new_arrays(self, current: Sequence[Data]) -> None:
        self.arrays = [placed(data, True).copy() for data in current]

    def _run(self, formula: Formula, numbers: Sequence[Any]) -> None:
        self.arrays, (rows, size) = [], self.kept.shape
        weights = _packed([p._operand() for p in self.params])
        gradient = _packed([node.grad for node in self.nodes])
        kept = [slice_(self.kept, (row, range(size))) for row in range(rows)]
        new, *kept = formula(weights, gradient, kept, *numbers)
        if kept:
            self.kept = reshape(cat(*kept, 0), (rows, size))
        for p, span in zip(self.params, self.spans):
            p._data = reshape(slice_(new, (range(span.start, span.stop),)), p.shape)


def _packed(arrays: Sequence[Data]) -> Data:
    return cat(*[reshape(placed(computed(array), True), (-1,)) for array in arrays], 0)
