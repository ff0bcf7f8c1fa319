"""What goes on around the training loop: progress, snapshots, checkpoints, and ending well."""

import sys
import threading
from collections import deque
from typing import Any

from tqdm import tqdm

from . import snapshots
from .autosave import Autosave
from .divergence import diagnose
from .history import History
from .interrupts import DeferredInterrupt
from .run import NotFinite, Run

_STEPS_PER_SNAPSHOT = 200


class _ProgressBar(tqdm):
    """Steps done, beside the last epoch's measures. It formats those only when it redraws."""

    _lock = threading.RLock()  # tqdm's own starts a helper process, and leaks if we are killed

    def __init__(self, run: Run, shown: bool) -> None:
        self.run = run
        super().__init__(
            total=run.epochs * len(run.batches),
            initial=run.steps,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
            disable=not shown,
            mininterval=0.1 if sys.stderr.isatty() else 2.0,  # a log keeps every redraw
        )

    @property
    def format_dict(self) -> dict[str, Any]:
        history = self.run.history
        return super().format_dict | {
            "prefix": f"epoch {history.epochs}/{self.run.epochs}",
            "postfix": ", ".join(f"{name} {column[-1]:.4g}" for name, column in history.items()),
        }


def _finished(run: Run) -> History:
    run.history.steps, run.history.compiled_steps = run.steps, run.jitted.compiled_calls
    return run.history


def _save(run: Run, autosave: Autosave | None) -> None:
    run.check_weights()
    if autosave:
        autosave.save()
    run.ranks.wait()  # until the file is whole, no rank may end the job or read it


def supervise(run: Run, progress: bool, autosave: Autosave | None) -> History:
    """Drive `run` to its end. However it ends, the model and the optimiser are whole."""
    try:
        start = run.snapshot()
    except NotFinite as error:
        raise ValueError(f"fit: the model has a weight of {error.number}: build it anew") from None
    recent = deque([start], maxlen=2)  # two, so that one is at least a step behind any failure
    if not (was_training := run.model.training):
        run.model.train()
    ends_in_eval = True
    with DeferredInterrupt() as interrupt, _ProgressBar(run, progress) as bar:
        try:
            for _ in run.advance():
                if not run.steps % _STEPS_PER_SNAPSHOT:
                    recent.append(run.snapshot())
                saves, stops = run.ranks.any(bool(autosave and autosave.due()), interrupt.pending)
                if saves or stops:
                    _save(run, autosave)
                if stops:
                    interrupt.deliver()
                if progress:
                    bar.update()
            _save(run, autosave)
        except NotFinite as failure:
            raise diagnose(run, failure, recent[0]) from None
        except KeyboardInterrupt as error:
            if interrupt.forced:
                run.restore(recent[-1])
            error.history = _finished(run)  # type: ignore[attr-defined]
            raise
        except Exception as error:
            # Bad input shows in the first epoch, which sees every row. A full disk is not that.
            if not run.history.epochs and not isinstance(error, OSError | MemoryError):
                run.restore(start)
                ends_in_eval = not was_training
                error.add_note(
                    f"fit met this in its first epoch, in batches of {run.batches.batch_size} "
                    "rows. The model and the optimiser are as they were before the call."
                )
            raise
        finally:
            if ends_in_eval:
                run.model.eval()
        if run.best_weights is not None:
            run.weights.load_state_dict(run.best_weights)
    # Unlike processors round differently, and a buffer of the user's may follow one rank's rows.
    snapshots.spread({"weights": run.weights}, run.ranks)
    return _finished(run)
