"""The optimisers, with PyTorch's formulas and defaults."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from ..ops import Data, sqrt
from .optimizer import Group, Optimizer

Numbers = tuple[float | None, ...]


def _decayed(g: Data, p: Data, weight_decay: Data) -> Data:
    return g if weight_decay is None else g + weight_decay * p


def _if_set(number: float) -> float | None:
    return number or None


class SGD(Optimizer):
    """p -= lr * g. With momentum, a running sum of the gradients takes the place of g."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        options = {"momentum": momentum, "dampening": dampening, "nesterov": nesterov}
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, **options})

    def check(self, group: Group) -> None:
        super().check(group)
        if group["nesterov"] and (not group["momentum"] or group["dampening"]):
            raise ValueError("SGD: nesterov=True needs a momentum above 0, and no dampening")

    def slots(self, group: Group) -> dict[str, float]:
        return {"momentum_buffer": 0.0} if group["momentum"] else {}

    def numbers(self, group: Group, step: int) -> Numbers:
        momentum = group["momentum"]
        weight = 1.0 if step == 1 else 1.0 - group["dampening"]
        look_ahead = momentum if group["nesterov"] else None
        return group["lr"], _if_set(group["weight_decay"]), momentum, weight, look_ahead

    @staticmethod
    def update(p: Data, g: Data, kept: list[Data], *numbers: Any) -> Sequence[Data]:
        lr, weight_decay, momentum, weight, look_ahead = numbers
        g = _decayed(g, p, weight_decay)
        if not kept:
            return (p - lr * g,)
        (velocity,) = kept
        velocity *= momentum
        velocity += weight * g
        direction = velocity if look_ahead is None else g + look_ahead * velocity
        return p - lr * direction, velocity


class Adagrad(Optimizer):
    """p -= lr * g / sqrt(the sum of every g**2 so far)."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
    ) -> None:
        options = {"lr_decay": lr_decay, "initial_accumulator_value": initial_accumulator_value}
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "eps": eps, **options})

    def slots(self, group: Group) -> dict[str, float]:
        return {"sum": group["initial_accumulator_value"]}

    def numbers(self, group: Group, step: int) -> Numbers:
        lr = group["lr"] / (1 + (step - 1) * group["lr_decay"])
        return lr, _if_set(group["weight_decay"]), group["eps"]

    @staticmethod
    def update(p: Data, g: Data, kept: list[Data], *numbers: Any) -> Sequence[Data]:
        lr, weight_decay, eps = numbers
        g = _decayed(g, p, weight_decay)
        (squares,) = kept
        squares += g * g
        return p - lr * g / (sqrt(squares) + eps), squares


class RMSprop(Optimizer):
    """p -= lr * g / sqrt(a running mean of g**2)."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
    ) -> None:
        options = {"alpha": alpha, "eps": eps, "momentum": momentum, "centered": centered}
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, **options})

    def slots(self, group: Group) -> dict[str, float]:
        used = {
            "square_avg": 1,
            "grad_avg": group["centered"],
            "momentum_buffer": group["momentum"],
        }
        return {name: 0.0 for name in used if used[name]}

    def numbers(self, group: Group, step: int) -> Numbers:
        lr, alpha, eps = group["lr"], group["alpha"], group["eps"]
        switches = map(_if_set, (group["weight_decay"], group["momentum"], group["centered"]))
        return lr, alpha, 1 - alpha, eps, *switches

    @staticmethod
    def update(p: Data, g: Data, kept: list[Data], *numbers: Any) -> Sequence[Data]:
        lr, alpha, one_minus_alpha, eps, weight_decay, momentum, centered = numbers
        g = _decayed(g, p, weight_decay)
        spread = kept[0] = alpha * kept[0] + one_minus_alpha * g * g
        if centered is not None:
            kept[1] = alpha * kept[1] + one_minus_alpha * g
            spread = spread - kept[1] * kept[1]
        direction = g / (sqrt(spread) + eps)
        if momentum is not None:
            direction = kept[-1] = momentum * kept[-1] + direction
        return p - lr * direction, *kept


class Adadelta(Optimizer):
    """RMSprop, with each step scaled by the root of a running mean of the earlier steps**2."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay})

    def check(self, group: Group) -> None:
        super().check(group)
        if group["rho"] > 1:
            raise ValueError(f"Adadelta: rho must lie in [0, 1], not {group['rho']}")

    def slots(self, group: Group) -> dict[str, float]:
        return {"square_avg": 0.0, "acc_delta": 0.0}

    def numbers(self, group: Group, step: int) -> Numbers:
        rho = group["rho"]
        return group["lr"], rho, 1 - rho, group["eps"], _if_set(group["weight_decay"])

    @staticmethod
    def update(p: Data, g: Data, kept: list[Data], *numbers: Any) -> Sequence[Data]:
        lr, rho, one_minus_rho, eps, weight_decay = numbers
        g = _decayed(g, p, weight_decay)
        squares, moves = kept
        squares = rho * squares + one_minus_rho * g * g
        delta = sqrt(moves + eps) / sqrt(squares + eps) * g
        return p - lr * delta, squares, rho * moves + one_minus_rho * delta * delta


class Adam(Optimizer):
    """p -= lr * m / sqrt(v), for running means m of g and v of g**2, less their start-up bias."""

    _decoupled = False

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(
            params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        )

    def check(self, group: Group) -> None:
        super().check(group)
        if len(betas := group["betas"]) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"{type(self).__name__}: betas must be two in [0, 1), not {betas}")

    def slots(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0.0, "exp_avg_sq": 0.0}

    def numbers(self, group: Group, step: int) -> Numbers:
        lr, decay, (beta1, beta2) = group["lr"], group["weight_decay"], group["betas"]
        # Both corrections are folded into the rate and eps, which saves two passes over the arrays.
        root = math.sqrt(1 - beta2**step)
        rate, eps = lr * root / (1 - beta1**step), group["eps"] * root
        numbers = rate, beta1, 1 - beta1, beta2, 1 - beta2, eps
        if not decay:
            return *numbers, None, None
        return (*numbers, None, 1 - lr * decay) if self._decoupled else (*numbers, decay, None)

    @staticmethod
    def update(p: Data, g: Data, kept: list[Data], *numbers: Any) -> Sequence[Data]:
        rate, beta1, one_minus_beta1, beta2, one_minus_beta2, eps, weight_decay, shrink = numbers
        g = _decayed(g, p, weight_decay)
        m, v = kept
        m *= beta1
        m += one_minus_beta1 * g
        v *= beta2
        v += g * g * one_minus_beta2
        return (p if shrink is None else p * shrink) - m / (sqrt(v) + eps) * rate, m, v


class AdamW(Adam):
    """Adam, with weight decay that shrinks the weights directly and not through the gradient."""

    _decoupled = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)
