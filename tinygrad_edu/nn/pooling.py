"""Pooling layers. Their formulas are in `nn.functional`."""

from . import functional as F
from .stateless import Stateless

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveMaxPool1d", "AdaptiveMaxPool2d",
    "AvgPool1d", "AvgPool2d", "MaxPool1d", "MaxPool2d",
]  # fmt: skip


class MaxPool1d(Stateless, function=F.max_pool1d): ...


class MaxPool2d(Stateless, function=F.max_pool2d): ...


class AvgPool1d(Stateless, function=F.avg_pool1d): ...


class AvgPool2d(Stateless, function=F.avg_pool2d): ...


class AdaptiveMaxPool1d(Stateless, function=F.adaptive_max_pool1d): ...


class AdaptiveMaxPool2d(Stateless, function=F.adaptive_max_pool2d): ...


class AdaptiveAvgPool1d(Stateless, function=F.adaptive_avg_pool1d): ...


class AdaptiveAvgPool2d(Stateless, function=F.adaptive_avg_pool2d): ...
