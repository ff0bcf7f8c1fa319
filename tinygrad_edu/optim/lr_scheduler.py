"""Learning-rate schedules, with PyTorch's names and numbers.

Most scale the optimiser's current rate, so two schedules on one optimiser multiply.
"""

import copy
import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

from .optimizer import Optimizer

__all__ = [
    "ConstantLR", "CosineAnnealingLR", "ExponentialLR", "LRScheduler", "LambdaLR", "LinearLR",
    "MultiStepLR", "ReduceLROnPlateau", "SequentialLR", "StepLR",
]  # fmt: skip


class LRScheduler:
    """Sets an optimiser's rates. Call `step()` after each epoch, or after each optimiser step.

    A subclass defines `get_lr`, from `last_epoch` (the steps so far) and `base_lrs`.
    """

    _unsaved: tuple[str, ...] = ("optimizer",)

    def __init__(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(
                f"{type(self).__name__} takes an optimiser, not {type(optimizer).__name__}"
            )
        self.optimizer = optimizer
        for group in optimizer.param_groups:
            group.setdefault("initial_lr", group["lr"])
        self.base_lrs = [group["initial_lr"] for group in optimizer.param_groups]
        self._start()

    def _start(self) -> None:
        self.last_epoch = -1
        self.step()

    def get_lr(self) -> list[float]:
        """The rate of each parameter group at `last_epoch`."""
        raise NotImplementedError

    def step(self) -> None:
        """Move on by one epoch."""
        self.last_epoch += 1
        self._set(self.get_lr())

    def get_last_lr(self) -> list[float]:
        """The rate that each parameter group has now."""
        return [group["lr"] for group in self.optimizer.param_groups]

    def _set(self, rates: Sequence[float]) -> None:
        groups = self.optimizer.param_groups
        self._need(len(rates) == len(groups), "a new schedule after add_param_group")
        for group, rate in zip(groups, rates):
            group["lr"] = float(rate)

    def _scaled(self, factor: float) -> list[float]:
        return [rate * factor for rate in self.get_last_lr()]

    def _need(self, holds: bool, what: str) -> None:
        if not holds:
            raise ValueError(f"{type(self).__name__} needs {what}")

    def state_dict(self) -> dict[str, Any]:
        """A snapshot of the settings, the position and the current rates."""
        own = {name: item for name, item in vars(self).items() if name not in self._unsaved}
        return {**copy.deepcopy(own), "kind": type(self).__name__, "rates": self.get_last_lr()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a `state_dict`, rates included. If it does not fit, nothing changes."""
        self._check(state)
        self._restore(state)

    def _check(self, state: dict[str, Any]) -> None:
        kind, groups = state.get("kind"), len(self.optimizer.param_groups)
        self._need(kind == type(self).__name__, f"a state of its own kind, not of {kind}")
        missing = sorted(self.state_dict().keys() - state.keys())
        self._need(not missing, f"a state with {missing}")
        self._need(len(state["rates"]) == groups, f"a state for {groups} parameter groups")

    def _restore(self, state: dict[str, Any]) -> None:
        for name in state.keys() - {"kind", "rates", *self._unsaved}:
            setattr(self, name, copy.deepcopy(state[name]))
        self._set(state["rates"])


class StepLR(LRScheduler):
    """Multiply the rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        self._need(step_size >= 1 and gamma >= 0, "a step_size of 1 or more, and gamma >= 0")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return self._scaled(self.gamma if due else 1)


class MultiStepLR(LRScheduler):
    """Multiply the rate by `gamma` at each of the epochs in `milestones`."""

    def __init__(self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1) -> None:
        self._need(gamma >= 0, f"gamma >= 0, not {gamma}")
        self.milestones, self.gamma = list(milestones), gamma
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        return self._scaled(self.gamma ** self.milestones.count(self.last_epoch))


class ExponentialLR(StepLR):
    """Multiply the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, 1, gamma)


class CosineAnnealingLR(LRScheduler):
    """Lower the rate to `eta_min` along half a cosine of `T_max` epochs. Then it rises again."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        self._need(T_max >= 1 and eta_min >= 0, "a T_max of 1 or more, and eta_min >= 0")
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        if self.last_epoch == 0:
            return self.get_last_lr()
        before, now = (
            (1 + math.cos(math.pi * epoch / self.T_max)) / 2
            for epoch in (self.last_epoch - 1, self.last_epoch)
        )
        rates, low = self.get_last_lr(), self.eta_min
        if before == 0:  # at the bottom there is nothing left to scale
            return [rate + (base - low) * now for rate, base in zip(rates, self.base_lrs)]
        return [low + (rate - low) * now / before for rate in rates]


class _FactorLR(LRScheduler):
    """A schedule that is a factor on the rate, which is known for every epoch."""

    def _factor(self, epoch: int) -> float:
        raise NotImplementedError

    def get_lr(self) -> list[float]:
        before = self._factor(self.last_epoch - 1) if self.last_epoch else 1
        return self._scaled(self._factor(self.last_epoch) / before if before else 1)


class LinearLR(_FactorLR):
    """Warm-up: scale the rate by a factor that moves evenly over `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:
        self._need(0 < start_factor <= 1, f"a start_factor in (0, 1], not {start_factor}")
        self._need(0 <= end_factor <= 1, f"an end_factor in [0, 1], not {end_factor}")
        self._need(total_iters >= 1, f"total_iters of 1 or more, not {total_iters}")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer)

    def _factor(self, epoch: int) -> float:
        done = min(epoch / self.total_iters, 1)
        return self.start_factor * (1 - done) + self.end_factor * done


class ConstantLR(_FactorLR):
    """Scale the rate by `factor` for the first `total_iters` epochs."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5) -> None:
        self._need(0 < factor <= 1, f"a factor in (0, 1], not {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer)

    def _factor(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1


Factor = Callable[[int], float]


class LambdaLR(LRScheduler):
    """The first rate times `lr_lambda(epoch)`: one function, or one for each parameter group."""

    _unsaved = ("optimizer", "lr_lambdas")

    def __init__(self, optimizer: Optimizer, lr_lambda: Factor | Sequence[Factor]) -> None:
        groups = len(optimizer.param_groups)
        self.lr_lambdas = [lr_lambda] * groups if callable(lr_lambda) else list(lr_lambda)
        self._need(len(self.lr_lambdas) == groups, f"a function for each of {groups} groups")
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        return [base * f(self.last_epoch) for base, f in zip(self.base_lrs, self.lr_lambdas)]


class ReduceLROnPlateau(LRScheduler):
    """Multiply the rate by `factor` when a score has not improved for over `patience` epochs.

    A score improves if it beats the best by the share `threshold`, or by that amount in the
    `threshold_mode` "abs". After a cut, `cooldown` epochs do not count.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        eps: float = 1e-8,
    ) -> None:
        self._need(mode in ("min", "max"), f"the mode 'min' or 'max', not {mode!r}")
        self._need(threshold_mode in ("rel", "abs"), "the threshold_mode 'rel' or 'abs'")
        self._need(0 <= factor < 1, f"a factor in [0, 1), not {factor}")
        self.mode, self.factor, self.patience, self.cooldown = mode, factor, patience, cooldown
        self.threshold, self.threshold_mode = threshold, threshold_mode
        self.min_lr, self.eps = float(min_lr), eps
        super().__init__(optimizer)

    def _start(self) -> None:
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0
        self.best = math.inf if self.mode == "min" else -math.inf

    def _improves(self, score: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        return score < bar if self.mode == "min" else score > bar

    def get_lr(self) -> list[float]:
        cuts = [(old, max(old * self.factor, self.min_lr)) for old in self.get_last_lr()]
        return [new if old - new > self.eps else old for old, new in cuts]

    def step(self, metrics: Any = None) -> None:
        """Take one epoch's score, such as its validation loss."""
        self._need(metrics is not None, "a score: call step(validation_loss) in your own loop")
        self.last_epoch += 1
        self.num_bad_epochs += 1
        if self._improves(score := float(metrics)):
            self.best, self.num_bad_epochs = score, 0
        if self.cooldown_counter:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self._set(self.get_lr())
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0


class SequentialLR(LRScheduler):
    """One schedule after another. At each milestone the next one starts, from the first rate."""

    _unsaved = ("optimizer", "schedulers")

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Iterable[int]
    ) -> None:
        self.schedulers, self.milestones = list(schedulers), list(milestones)
        self._need(len(self.milestones) == len(schedulers) - 1, "a milestone between each two")
        self._need(all(a <= b for a, b in pairwise([0, *self.milestones])), "rising milestones")
        self._need(all(s.optimizer is optimizer for s in schedulers), "schedules of its optimiser")
        super().__init__(optimizer)

    def step(self) -> None:
        self.last_epoch += 1
        current = self.schedulers[bisect_right(self.milestones, self.last_epoch)]
        if self.last_epoch in (0, *self.milestones):
            self._set(self.base_lrs)
            current._start()
        else:
            current.step()

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "schedulers": [s.state_dict() for s in self.schedulers]}

    def _check(self, state: dict[str, Any]) -> None:
        super()._check(state)
        count = len(self.schedulers)
        self._need(len(state["schedulers"]) == count, f"a state of {count} schedules")
        for scheduler, part in zip(self.schedulers, state["schedulers"]):
            scheduler._check(part)

    def _restore(self, state: dict[str, Any]) -> None:
        for scheduler, part in zip(self.schedulers, state["schedulers"]):
            scheduler._restore(part)
        super()._restore(state)
