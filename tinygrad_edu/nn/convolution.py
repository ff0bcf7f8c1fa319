"""Convolutional layers."""

import math
from typing import Any

from ..engine.value import Value
from . import functional as F
from .functional.convolution import borders_for
from .functional.windows import Sizes, per_axis
from .module import Module
from .weights import check_sizes, parameter, start_uniform

__all__ = ["Conv1d", "Conv2d", "ConvTranspose1d", "ConvTranspose2d"]


class _Conv(Module):
    rank: int  # the number of spatial axes
    transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        **storage: Any,
    ) -> None:
        name, rank = type(self).__name__, self.rank
        check_sizes(self, in_channels=in_channels, out_channels=out_channels, groups=groups)
        if in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{name}({in_channels}, {out_channels}): groups={groups} must divide both sizes"
            )
        modes = ["zeros"] if self.transposed else ["zeros", "reflect", "replicate", "circular"]
        if padding_mode not in modes:
            raise ValueError(f"{name}: padding_mode must be one of {modes}, not {padding_mode!r}")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = per_axis(name, "kernel_size", kernel_size, rank)
        self.stride = per_axis(name, "stride", stride, rank)
        self.dilation = per_axis(name, "dilation", dilation, rank)
        if not isinstance(padding, str):
            padding = per_axis(name, "padding", padding, rank, least=0)
        self.padding: Any = padding
        self.padding_mode = padding_mode
        self._borders()  # refuses a padding that cannot work
        if self.transposed:
            channels = in_channels, out_channels // groups
        else:
            channels = out_channels, in_channels // groups
        self.weight = parameter(self, "weight", *channels, *self.kernel_size, **storage)
        self.bias = parameter(self, "bias", out_channels, **storage) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        start_uniform([self.weight, self.bias], math.prod(self.weight.shape[1:]))

    def _borders(self) -> tuple[int, ...]:
        name = type(self).__name__
        return borders_for(name, self.padding, self.kernel_size, self.stride, self.dilation)

    def forward(self, input: Any) -> Value:
        padding = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._borders(), self.padding_mode), 0
        conv = F.conv1d if self.rank == 1 else F.conv2d
        return conv(input, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)

    def extra_repr(self) -> str:
        ones, zeros = (1,) * self.rank, (0,) * self.rank
        shown = self._unusual(kernel_size=None, stride=ones, padding=zeros, output_padding=zeros)
        shown += self._unusual(dilation=ones, groups=1, padding_mode="zeros")
        if self.bias is None:
            shown.append("bias=False")
        return ", ".join([f"{self.in_channels}, {self.out_channels}", *shown])


class Conv1d(_Conv):
    """Slides `out_channels` filters along signals of shape (batch, in_channels, length)."""

    rank = 1


class Conv2d(_Conv):
    """Slides `out_channels` filters over images of shape (batch, in_channels, height, width)."""

    rank = 2


class _ConvTranspose(_Conv):
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        **storage: Any,
    ) -> None:
        how = (kernel_size, stride, padding, dilation, groups, bias, padding_mode)
        super().__init__(in_channels, out_channels, *how, **storage)
        name = type(self).__name__
        self.output_padding = per_axis(name, "output_padding", output_padding, self.rank, least=0)

    def forward(self, input: Any) -> Value:
        conv = F.conv_transpose1d if self.rank == 1 else F.conv_transpose2d
        how = (self.stride, self.padding, self.output_padding, self.groups, self.dilation)
        return conv(input, self.weight, self.bias, *how)


class ConvTranspose1d(_ConvTranspose):
    """Grows signals: each input entry adds a copy of the filters to the output."""

    rank = 1


class ConvTranspose2d(_ConvTranspose):
    """Grows images: each input pixel adds a copy of the filters to the output."""

    rank = 2
