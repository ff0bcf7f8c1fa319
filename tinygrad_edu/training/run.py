"""The training loop itself. It can be stopped after any step, and taken up from its state."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..compiler.replay import Replaying
from ..engine.modes import no_grad
from ..engine.random import generator, same_draws
from ..engine.value import Value
from ..nn import Module
from ..optim import Optimizer
from . import snapshots
from .built_in import is_built_in
from .compiling import CompiledIfItRepays, training_gain
from .distributed import Alone, DataParallel, Ranks, ReplayingShare
from .history import History
from .metrics import Evaluation, Metrics
from .penalty import l2_penalty
from .step import Loss, evaluating, shared_step, training_step
from .weights import Weights


@dataclass(eq=False)
class NotFinite(Exception):
    what: str  # "loss", "validation loss" or "weight"
    number: float  # NaN, or an infinity
    step: int
    loss: Value | None = None
    batch: Sequence[Any] = ()


def _agreed_gain(ranks: Alone, ops: int, entries: int) -> float:
    return ranks.from_first(training_gain(ops, entries))  # so that all compile, or none


@dataclass
class Run:
    model: Module
    loss: Loss
    optimizer: Optimizer
    batches: Any  # Batches, or a DataLoader
    rows: int
    measured: dict[str, Any]  # the batches to measure after each epoch, by prefix in the history
    metrics: Metrics
    epochs: int
    l2: float
    patience: int | None
    schedule: Any
    schedule_every: str
    compile: bool | None
    ranks: Alone

    def __post_init__(self) -> None:
        self.weights = Weights(self.model, self.optimizer)
        self.penalty = l2_penalty(self.model, self.l2, self.rows) if self.l2 else None
        built_in = is_built_in(self.model, self.loss, self.optimizer, self.batches)
        self.built_in = all(self.ranks.from_each(built_in))  # one rank may have a hook of its own
        self.jitted = self._jitted_step()
        gain = partial(_agreed_gain, self.ranks)
        self.step = CompiledIfItRepays(self.jitted, self.batches, self.epochs, self.compile, gain)
        self.evaluations = {
            prefix: Evaluation(
                self.model, self.loss, self.metrics, rows, self.epochs, self.compile, self.ranks
            )
            for prefix, rows in self.measured.items()
        }
        self.parts = {
            "weights": self.weights,
            "optimizer": self.optimizer,
            **({"schedule": self.schedule} if self.schedule else {}),
            "batches": self.batches,
            "step": self.step,
            **{f"{prefix}forward": each.forward for prefix, each in self.evaluations.items()},
        }
        self.history = History()
        self.steps = 0
        self.loss_sum, self.rows_seen, self.first_rate = 0.0, 0, 0.0  # of the epoch under way
        self.best_weights: Any = None

    def _jitted_step(self) -> Replaying:
        if not isinstance(self.ranks, Ranks):
            step = training_step(self.model, self.loss, self.optimizer, self.penalty)
            return Replaying(step, bool(self.compile), self.optimizer)
        parallel = DataParallel(self.model, self.loss, self.optimizer)
        parallel._in_lockstep = self.built_in
        step = shared_step(parallel.backward, self.optimizer, self.penalty)
        return ReplayingShare(step, bool(self.compile), self.optimizer, self.ranks)

    def advance(self) -> Iterator[None]:
        """Train to the end, pausing after each step."""
        step_for = self.step.for_rows
        schedule = self.schedule if self.schedule_every == "step" else None
        self.optimizer.zero_grad()
        while self.history.epochs < self.epochs and not self.history.stopped_early:
            self.jitted.trusted = self.built_in and self.history.epochs > 0  # every row is checked
            if self.built_in and self.ranks.size > 1:  # the steps will not compare their batches
                self.ranks.check_same("fit", {"random state": generator().bit_generator.state})
            if self.schedule and not self.rows_seen:
                self.first_rate = float(self.optimizer.param_groups[0]["lr"])
            for batch in self.batches:
                rows = len(batch[-1])
                loss = step_for(rows)(*batch)
                if not math.isfinite(number := loss.item()):
                    raise NotFinite("loss", number, self.steps + 1, loss, batch)
                del loss  # and with it the graph, before the next one is built
                self.steps += 1
                self.loss_sum += number * rows
                self.rows_seen += rows
                if schedule:
                    schedule.step()
                yield
            self._finish_epoch()

    def _finish_epoch(self) -> None:
        measures = {"loss": self.loss_sum / self.rows_seen}
        if self.penalty:
            with no_grad():
                measures["penalty"] = self.penalty().item()
        if self.evaluations:
            with evaluating(self.model), same_draws():  # measuring never changes the training
                for prefix, evaluate in self.evaluations.items():
                    measures |= {k: v for n, v in evaluate().items() if (k := prefix + n) != "loss"}
        if not math.isfinite(validation_loss := measures.get("val_loss", 0.0)):
            raise NotFinite("validation loss", validation_loss, self.steps)
        if self.schedule:
            measures["lr"] = self.first_rate
            if self.schedule_every == "epoch":
                self.schedule.step()
        self.history.add(measures)
        self.loss_sum, self.rows_seen = 0.0, 0
        if self.patience:
            self._note_best(validation_loss, self.patience)

    def _note_best(self, validation_loss: float, patience: int) -> None:
        history, best = self.history, self.history.best_epoch
        if best is None or validation_loss < history["val_loss"][best - 1]:
            history.best_epoch, self.best_weights = history.epochs, self.weights.state_dict()
        elif history.epochs - best >= patience:
            history.stopped_early = True

    def check_weights(self) -> None:
        if (number := self.weights.first_not_finite()) is not None:
            raise NotFinite("weight", number, self.steps)

    def snapshot(self) -> snapshots.Snapshot:
        """A state to go back to. It raises NotFinite rather than keep broken weights."""
        self.check_weights()
        return snapshots.take({"run": self})

    def restore(self, snapshot: snapshots.Snapshot) -> None:
        snapshots.restore({"run": self}, snapshot)
        self.optimizer.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        history = self.history
        return {
            **{name: part.state_dict() for name, part in self.parts.items()},
            "counts": (history.epochs, self.steps, self.loss_sum, self.rows_seen, self.first_rate),
            "history": dict(history),  # its lists only grow, so they are shared now and cut later
            "stopping": (history.best_epoch, history.stopped_early, self.best_weights),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        epochs, self.steps, self.loss_sum, self.rows_seen, self.first_rate = state["counts"]
        if self.steps > self.epochs * len(self.batches):
            raise ValueError(f"its run has gone past epochs={self.epochs} already")
        for name, part in self.parts.items():
            part.load_state_dict(state[name])
        self.history = history = History({k: v[:epochs] for k, v in state["history"].items()})
        history.best_epoch, history.stopped_early, self.best_weights = state["stopping"]
