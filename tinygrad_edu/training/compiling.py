"""When to compile: only where the calls that follow will win back the time that it takes.

The rule counts ops and never reads a clock, so a seeded run always gives the same numbers.
"""

import math
from collections.abc import Callable
from typing import Any

from .. import compiler
from ..compiler.function import Jitted
from ..engine.modes import MODE, using
from ..engine.value import Value
from ..ops import shape_of

# A gain is the time that one compiled call saves, as a share of the time to compile. `ops` and
# `entries`, read and written, are the forward pass's. The rates, in microseconds, are rounded from
# the benchmark workloads.
Gain = Callable[[int, int], float]


def training_gain(ops: int, entries: int) -> float:
    return (30 + 10 * ops + entries / 1000) / (200_000 + 12_000 * ops)


def forward_gain(ops: int, entries: int) -> float:
    return entries / 2000 / (200_000 + 12_000 * ops)


class CompiledIfItRepays:
    """A function, eager or `jitted` for each batch size. `compile` may settle it beforehand."""

    def __init__(
        self,
        jitted: Jitted,
        batches: Any,
        epochs: int,
        compile: bool | None,
        gain: Gain,
    ) -> None:
        self.jitted, self.function = jitted, jitted.__wrapped__  # type: ignore[attr-defined]
        self.batches, self.epochs, self.gain = batches, epochs, gain
        self.compile = compile if compiler.available() else False
        # By batch size. Checkpoints keep them, so a resumed run compiles the very same steps.
        self.gains: dict[int, float] = {}
        self.chosen: dict[int, Callable[..., Any]] = {}

    def for_rows(self, rows: int) -> Callable[..., Any]:
        if chosen := self.chosen.get(rows):
            return chosen
        if self.compile is None and rows not in self.gains:
            return self._counting
        calls = self.epochs * (len(self.batches) if rows == self.batches.batch_size else 1)
        repays = self.compile if self.compile is not None else calls * self.gains[rows] > 1
        self.chosen[rows] = self.jitted if repays else self.function
        return self.chosen[rows]

    def _counting(self, *batch: Any) -> Any:
        """An eager call that notes how much work it was."""
        sizes: list[int] = []

        def note(op: Any, inputs: Any, result: Value) -> None:
            sizes.append(sum(math.prod(shape_of(data)) for data in (*inputs, result)))
            if outer:
                outer(op, inputs, result)

        outer = MODE.get().watcher
        with using(watcher=note):
            result = self.function(*batch)
        self.gains[len(batch[-1])] = self.gain(len(sizes), sum(sizes))
        return result

    def state_dict(self) -> dict[str, Any]:
        return {"gains": list(self.gains.items())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.gains, self.chosen = dict(state["gains"]), {}
