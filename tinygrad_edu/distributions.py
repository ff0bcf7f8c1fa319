"""Distributions to draw from, whose log-probabilities have gradients: what a policy needs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import ops
from .engine.value import Value
from .functions import get_default_dtype, multinomial, randn
from .functions.arguments import as_float, as_value

__all__ = ["Categorical", "Normal"]


class Categorical:
    """A choice among the entries of the last axis, given by `probs` or by `logits`."""

    def __init__(self, probs: Any = None, logits: Any = None) -> None:
        if (probs is None) == (logits is None):
            raise ValueError("Categorical needs either probs or logits, and not both")
        if probs is None:
            self.logits = as_float(logits).log_softmax(-1)
            self.probs = self.logits.exp()
            return
        weights = as_float(probs)
        if (weights < 0).any():
            raise ValueError("Categorical: probs must be 0 or more: pass scores as logits=")
        self.probs = weights / weights.sum(-1, keepdim=True)
        self.logits = self.probs.log()

    def sample(self, sample_shape: Sequence[int] = ()) -> Value:
        """Positions, in the shape `sample_shape` followed by that of the batch."""
        *batch, choices = self.probs.shape
        drawn = multinomial(self.probs.reshape(-1, choices), math.prod(sample_shape), True)
        return drawn.T.reshape((*sample_shape, *batch))

    def log_prob(self, value: Any) -> Value:
        """The logarithm of the chance of each position in `value`."""
        positions = as_value(value)
        if positions.dtype.kind == "f" and not (positions == positions.round()).all():
            raise ValueError("Categorical: positions must be whole numbers")
        shape = np.broadcast_shapes(positions.shape, self.logits.shape[:-1])
        positions = positions.long().broadcast_to(shape).unsqueeze(-1)
        return self.logits.expand(*shape, -1).gather(-1, positions).squeeze(-1)

    def entropy(self) -> Value:
        """-sum(p log p), where a choice that cannot happen adds nothing."""
        return -ops.shield(self.probs, self.probs * self.logits).sum(-1)


class Normal:
    """A bell curve for each entry, with mean `loc` and standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        given = [as_float(x).dtype for x in (loc, scale) if not isinstance(x, int | float)]
        dtype = np.result_type(*given) if given else get_default_dtype()
        loc, scale = as_value(loc).to(dtype), as_value(scale).to(dtype)
        if not (scale > 0).all():
            raise ValueError("Normal: scale must be above 0: try exp or softplus of the output")
        shape = np.broadcast_shapes(loc.shape, scale.shape)
        self.loc = self.mean = loc.broadcast_to(shape)
        self.scale = self.stddev = scale.broadcast_to(shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Value:
        """Draws, as loc + scale * noise, so that the gradient reaches both."""
        noise = randn((*sample_shape, *self.loc.shape), dtype=self.loc.dtype)
        return self.loc + self.scale * noise

    def sample(self, sample_shape: Sequence[int] = ()) -> Value:
        """Draws with no gradient."""
        return self.rsample(sample_shape).detach()

    def log_prob(self, value: Any) -> Value:
        """The logarithm of the density at `value`."""
        z = (value - self.loc) / self.scale
        return -(z**2) / 2 - self.scale.log() - math.log(2 * math.pi) / 2

    def entropy(self) -> Value:
        """The mean of -log_prob."""
        return self.scale.log() + (1 + math.log(2 * math.pi)) / 2
