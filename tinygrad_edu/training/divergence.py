"""When the loss stops being finite: go back, replay the steps, and find the op where it began."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..engine.graph import Node, nodes_behind, pull_back
from ..engine.modes import using
from ..engine.value import Value
from ..ops import Data, Primitive
from .distributed.ranks import SUM
from .history import History
from .run import NotFinite, Run
from .snapshots import Snapshot


class TrainingDiverged(FloatingPointError):
    """`fit` met NaN or infinity, and put the last good weights back. `op` is where it began."""

    history: History
    step: int
    op: str | None


def _finite(data: Data) -> bool:
    return not isinstance(data, float | np.floating | np.ndarray) or bool(np.isfinite(data).all())


class _Origins:
    """Watches a step, and knows for each result that is not finite which op started it.

    Infinities that go nowhere, as in an attention mask or a branch not taken, get no blame.
    """

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.of: dict[int, tuple[str, Data]] = {}  # by id; holding the data keeps the id its own
        self.latest: str | None = None

    def __call__(self, op: Primitive, inputs: Sequence[Any], result: Value) -> None:
        self.note(op, inputs, result._array())
        if result._node:
            self.nodes.append(result._node)

    def note(self, op: Any, inputs: Sequence[Any], output: Data) -> None:
        if not _finite(output):
            self.latest = next((self.of[id(x)][0] for x in inputs if id(x) in self.of), op.name)
            self.of[id(output)] = (self.latest, output)

    @np.errstate(all="ignore")
    def in_backward(self) -> str | None:
        """The first op whose backward rule gave a gradient that is not finite."""
        for node in reversed(self.nodes):
            if node.grad is None or str(node.op) == SUM:  # only all the ranks together can run that
                continue
            if not all(_finite(g) for _, g in pull_back(node, node.grad)):
                return str(node.op)
        return None


def _replay(run: Run, start: Snapshot, steps: int) -> tuple[deque[Snapshot], NotFinite | None]:
    """Take the steps again. Gives the last two sound states, and the failure if it recurs."""
    run.restore(start)
    sound = deque([start], maxlen=2)
    try:
        for _ in run.advance():
            if run.steps > steps:
                break
            sound.append(run.snapshot())
    except NotFinite as failure:
        return sound, failure
    return sound, None


def _watch_step(run: Run, state: Snapshot) -> _Origins:
    run.restore(state)
    origins = _Origins()
    with using(watcher=origins), suppress(NotFinite):  # a watcher keeps a compiled step eager
        next(run.advance(), None)
    return origins


def _on_any_rank(run: Run, op: str | None) -> str | None:
    """The op that was found where the bad row was. Other ranks saw it arrive in a sum, at most."""
    return next((found for found in run.ranks.from_each(op) if found not in (None, SUM)), None)


def diagnose(run: Run, failure: NotFinite, start: Snapshot) -> TrainingDiverged:
    """Rewind `run` to its last good weights. `start` is a sound state from before the failure."""
    history, at_failure = run.history, None
    with suppress(NotFinite):
        at_failure = run.snapshot()
    sound, again = _replay(run, start, failure.step - (failure.what == "loss"))

    if again and again.what == "weight":  # the loss was finite, but the update was not
        failure, keep = again, sound[-1]
        op = _on_any_rank(run, _watch_step(run, keep).in_backward())
        cause = f"the first op to give such a gradient was {op}" if op else "the update overflowed"
    else:
        if again and again.step == failure.step:
            # The weights that met this loss are suspect. The ones before them gave a finite loss.
            keep, origins = sound[0], _watch_step(run, sound[-1])
        else:  # the model or the loss has state of its own, so the replay went another way
            keep, origins = at_failure or sound[-1], _Origins()
            if failure.loss is not None and failure.loss._node:
                with suppress(RuntimeError):  # a compiled step leaves no graph
                    for node in nodes_behind(failure.loss._node):
                        origins.note(node.op, node.inputs, node.output)
        op = _on_any_rank(run, origins.latest)
        cause = f"the first op to go non-finite was {op}" if op else "a replay did not repeat it"

    run.restore(keep)
    advice = "Lower the learning rate or scale the inputs, or check what that op is given"
    if not all(_finite(x._array() if isinstance(x, Value) else x) for x in failure.batch):
        advice = "But the batch itself has NaN or infinity: drop those rows, or fill them in"
    error = TrainingDiverged(
        f"fit: {'a' if failure.what == 'weight' else 'the'} {failure.what} became {failure.number} "
        f"at step {failure.step} (epoch {(failure.step - 1) // len(run.batches) + 1}); {cause}. "
        f"The model keeps its last good weights, from after {run.steps} steps. {advice}"
    )
    history.steps = failure.step
    error.history, error.step, error.op = history, failure.step, op
    return error
