"""Skipping the Python of a shared step. Every rank runs all of it, so more ranks do not help."""

from collections import defaultdict
from typing import Any

from ...compiler.replay import Replaying
from ...engine.value import Value
from ...optim import Optimizer
from ..step import Step
from .ranks import Ranks
from .share import Share


class ReplayingShare(Replaying):
    """The body takes the whole batch, but its program reads only this rank's rows."""

    def __init__(self, step: Step, force: bool, optimizer: Optimizer, ranks: Ranks) -> None:
        super().__init__(step, force, optimizer)
        self._ranks = ranks
        # 25 rows of 50 weigh more than 25 of 51, so a share's shape does not name its replay.
        self._replays_by_rows: dict[int, Any] = defaultdict(dict)

    def __call__(self, *batch: Any) -> Any:
        self._batch, rows = batch, len(batch[-1])
        self._replays = self._replays_by_rows[rows]
        return super().__call__(*(Share(self._ranks, rows).of(batch) if self.trusted else batch))

    def _with_body(self, batch: tuple[Value, ...]) -> tuple[Value, Any]:
        return super()._with_body(self._batch)
