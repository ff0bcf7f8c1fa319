"""The fully connected layer."""

from typing import Any

from ..engine.value import Value
from . import functional as F
from .module import Module
from .weights import check_sizes, parameter, start_uniform

__all__ = ["Linear"]


class Linear(Module):
    """y = x @ weight.T + bias, with a weight of shape (out_features, in_features)."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, **storage: Any
    ) -> None:
        check_sizes(self, least=0, in_features=in_features, out_features=out_features)
        self.in_features, self.out_features = in_features, out_features
        self.weight = parameter(self, "weight", out_features, in_features, **storage)
        self.bias = parameter(self, "bias", out_features, **storage) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        start_uniform([self.weight, self.bias], self.in_features)

    def forward(self, input: Any) -> Value:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"{self.in_features}, {self.out_features}"
        return f"{sizes}, bias=False" if self.bias is None else sizes
