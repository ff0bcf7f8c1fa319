"""What is known of a step because it runs only the library's own code."""

from typing import Any

import numpy as np

from .. import nn, optim
from ..engine.value import wrap
from ..functions.arguments import as_value
from ..nn import Module
from ..nn import functional as F
from ..nn.stateless import Stateless
from .batches import Batches

# These check the targets, and then use them as they are.
_LOSSES = (
    F.cross_entropy, F.nll_loss, F.binary_cross_entropy, F.binary_cross_entropy_with_logits,
    F.mse_loss, F.l1_loss, F.huber_loss, F.smooth_l1_loss,
)  # fmt: skip


def _is_from(package: Any, thing: Any) -> bool:
    return getattr(thing, "__module__", "").startswith(f"{package.__name__}.")


def _is_plain(module: Module) -> bool:
    return _is_from(nn, type(module)) and not module._hooks and "forward" not in vars(module)


def _is_listed(loss: Any) -> bool:
    return (loss._function if isinstance(loss, Stateless) and _is_plain(loss) else loss) in _LOSSES


def _ignores_some(loss: Any, targets: Any) -> bool:
    return bool(np.count_nonzero(as_value(targets)._array() == getattr(loss, "ignore_index", -100)))


def is_mean_of_rows(loss: Any, targets: Any) -> bool:
    """Whether `loss` is sure to be the plain mean of a number for each row."""
    return (
        _is_listed(loss)
        and getattr(loss, "reduction", "mean") == "mean"
        and getattr(loss, "weight", None) is None
        and not _ignores_some(loss, targets)
    )


def is_built_in(model: Module, loss: Any, optimizer: optim.Optimizer, batches: Any) -> bool:
    """Whether every batch of one size takes the same ops, with no code of the user's among them."""
    return (
        _is_listed(loss)
        and all(map(_is_plain, model.modules()))
        and _is_from(optim, type(optimizer))
        and "step" not in vars(optimizer)
        and isinstance(batches, Batches)
        and not _ignores_some(loss, wrap(batches.y))  # that takes other ops
    )
