"""What a run was started with, as plain data: to tell it from a checkpoint's, or another rank's."""

from typing import Any

from .metrics import name_of
from .run import Run
from .sources import fingerprint

_MOVING = ("last_epoch", "rates", "schedulers")  # in a schedule's state: not its settings


def _options(group: dict[str, Any]) -> dict[str, Any]:
    """A parameter group's options, before any schedule moved them."""
    return {**group, "params": len(group["params"]), "lr": group.get("initial_lr", group.get("lr"))}


def describe(run: Run) -> dict[str, Any]:
    schedule = run.schedule.state_dict() if run.schedule else {}
    validation = run.measured.get("val_")
    return {
        "model": [type(module).__name__ for module in run.model.modules()],
        "loss": name_of(run.loss),
        "optimizer": [type(run.optimizer).__name__, *map(_options, run.optimizer.param_groups)],
        "schedule": {k: v for k, v in schedule.items() if k not in _MOVING},
        "training set": fingerprint(run.batches),
        "validation set": validation and fingerprint(validation),
        "batch_size": run.batches.batch_size,
        "shuffle": run.batches.shuffle,
        "metrics": list(run.metrics),
        **{name: getattr(run, name) for name in ("l2", "patience", "schedule_every")},
    }
