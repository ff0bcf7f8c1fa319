"""When to compile: only where the calls that follow will win back the time that it takes.

The rule counts ops and never reads a clock, so a seeded run always gives the same numbers.
"""

import math
from collections.abc import Callable
from typing import Any

from .. import compiler
from ..engine.modes import MODE, using
from ..engine.value import Value

# Rough costs in microseconds, for each op of a forward pass with its share of the backward pass.
_COMPILING_AN_OP = 60_000
_SAVED_PER_OP = 15
_SAVED_PER_ENTRY = 0.003
_FORWARD_SHARE = 0.3  # of those savings, where there is no backward pass


class CompiledIfItRepays:
    """`function`, eager or compiled for each batch size. `compile` may settle it beforehand."""

    def __init__(
        self,
        function: Callable[..., Any],
        batches: Any,
        epochs: int,
        compile: bool | None,
        trains: bool,
    ) -> None:
        self.function, self.batches, self.epochs, self.trains = function, batches, epochs, trains
        self.jitted = compiler.jit(function, force=bool(compile))
        self.compile = compile if compiler.available() else False
        # For each batch size seen so far, the time that one compiled call saves, as a share of
        # the time to compile. Checkpoints keep it, so a resumed run compiles the same steps.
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
            sizes.append(math.prod(result.shape))
            if outer:
                outer(op, inputs, result)

        outer = MODE.get().watcher
        with using(watcher=note):
            result = self.function(*batch)
        saved = _SAVED_PER_OP + _SAVED_PER_ENTRY * sum(sizes) / max(len(sizes), 1)
        self.gains[len(batch[-1])] = (
            saved * (1 if self.trains else _FORWARD_SHARE) / _COMPILING_AN_OP
        )
        return result

    def state_dict(self) -> dict[str, Any]:
        return {"gains": list(self.gains.items())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.gains, self.chosen = dict(state["gains"]), {}
