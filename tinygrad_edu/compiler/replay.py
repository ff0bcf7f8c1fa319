"""Running a training step's program again without its Python body.

`jit` never does this, since it cannot know what the body depends on. A caller that can know,
as `fit` does of built-in layers, may switch it on.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from ..engine.modes import MODE
from ..engine.storage import ONE_HOLDER, most_references
from ..engine.value import Value, wrap
from ..ops import settle
from .function import Jitted
from .plans import Turn
from .tape import Tape


class Unrepeatable(Exception):
    """The call did more than take one batch in, update the weights and give one result."""


class Replay:
    """A finished call, ready to run on another batch of the same shapes."""

    def __init__(self, tape: Tape | None, batch: tuple[Value, ...], optimizer: Any) -> None:
        if not tape or len(tape.plans.used) != 1:
            raise Unrepeatable
        self.optimizer, self.cohorts = optimizer, optimizer._cohorts
        self.kept = [cohort.kept for _, cohort in self.cohorts]
        own = [*(p._data for _, cohort in self.cohorts for p in cohort.params), *self.kept]
        place = {id(array): i for i, array in enumerate(own)}
        outside = [array for array in tape.arrays if id(array) not in place]
        if (
            len(tape.arrays) != len(own) + len(batch)
            or len(outside) != len(batch)  # no random draws, masks, buffers or frozen weights
            or not all(map(_same_numbers, outside, batch))
        ):
            raise Unrepeatable
        self.plan = tape.entry.plans[tuple(tape.last_results)]
        self.outputs = [np.empty_like(output) for output in self.plan.outputs()]
        if len(self.outputs) != 1:
            raise Unrepeatable

        place |= {id(array): len(own) + i for i, array in enumerate(outside)}
        self.in_order = itemgetter(*[place[id(array)] for array in tape.arrays])
        self.dtypes = [array.dtype for array in outside]
        numbers = self._optimizer_numbers(0)
        self.kinds = list(map(type, numbers))  # None switches a term off, in another program
        self.constants = tape.numbers[: len(tape.numbers) - len(numbers) + numbers.count(None)]

    def _optimizer_numbers(self, ahead: int) -> list[Any]:
        numbers: list[Any] = []
        for group, cohort in self.cohorts:
            numbers += self.optimizer.numbers(group, cohort.step + ahead)
        return numbers

    def __call__(self, batch: list[Any]) -> Value | None:
        """The result; or None, with nothing done, if the optimiser has been touched."""
        numbers = self._optimizer_numbers(1)
        if self.optimizer._cohorts is not self.cohorts or list(map(type, numbers)) != self.kinds:
            return None
        weights: list[Any] = []
        for _, cohort in self.cohorts:
            if not cohort.holds_its_arrays() or most_references(cohort.arrays) > ONE_HOLDER + 1:
                # A snapshot holds them, or they were replaced.
                cohort.move_to_new_arrays([p._array() for p in cohort.params])
                for p, array in zip(cohort.params, cohort.arrays):
                    p._data = array
            weights += cohort.arrays[: len(cohort.params)]
        inputs = map(np.ascontiguousarray, batch, self.dtypes)
        arrays = (*self.in_order((*weights, *self.kept, *inputs)), *self.outputs)
        numbers = self.constants + [number for number in numbers if number is not None]
        with Turn.lock:
            self.plan.program.run(arrays, numbers, [])
        for _, cohort in self.cohorts:
            cohort.step += 1
        return wrap(settle(self.outputs[0]))


def _same_numbers(array: np.ndarray, given: Value) -> bool:
    """Whether the body did no more than reshape, cast or copy `given`."""
    source = given._array().astype(array.dtype, copy=False)
    return array is source or np.array_equal(array.ravel(), source.ravel())


class Replaying(Jitted):
    """`jit` for a step that takes a batch of Values, and ends with one step of `optimizer`.

    Setting `trusted` promises that the body's ops depend on the batch's shapes alone, and that no
    batch to come would fail the body's checks.
    """

    def __init__(self, step: Callable[..., Value], force: bool, optimizer: Any) -> None:
        tapes: list[Tape | None] = []

        def noting_tape(*batch: Value) -> Value:
            tapes.append(MODE.get().tape)
            return step(*batch)

        super().__init__(noting_tape, force)
        self.__wrapped__, self._tapes, self._optimizer = step, tapes, optimizer
        self._replays: dict[tuple[Any, ...], Replay] = {}  # by the batch's shapes
        self.trusted = self._unrepeatable = False

    def __call__(self, *batch: Any) -> Any:
        if not self.trusted or self._unrepeatable or MODE.get().watcher:
            return self._with_body(batch)[0]
        arrays = [x._data for x in batch]
        shapes = tuple([array.shape for array in arrays])
        if (replay := self._replays.get(shapes)) and (result := replay(arrays)) is not None:
            self.compiled_calls += 1
            return result
        self._plans.spare.clear()  # a `Repeat` would hold the weights, and forget the batch
        self._plans.streak = -1
        result, tape = self._with_body(batch)
        try:
            self._replays[shapes] = Replay(tape, batch, self._optimizer)
        except Unrepeatable:
            self._unrepeatable = True
        return result

    def _with_body(self, batch: tuple[Value, ...]) -> tuple[Value, Any]:
        try:
            return super().__call__(*batch), self._tapes[0]
        finally:
            self._tapes.clear()  # a tape holds the weights, which the next call would have to copy
