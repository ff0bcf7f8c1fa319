"""`fit`: its options, checked and turned into a run."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..atomic import FilePath
from ..engine.modes import MODE, enable_grad
from ..nn import Module
from ..nn import functional as F
from ..optim import SGD, Optimizer
from . import snapshots
from .autosave import Autosave
from .batches import Batches
from .description import describe
from .distributed import Alone, world
from .history import History
from .metrics import named_metrics
from .run import Run
from .sources import Default, arrange, for_measuring, rows_of, start_over
from .step import Loss
from .supervisor import supervise

_BATCH_SIZE = Default(32)


def fit(
    model: Module,
    X: Any,
    y: Any = None,
    loss: Loss = F.cross_entropy,
    optimizer: Optimizer | None = None,
    epochs: int = 10,
    batch_size: int | None = _BATCH_SIZE,
    validation: Any = None,
    l2: float = 0.0,
    distributed: bool = False,
    *,
    shuffle: bool = True,
    metrics: Any = (),
    patience: int | None = None,
    schedule: Any = None,
    schedule_every: str = "epoch",
    checkpoint: FilePath | None = None,
    checkpoint_every: int | None = None,
    compile: bool | None = None,
    progress: bool = True,
) -> History:
    """Train `model` to map the rows of `X` to those of `y`. It is left in eval mode.

    X: an array; or, with no `y`, a DataLoader of `(*inputs, targets)`, which sets the batches.
    loss: `loss(outputs, targets)`, a mean over the batch.
    optimizer: by default `SGD(model.parameters(), lr=0.1)`.
    batch_size: None takes all the rows at once.
    validation: `(X_val, y_val)`, a DataLoader, or the share of the rows to hold out.
    l2: adds `l2 / (2m) * sum(w**2)` for m training rows; never for a bias or a norm's scale.
    distributed: share each batch among the ranks of `mpiexec`, which all pass the same data.
    metrics: "accuracy", "mae", "mse", or functions of the outputs and the targets, as arrays.
    patience: stop after this many epochs with no better validation loss. The best weights are kept.
    schedule: a learning-rate schedule, stepped every "epoch" or "step".
    checkpoint: a file to save the run in, and to resume it from if the file exists.
    checkpoint_every: steps between saves. By default they come about once a second.
    compile: whether to run through `jit`. By default it does where that saves time.

    Ctrl-C stops after the current step. A loss that is not finite raises `TrainingDiverged`, and
    keeps the last good weights. Bad input leaves the model and the optimiser as they were.
    """
    ranks = world() if distributed else Alone()
    optimizer = _checked_optimizer(model, optimizer)
    _check_counts(epochs=epochs, batch_size=batch_size, patience=patience)
    _check_counts(checkpoint_every=checkpoint_every)
    metrics = named_metrics(metrics)
    if MODE.get().tape:
        raise RuntimeError("fit cannot run inside jit: it compiles its own steps")
    if not callable(loss) or isinstance(loss, type):
        raise TypeError(f"fit: loss is {loss!r}: pass F.mse_loss, say, or nn.MSELoss() with its ()")
    if not (isinstance(l2, Real) and 0 <= float(l2) < math.inf):
        raise ValueError(f"fit: l2 must be a number, 0 or more, but got {l2!r}")
    if patience and validation is None:
        raise ValueError("fit: patience watches the validation loss: pass validation=0.2, say")
    if checkpoint_every and checkpoint is None:
        raise ValueError("fit: checkpoint_every needs a file to write: pass checkpoint=path")
    if schedule_every not in ("epoch", "step"):
        raise ValueError(f"fit: schedule_every is 'epoch' or 'step', but got {schedule_every!r}")
    if schedule is not None and getattr(schedule, "optimizer", None) is not optimizer:
        raise ValueError("fit: pass a schedule together with the optimizer that it was built on")

    # Batch norm has no statistics for one row.
    fold_last = any("BatchNorm" in type(module).__name__ for module in model.modules())
    batches, validation = arrange(X, y, validation, batch_size, shuffle, fold_last)
    if isinstance(batches, Batches) and getattr(loss, "_function", loss) is F.cross_entropy:
        _check_classes(batches.y)
    sources = {"": batches if metrics else None, "val_": validation}
    run = Run(
        model=model,
        loss=loss,
        optimizer=optimizer,
        batches=batches,
        rows=rows_of(batches),
        measured={prefix: for_measuring(rows) for prefix, rows in sources.items() if rows},
        metrics=metrics,
        epochs=int(epochs),
        l2=float(l2),
        patience=patience,
        schedule=schedule,
        schedule_every=schedule_every,
        compile=compile,
        ranks=ranks,
    )
    try:
        with ranks.failing_together(), enable_grad():
            autosave = _start(run, checkpoint, checkpoint_every)
            return supervise(run, progress and not ranks.rank, autosave)
    finally:
        start_over(batches)


def _start(run: Run, path: FilePath | None, every: int | None) -> Autosave | None:
    """Resume from the checkpoint, which only rank 0 touches, and start every rank from there."""
    ranks = run.ranks
    if ranks.size > 1:
        ranks.check_same("fit", describe(run) | {"epochs": run.epochs, "compile": run.compile})
    autosave = None if path is None or ranks.rank else Autosave(run, path, every)
    snapshots.spread({"run": run}, ranks)
    return autosave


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


def _check_classes(y: np.ndarray) -> None:
    """The default loss would read quantities as probabilities, and quietly learn nonsense."""
    if y.dtype.kind == "f" and not (
        y.ndim > 1 and y.shape[1] > 1 and y.min() >= 0 and np.allclose(y.sum(1), 1, atol=0.02)
    ):
        raise ValueError(
            f"fit: cross_entropy needs integer labels or rows of probabilities, but y is {y.dtype} "
            f"of shape {y.shape}: use y.astype(int) for classes, or loss=F.mse_loss for quantities"
        )


def _check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        optional = count is None and name != "epochs"
        if not optional and (not isinstance(count, Integral) or type(count) is bool or count < 1):
            raise ValueError(f"fit: {name} must be a whole number, 1 or more, but got {count!r}")
