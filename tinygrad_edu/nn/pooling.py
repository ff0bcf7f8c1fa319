"""Pooling layers. Their formulas are in `nn.functional`."""

from typing import Any

from . import functional as F
from .stateless import Stateless

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveMaxPool1d", "AdaptiveMaxPool2d",
    "AvgPool1d", "AvgPool2d", "MaxPool1d", "MaxPool2d",
]  # fmt: skip


class _MaxPool(Stateless):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # PyTorch's layer and its function take these last two options in opposite orders.
        names = ("return_indices", "ceil_mode")[: len(args[4:])]
        last = dict(zip(names, args[4:], strict=True))
        super().__init__(*args[:4], **last, **kwargs)


class MaxPool1d(_MaxPool, function=F.max_pool1d): ...


class MaxPool2d(_MaxPool, function=F.max_pool2d): ...


class AvgPool1d(Stateless, function=F.avg_pool1d): ...


class AvgPool2d(Stateless, function=F.avg_pool2d): ...


class AdaptiveMaxPool1d(Stateless, function=F.adaptive_max_pool1d): ...


class AdaptiveMaxPool2d(Stateless, function=F.adaptive_max_pool2d): ...


class AdaptiveAvgPool1d(Stateless, function=F.adaptive_avg_pool1d): ...


class AdaptiveAvgPool2d(Stateless, function=F.adaptive_avg_pool2d): ...
