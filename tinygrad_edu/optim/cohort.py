"""Parameters that step together, with their optimiser state in one array.

On a small array NumPy spends longer on the call than on the arithmetic, and on a large one it
waits for memory. So small parameters are packed end to end, and large ones go in blocks.
"""

from collections.abc import Callable, Sequence
from operator import is_
from typing import Any

import numpy as np

from ..engine.storage import Updating, aligned_copy, aligned_empty, computed
from ..engine.value import Value, wrap
from ..ops import Data, settle

BLOCK = 16384  # entries
Formula = Callable[..., Sequence[Data]]
State = dict[Value, dict[str, Any]]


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
        self._packed: Any = None  # the small parameters as the last step left them,
        self._pieces: list[Data] = []  # and each of them as a piece of that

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

    @np.errstate(all="ignore")
    def run(self, formula: Formula, numbers: Sequence[Any]) -> None:
        self.catch_up()
        self.arrays = []
        numbers = [number if number is None else float(number) for number in numbers]
        gradients = [computed(node.grad) for node in self.nodes]
        for p, gradient, span in zip(self.params[: self.large], gradients, self.spans):
            old, gradient, kept = p._array().ravel(), gradient.ravel(), self.kept[:, span]
            new = np.empty_like(old)
            for start in range(0, len(old), BLOCK):
                at = slice(start, start + BLOCK)
                new[at] = _stepped(formula, old[at], gradient[at], kept[:, at], numbers)
            p._data = new.reshape(p.shape)
        if small := self.params[self.large :]:
            self._run_packed(small, gradients[self.large :], formula, numbers)

    def _run_packed(
        self, params: list[Value], gradients: list[Data], formula: Formula, numbers: Sequence[Any]
    ) -> None:
        if not (self._pieces and all(map(is_, self._pieces, [p._data for p in params]))):
            self._packed = np.concatenate([p._array() for p in params], axis=None)
        start = self.spans[self.large].start
        kept = self.kept[:, start : self.spans[-1].stop]
        gradient = np.concatenate(gradients, axis=None)
        new = self._packed = _stepped(formula, self._packed, gradient, kept, numbers)
        self._pieces.clear()
        for p, span, like in zip(params, self.spans[self.large :], self.placeholders[self.large :]):
            piece = new[span.start - start : span.stop - start].reshape(like.shape)
            p._data = piece if like.shape else settle(piece)
            self._pieces.append(p._data)


def _stepped(formula: Formula, p: Data, g: Data, kept: np.ndarray, numbers: Sequence[Any]) -> Data:
    rows = [kept[i] for i in range(len(kept))]
    new, *new_rows = formula(p, g, rows.copy(), *numbers)
    for row, new_row in zip(rows, new_rows):
        if new_row is not row:
            row[:] = new_row
    return new
