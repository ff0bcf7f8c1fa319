"""Normalisation layers. Their formulas are in `nn.functional`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.value import Value
from ..functions.arguments import as_value, sizes_of
from . import functional as F
from . import init
from .module import Module
from .weights import check_sizes, parameter

__all__ = ["BatchNorm1d", "BatchNorm2d", "GroupNorm", "LayerNorm", "RMSNorm"]


class _Norm(Module):
    """A layer whose weight starts at 1 and whose bias starts at 0, if it has them."""

    def __init__(self, shape: tuple[int, ...], weight: bool, bias: bool, **storage: Any) -> None:
        for size in shape:
            check_sizes(self, size=size)
        blank = parameter(self, "weight", *shape, **storage)  # this checks `storage` too
        self.weight = blank if weight else None
        self.bias = parameter(self, "bias", *shape, **storage) if weight and bias else None
        _Norm.reset_parameters(self)

    def reset_parameters(self) -> None:
        for p, start in ((self.weight, 1), (self.bias, 0)):
            if p is not None:
                init.constant_(p, start)


class LayerNorm(_Norm):
    """Brings each example's last axes to mean 0 and variance 1, then scales and shifts them."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        **storage: Any,
    ) -> None:
        self.normalized_shape, self.eps = sizes_of((normalized_shape,)), eps
        self.elementwise_affine = elementwise_affine
        super().__init__(self.normalized_shape, elementwise_affine, bias, **storage)

    def forward(self, input: Any) -> Value:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        shown = self._unusual(eps=1e-5, elementwise_affine=True)
        return ", ".join([str(self.normalized_shape), *shown])


class RMSNorm(_Norm):
    """Brings each example's last axes to a mean square of 1, then scales them."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        **storage: Any,
    ) -> None:
        self.normalized_shape, self.eps = sizes_of((normalized_shape,)), eps
        self.elementwise_affine = elementwise_affine
        super().__init__(self.normalized_shape, elementwise_affine, False, **storage)

    def forward(self, input: Any) -> Value:
        return F.rms_norm(input, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        shown = self._unusual(eps=None, elementwise_affine=True)
        return ", ".join([str(self.normalized_shape), *shown])


class GroupNorm(_Norm):
    """LayerNorm within each of `num_groups` groups of an example's channels."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        **storage: Any,
    ) -> None:
        check_sizes(self, num_groups=num_groups, num_channels=num_channels)
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine
        super().__init__((num_channels,), affine, True, **storage)

    def forward(self, input: Any) -> Value:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        shown = self._unusual(eps=1e-5, affine=True)
        return ", ".join([f"{self.num_groups}, {self.num_channels}", *shown])


class _BatchNorm(_Norm):
    ranks: tuple[int, ...]  # how many axes an input may have
    running_mean: Any
    running_var: Any
    num_batches_tracked: Any

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        **storage: Any,
    ) -> None:
        super().__init__((num_features,), affine, True, **storage)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        blank = parameter(self, "", num_features, **storage)
        starts = {"running_mean": blank, "running_var": blank, "num_batches_tracked": np.int64(0)}
        for name, start in starts.items():
            self.register_buffer(name, start if track_running_stats else None)
        self.reset_running_stats()

    def reset_running_stats(self) -> None:
        if self.running_mean is not None:
            init.zeros_(self.running_mean)
            init.ones_(self.running_var)
            init.zeros_(self.num_batches_tracked)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def forward(self, input: Any) -> Value:
        if len(shape := as_value(input).shape) not in self.ranks:
            raise ValueError(
                f"{type(self).__name__}({self.num_features}) needs an input with "
                f"{' or '.join(map(str, self.ranks))} axes, (batch, {self.num_features}, ...), but "
                f"got shape {shape}: BatchNorm1d is for rows and signals, BatchNorm2d for images"
            )
        running = self.running_mean, self.running_var
        if self.training and not self.track_running_stats:
            running = None, None
        updating = self.training and running[0] is not None
        momentum = self.momentum
        if momentum is None:  # the plain average of every batch so far
            momentum = 1 / (self.num_batches_tracked.item() + 1) if updating else 0.0
        from_batch = self.training or running[0] is None
        out = F.batch_norm(input, *running, self.weight, self.bias, from_batch, momentum, self.eps)
        if updating:
            self.num_batches_tracked += 1
        return out

    def extra_repr(self) -> str:
        shown = self._unusual(eps=1e-5, momentum=0.1, affine=True, track_running_stats=True)
        return ", ".join([str(self.num_features), *shown])


class BatchNorm1d(_BatchNorm):
    """Brings each feature of (batch, features) or (batch, features, length) to mean 0, variance 1.

    Training uses the batch's statistics and keeps running averages of them, which `eval()` uses.
    """

    ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """BatchNorm1d for each channel of images (batch, channels, height, width)."""

    ranks = (4,)
