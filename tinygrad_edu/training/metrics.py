"""Measuring a model between epochs: its loss and metrics over a whole set of rows."""

from collections.abc import Callable, Mapping
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from ..compiler import jit
from ..engine.modes import no_grad
from ..engine.value import Value, wrap
from ..functions.arguments import as_value
from ..nn import Module
from ..nn import functional as F
from .compiling import CompiledIfItRepays, forward_gain
from .distributed import Alone
from .step import Loss

Metrics = dict[str, Callable[[np.ndarray, np.ndarray], float] | str]


def _correct(outputs: np.ndarray, targets: np.ndarray, loss: Loss) -> np.ndarray:
    if outputs.size != targets.size:  # a score for each class, against labels
        axis = 1 if outputs.shape[2:] == targets.shape[1:] else -1
        labels = targets.reshape((predicted := outputs.argmax(axis)).shape)
        return (predicted == labels)[labels != getattr(loss, "ignore_index", -100)]
    if outputs.ndim > 1 and outputs.shape[1] > 1 and np.allclose(targets.sum(1), 1):  # one-hot
        return outputs.argmax(1) == targets.argmax(1)
    if not np.isin(targets, (-1, 0, 1)).all():
        raise ValueError("fit: accuracy needs classes as targets: for quantities, use 'mae'")
    # Yes or no. An output of 1 is a sure yes as a probability, but still has a loss as a logit.
    sure = loss(wrap(np.ones_like(outputs)), wrap(np.ones_like(targets))).item() < 1e-3
    threshold = 0.5 if sure and targets.min() >= 0 else 0.0
    return (outputs.ravel() > threshold) == (targets.ravel() > 0)


# Each gives one score per entry, so a mean over many batches needs no outputs kept.
_NAMED: dict[str, Callable[[np.ndarray, np.ndarray, Loss], np.ndarray]] = {
    "accuracy": _correct,
    "mae": lambda outputs, targets, _: F.l1_loss(outputs, targets, reduction="none").numpy(),
    "mse": lambda outputs, targets, _: F.mse_loss(outputs, targets, reduction="none").numpy(),
}


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


def named_metrics(metrics: Any) -> Metrics:
    """The `metrics` argument, as a dict by the names that the history will use."""
    if not isinstance(metrics, Mapping):
        listed = [metrics] if isinstance(metrics, str) or callable(metrics) else list(metrics or ())
        metrics = {each if isinstance(each, str) else name_of(each): each for each in listed}
        if len(metrics) < len(listed):
            raise ValueError("fit: two metrics have one name: pass a dict, {name: metric}")
    for name, metric in metrics.items():
        if not callable(metric) and metric not in _NAMED:
            raise ValueError(
                f"fit: there is no metric {metric!r}: use one of {list(_NAMED)}, or a function "
                "of the outputs and the targets"
            )
        if name in ("loss", "lr", "penalty") or name.startswith("val_"):
            raise ValueError(f"fit: the history itself uses the name {name!r}: rename the metric")
    return dict(metrics)


class Evaluation:
    """Call it for the mean loss and the metrics over `batches`, with the model in eval mode."""

    def __init__(
        self,
        model: Module,
        loss: Loss,
        metrics: Metrics,
        batches: Any,
        epochs: int,
        compile: bool | None,
        ranks: Alone,
    ) -> None:
        @no_grad
        def forward(*batch: Any) -> tuple[Value, Any]:
            outputs = model(*batch[:-1])
            return loss(outputs, batch[-1]), outputs

        self.loss, self.batches, self.ranks = loss, batches, ranks
        jitted = jit(forward, force=bool(compile))
        self.forward = CompiledIfItRepays(jitted, batches, epochs, compile, forward_gain)
        self.named = {name: _NAMED[m] for name, m in metrics.items() if isinstance(m, str)}
        self.functions = {name: m for name, m in metrics.items() if callable(m)}

    def __call__(self) -> dict[str, float]:
        # The ranks take whole batches in turn, so each has the loss that one process would find.
        own = islice(self.batches, self.ranks.rank, None, self.ranks.size)
        by_rank = self.ranks.from_each(list(map(self._measure, own)))
        sums, arrays = zip(*filter(None, chain(*zip_longest(*by_rank))))
        measures = {
            name: float(total / max(count, 1))
            for name, (total, count) in zip(("loss", *self.named), np.sum(sums, axis=0))
        }
        # A function sees all the rows at once: an F1 score is not the mean of each batch's.
        for name, metric in self.functions.items():
            measures[name] = float(metric(*map(np.concatenate, zip(*arrays))))
        return measures

    def _measure(self, batch: Any) -> tuple[list[tuple[float, int]], Any]:
        """A sum and its count for the loss and each named metric, and what the functions need."""
        rows = len(batch[-1])
        loss, outputs = self.forward.for_rows(rows)(*batch)
        sums = [(loss.item() * rows, rows)]
        if not (self.named or self.functions):
            return sums, None
        arrays = outputs._operand(), as_value(batch[-1])._operand()
        for score in self.named.values():
            scores = score(*arrays, self.loss)
            sums.append((float(scores.sum(dtype=np.float64)), scores.size))
        return sums, arrays if self.functions else None
