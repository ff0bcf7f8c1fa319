"""One training step."""

import math
from collections.abc import Callable
from typing import Any

from ..engine.modes import MODE
from ..engine.value import Value
from ..nn import Module
from ..optim import Optimizer
from .metrics import Loss


def training_step(
    model: Module, loss_of: Loss, optimizer: Optimizer, penalty: Callable[[], Value] | None
) -> Callable[..., Value]:
    """A function that trains on a batch of `(*inputs, targets)`, and returns the batch's loss."""

    def step(*batch: Any) -> Value:
        loss = loss_of(model(*batch[:-1]), batch[-1])
        if type(loss) is not Value or loss.shape:
            _check_loss(loss)
        # Eager mode can look first. Under `jit`, looking would cut the compiled step in two.
        if MODE.get().tape or math.isfinite(loss.item()):
            (loss + penalty() if penalty else loss).backward()
            optimizer.step()
            optimizer.zero_grad()  # now, so that a compiled step need not store the gradients
        return loss

    return step


def _check_loss(loss: Any) -> None:
    if not isinstance(loss, Value):
        raise TypeError(
            f"fit: loss(outputs, targets) must return a Value, but gave {type(loss).__name__}: "
            "pass a function such as F.mse_loss, or an instance such as nn.MSELoss()"
        )
    if loss.numel() != 1:
        raise ValueError(f"fit: the loss has shape {loss.shape}: reduce it with .mean()")
