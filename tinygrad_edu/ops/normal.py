"""The standard normal distribution: z-scores, for the norm layers, and its cdf, for GELU."""

import math

from .elementwise import erf, exp, sqrt
from .primitive import Data, fused
from .reductions import Axes, mean


def _deviations(x: Data, axes: Axes, eps: float) -> tuple[Data, Data]:
    """x - mean, and 1 / std. Centring comes first: mean(x**2) - mean**2 would cancel."""
    centred = x - mean(x, axes, True)
    return centred, 1 / sqrt(mean(centred * centred, axes, True) + eps)


def _standardize(x: Data, axes: Axes, eps: float) -> Data:
    centred, scale = _deviations(x, axes, eps)
    return centred * scale


def _standardize_rule(g: Data, out: Data, x: Data, axes: Axes, eps: float) -> Data:
    # Shifting or stretching x changes nothing, so those two parts of g are taken out.
    _, scale = _deviations(x, axes, eps)
    return (g - mean(g, axes, True) - out * mean(g * out, axes, True)) * scale


standardize = fused("standardize", _standardize, _standardize_rule, settings=2, shielded=True)
normal_cdf = fused(
    "normal_cdf",
    lambda x: erf(x * math.sqrt(0.5)) * 0.5 + 0.5,
    lambda g, out, x: exp(x * x * -0.5) * g * (1 / math.sqrt(2 * math.pi)),
    elementwise=True,
    shielded=True,
)
