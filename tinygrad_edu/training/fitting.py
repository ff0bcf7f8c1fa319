"""`fit`: its options, checked and turned into a run."""

import math
from numbers import Integral, Real
from typing import Any

from ..engine.modes import MODE, enable_grad
from ..nn import Module
from ..nn import functional as F
from ..optim import SGD, Optimizer
from .batches import Batches, checked_pair, held_out
from .history import History
from .metrics import Loss, named_metrics
from .penalty import penalised
from .run import Run
from .supervisor import supervise

_EVALUATION_BATCHES = 8  # measuring keeps no graph, so this many batches fit in memory at once


def fit(
    model: Module,
    X: Any,
    y: Any = None,
    loss: Loss = F.cross_entropy,
    optimizer: Optimizer | None = None,
    epochs: int = 10,
    batch_size: int | None = 32,
    validation: Any = None,
    l2: float = 0.0,
    distributed: bool = False,
    *,
    shuffle: bool = True,
    metrics: Any = (),
    patience: int | None = None,
    schedule: Any = None,
    schedule_every: str = "epoch",
    compile: bool | None = None,
    progress: bool = True,
) -> History:
    """Train `model` to map the rows of `X` to those of `y`. It is left in eval mode.

    loss: `loss(outputs, targets)`, a mean over the batch.
    optimizer: by default `SGD(model.parameters(), lr=0.1)`.
    batch_size: None takes all the rows at once.
    validation: `(X_val, y_val)`, or the share of the rows to hold out.
    l2: adds `l2 / (2m) * sum(w**2)` for m training rows; never for a bias or a norm's scale.
    metrics: "accuracy", "mae", "mse", or functions of the outputs and the targets, as arrays.
    patience: stop after this many epochs with no better validation loss. The best weights are kept.
    schedule: a learning-rate schedule, stepped every "epoch" or "step".
    compile: whether to run through `jit`. By default it does where that saves time.

    Ctrl-C stops after the current step. A loss that is not finite raises `TrainingDiverged`, and
    keeps the last good weights. Bad input leaves the model and the optimiser as they were.
    """
    optimizer = _checked_optimizer(model, optimizer)
    _check_counts(epochs=epochs, batch_size=batch_size, patience=patience)
    metrics = named_metrics(metrics)
    if distributed:
        raise ValueError("fit: distributed=True is not supported: training runs in one process")
    if MODE.get().tape:
        raise RuntimeError("fit cannot run inside jit: it compiles its own steps")
    if not callable(loss) or isinstance(loss, type):
        raise TypeError(f"fit: loss is {loss!r}: pass F.mse_loss, say, or nn.MSELoss() with its ()")
    if not (isinstance(l2, Real) and 0 <= float(l2) < math.inf):
        raise ValueError(f"fit: l2 must be a number, 0 or more, but got {l2!r}")
    if l2 and not penalised(model):
        raise ValueError("fit: l2 found no weights to shrink: name them `weight` or `w`")
    if patience and validation is None:
        raise ValueError("fit: patience watches the validation loss: pass validation=0.2, say")
    if schedule_every not in ("epoch", "step"):
        raise ValueError(f"fit: schedule_every is 'epoch' or 'step', but got {schedule_every!r}")
    if schedule is not None and getattr(schedule, "optimizer", None) is not optimizer:
        raise ValueError("fit: pass a schedule together with the optimizer that it was built on")

    train = checked_pair(X, y)
    if isinstance(validation, Real):
        train, validation = held_out(*train, float(validation), shuffle)
    elif isinstance(validation, tuple | list) and len(validation) == 2:
        validation = checked_pair(validation[0], validation[1], "validation ")
    elif validation is not None:
        raise TypeError("fit: validation is a pair (X_val, y_val), or a share such as 0.2")
    size = int(batch_size or len(train[0]))
    # Batch norm has no statistics for one row.
    fold_last = any("BatchNorm" in type(module).__name__ for module in model.modules())
    batches = Batches(train, size, shuffle, fold_last)
    pairs = {"": train if metrics else None, "val_": validation}
    measured = {
        prefix: Batches(pair, _EVALUATION_BATCHES * size, False)
        for prefix, pair in pairs.items()
        if pair
    }
    run = Run(
        model=model,
        loss=loss,
        optimizer=optimizer,
        batches=batches,
        rows=batches.rows,
        measured=measured,
        metrics=metrics,
        epochs=int(epochs),
        l2=float(l2),
        patience=patience,
        schedule=schedule,
        schedule_every=schedule_every,
        compile=compile,
    )
    if not model.training:
        model.train()
    try:
        with enable_grad():
            return supervise(run, progress)
    finally:
        model.eval()


def _checked_optimizer(model: Any, optimizer: Any) -> Optimizer:
    if not isinstance(model, Module):
        raise TypeError(f"fit: the model must be an nn.Module, but got {model!r:.60}")
    if not (trainable := {p for p in model.parameters() if p.requires_grad}):
        raise ValueError("fit: the model has nothing to train: its weights must be nn.Parameters")
    if optimizer is None:
        return SGD(model.parameters(), lr=0.1)
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"fit: optimizer is {optimizer!r:.60}: pass optim.Adam(model.parameters())")
    if trainable.isdisjoint(optimizer._parameters()):
        raise ValueError(
            "fit: the optimizer holds none of this model's trainable parameters: "
            "build it from model.parameters(), after the model"
        )
    return optimizer


def _check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        optional = count is None and name != "epochs"
        if not optional and (not isinstance(count, Integral) or type(count) is bool or count < 1):
            raise ValueError(f"fit: {name} must be a whole number, 1 or more, but got {count!r}")
