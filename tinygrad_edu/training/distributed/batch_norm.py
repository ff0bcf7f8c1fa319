"""Batch norm with the whole batch's statistics, although each rank sees only its own rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ...engine.modes import no_grad
from ...engine.value import Value
from ...functions import stack
from ...functions.arguments import as_float
from ...nn import Module
from ...nn import functional as F
from ...nn.normalization import _BatchNorm
from .share import Share


def batch_norms(model: Module) -> list[_BatchNorm]:
    norms = [module for module in model.modules() if isinstance(module, _BatchNorm)]
    for norm in norms:
        if getattr(norm.forward, "__func__", None) is not _BatchNorm.forward:
            raise TypeError(
                f"the ranks cannot share the statistics of {type(norm).__name__}, which has its "
                "own forward: let it hold a BatchNorm layer, and not be one"
            )
    return norms


@contextmanager
def across_ranks(norms: list[_BatchNorm], share: Share) -> Iterator[None]:
    for norm in norms:
        vars(norm)["forward"] = partial(_forward, norm, share)
    try:
        yield
    finally:
        for norm in norms:
            del norm.forward


def _forward(norm: _BatchNorm, share: Share, input: Any) -> Value:
    x = as_float(input)
    uses_batch = norm.training or norm.running_mean is None
    is_one_number = share.total == 1 and x.numel() == norm.num_features
    if not uses_batch or is_one_number or x.ndim not in norm.ranks:
        return _BatchNorm.forward(norm, input)  # which also knows what is wrong with it
    mean, var, count = _statistics(x, share)
    with no_grad():
        # The layer's own forward moves its running statistics, given two rows that have these.
        spread = (var * (count / (count - 1) / 2)).sqrt()
        pair = stack([mean - spread, mean + spread])
        _BatchNorm.forward(norm, pair.reshape(*pair.shape, *[1] * (x.ndim - 2)))
    return F.batch_norm(x, mean, var, norm.weight, norm.bias, training=False, eps=norm.eps)


def _statistics(x: Value, share: Share) -> tuple[Value, Value, float]:
    """Each channel's mean and variance over all the ranks, and how many numbers those are of."""
    axes = (0, *range(2, x.ndim))
    own_mean = x.mean(axes, keepdim=True)
    own_var = ((x - own_mean) ** 2).mean(axes)
    counts = np.zeros((share.ranks.size, 1))
    counts[share.ranks.rank] = x.numel() // x.shape[1] if share.weight else 0
    own_place = (counts > 0).astype(x.dtype)
    table = share.ranks.sum(stack([own_mean.flatten(), own_var])[:, None] * own_place)
    counts = share.ranks.total(counts)
    means, variances, weights = table[0], table[1], (counts / counts.sum()).astype(x.dtype)
    mean = (means * weights).sum(0)
    return mean, ((variances + (means - mean) ** 2) * weights).sum(0), float(counts.sum())
