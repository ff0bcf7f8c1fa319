"""`fit(..., checkpoint=path)`: whether the file is of this very run, and when to write it."""

import sys
import time
from typing import Any

from ..atomic import FilePath
from .checkpoints import Checkpoint
from .description import describe
from .run import Run

_LEAST_PAUSE = 1.0  # seconds between saves
_PAUSE_PER_SAVE = 20  # as a multiple of the time that a save takes, which so stays under 5%


class _Setup:
    """What a run was started with. Resuming another run's file would quietly ignore a change."""

    def __init__(self, run: Run) -> None:
        self.setup = describe(run)

    def state_dict(self) -> dict[str, Any]:
        return self.setup

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        if changed := [name for name, own in self.setup.items() if saved[name] != own]:
            raise ValueError(f"its run differs from this one in {' and '.join(changed)}")


class Autosave:
    """Resumes `run` from `path`, if it exists. Saves `every` so many steps, or by the clock."""

    def __init__(self, run: Run, path: FilePath, every: int | None) -> None:
        self.run, self.every = run, every
        self.checkpoint = Checkpoint(path, setup=_Setup(run), run=run)
        self.checkpoint.resume()
        if run.steps:
            print(f"fit: resuming from {path}, after {run.steps:,} steps", file=sys.stderr)
        self.next_time = time.monotonic() + _LEAST_PAUSE

    def due(self) -> bool:
        return self.run.steps % self.every == 0 if self.every else time.monotonic() > self.next_time

    def save(self) -> None:
        start = time.monotonic()
        self.checkpoint.save()
        now = time.monotonic()
        self.next_time = now + max(_LEAST_PAUSE, _PAUSE_PER_SAVE * (now - start))
