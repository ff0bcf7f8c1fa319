"""Parameters that step together, with their optimiser state in one array.

On a small array NumPy spends longer on the call than on the arithmetic, and on a large one it
waits for memory. So small parameters are packed end to end, and large ones go in blocks.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter, is_
from typing import Any

import numpy as np

from ..engine.modes import QUIETLY
from ..engine.storage import Updating, aligned_copy, aligned_empty, computed
from ..engine.value import Value, wrap
from ..ops import Data, settle

BLOCK = 32768  # entries
Formula = Callable[..., Sequence[Data]]
State = dict[Value, dict[str, Any]]
_data_of = attrgetter("_data")


class Cohort:
    def __init__(self, params: list[Value], slots: dict[str, float], state: State) -> None:
        """Take over the state of `params`, which share a dtype and a step count."""
        self.params = sorted(params, key=lambda p: p.numel() <= BLOCK)
        self.large = sum(p.numel() > BLOCK for p in params)
        self.nodes: list[Any] = [p._node for p in self.params]
        self.step: int = state[params[0]].get("step", 0)
        self.slots = list(slots)
        self.spans, size = [], 0
        for p in self.params:
            self.spans.append(slice(size, size + p.numel()))
            size += -(-p.numel() // 16) * 16 if p.numel() > BLOCK else p.numel()
        self.kept = aligned_empty((len(slots), -(-size // 16) * 16), params[0].dtype)
        for p, span in zip(self.params, self.spans):
            state[p].pop("step", None)
            for row, (name, start) in zip(self.kept, slots.items()):
                row[span] = np.ravel(state[p].pop(name)._array() if name in state[p] else start)

        self.layout = repr(([p.shape for p in self.params], self.kept.shape, self.kept.dtype))
        self.tape: Any = None  # inside `jit`: the tape whose update has yet to run
        self.placeholders = [Updating(self, p.shape, p.dtype) for p in self.params]
        self.arrays: list[Any] = []  # those that `jit` writes the parameters to, then their bases

        self._small, spans = self.params[self.large :], self.spans[self.large :]
        first = spans[0].start if spans else size
        self._packing = [
            (slice(span.start - first, span.stop - first), p.shape)
            for p, span in zip(self._small, spans)
        ]
        self._packed_rows = [*self.kept[:, first:size]]
        self._packed: Any = None  # the small parameters as the last step left them,
        self._pieces: list[Data] = [None]  # and each of them as a piece of that

    def catch_up(self) -> None:
        if self.tape:
            self.tape.flush()

    def holds_its_arrays(self) -> bool:
        return bool(self.arrays) and all(map(is_, [p._data for p in self.params], self.arrays))

    def move_to_new_arrays(self, current: Sequence[Data]) -> None:
        """Copy the parameters' numbers to arrays that nobody else can see change."""
        arrays = [aligned_copy(np.asarray(data)) for data in current]
        self.arrays = [*arrays, *(array.base for array in arrays)]

    def give_back(self, state: State) -> None:
        self.catch_up()
        for p, span, like in zip(self.params, self.spans, self.placeholders):
            state[p]["step"] = self.step
            for name, row in zip(self.slots, self.kept):
                state[p][name] = wrap(settle(row[span].reshape(like.shape).copy()))

    def run(self, formula: Formula, numbers: Sequence[Any]) -> None:
        self.catch_up()
        QUIETLY.copy().run(self._run, formula, numbers)

    def _run(self, formula: Formula, numbers: Sequence[Any]) -> None:
        self.arrays, dtype = [], self.kept.dtype
        # NumPy would convert a Python float anew at each use.
        numbers = [n if n is None else np.asarray(float(n), dtype) for n in numbers]
        gradients = [g if type(g := n.grad) is np.ndarray else computed(g) for n in self.nodes]
        for p, gradient, span in zip(self.params[: self.large], gradients, self.spans):
            old, gradient, kept = p._array().ravel(), gradient.ravel(), self.kept[:, span]
            new = np.empty_like(old)
            for start in range(0, len(old), BLOCK):
                at = slice(start, start + BLOCK)
                new[at] = _stepped(formula, old[at], gradient[at], [*kept[:, at]], numbers)
            p._data = new.reshape(p.shape)
        if self._small:
            self._run_packed(gradients[self.large :], formula, numbers)

    def _run_packed(self, gradients: list[Data], formula: Formula, numbers: Sequence[Any]) -> None:
        if not all(map(is_, self._pieces, map(_data_of, self._small))):
            self._packed = np.concatenate([p._array() for p in self._small], axis=None)
        gradient = np.concatenate(gradients, axis=None)
        new = self._packed = _stepped(formula, self._packed, gradient, self._packed_rows, numbers)
        self._pieces = [
            new[span].reshape(shape) if shape else settle(new[span.start])
            for span, shape in self._packing
        ]
        for p, piece in zip(self._small, self._pieces):
            p._data = piece


def _stepped(formula: Formula, p: Data, g: Data, rows: list[Data], numbers: Sequence[Any]) -> Data:
    new, *new_rows = formula(p, g, rows.copy(), *numbers)
    for row, new_row in zip(rows, new_rows):
        if new_row is not row:
            row[:] = new_row
    return new
