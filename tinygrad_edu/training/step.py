"""One training step, and the two ways of calling the model."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..engine.modes import MODE
from ..engine.value import Value
from ..nn import Module
from ..optim import Optimizer

Loss = Callable[[Any, Any], Value]
Step = Callable[..., Value]  # trains on a batch of `(*inputs, targets)`, and returns its loss
Penalty = Callable[[], Value] | None


def training_step(model: Module, loss_of: Loss, optimizer: Optimizer, penalty: Penalty) -> Step:
    def step(*batch: Any) -> Value:
        loss = checked_loss(loss_of(model(*batch[:-1]), batch[-1]))
        # Eager mode can look first. Under `jit`, looking would cut the compiled step in two.
        if MODE.get().tape or math.isfinite(loss.item()):
            (loss + penalty() if penalty else loss).backward()
            optimizer.step()
            optimizer.zero_grad()  # now, so that a compiled step need not store the gradients
        return loss

    return step


def shared_step(backward: Step, optimizer: Optimizer, penalty: Penalty) -> Step:
    """The same step, where `backward` has the ranks work out the loss and its gradients."""

    def step(*batch: Any) -> Value:
        loss = backward(*batch, penalty=penalty() if penalty else None)
        if MODE.get().tape or math.isfinite(loss.item()):
            optimizer.step()
        optimizer.zero_grad()
        return loss

    return step


def checked_loss(loss: Any) -> Value:
    if not isinstance(loss, Value):
        raise TypeError(
            f"loss(outputs, targets) must return a Value, but gave {type(loss).__name__}: "
            "pass a function such as F.mse_loss, or an instance such as nn.MSELoss()"
        )
    if loss.shape and loss.numel() != 1:
        raise ValueError(f"the loss has shape {loss.shape}: reduce it with .mean()")
    return loss


@contextmanager
def evaluating(model: Module) -> Iterator[None]:
    """Eval mode, and then each layer's own mode again: one may have been frozen on purpose."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for module, mode in modes:
            module.training = mode
