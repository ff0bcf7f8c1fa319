"""The fully connected layer."""

from typing import Any

import numpy as np

from ..engine.value import Value
from . import functional as F
from . import init
from .module import Module, Parameter


def uniform_parameter(name: str, shape: tuple[int, ...], fan_in: int, dtype: Any) -> Parameter:
    """PyTorch's default start for most layers: uniform within 1 / sqrt(fan_in) of zero."""
    parameter = Parameter(np.zeros(shape, dtype or np.float32), name=name)
    bound = fan_in**-0.5 if fan_in else 0.0
    init.uniform_(parameter, -bound, bound)
    return parameter


class Linear(Module):
    """y = x @ weight.T + bias, with a weight of shape (out_features, in_features)."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, *, dtype: Any = None
    ) -> None:
        sizes = (out_features, in_features)
        if not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
            raise ValueError(f"Linear({in_features!r}, {out_features!r}): sizes must be counts")
        self.in_features, self.out_features = in_features, out_features
        self.weight = uniform_parameter("weight", sizes, in_features, dtype)
        self.bias = uniform_parameter("bias", sizes[:1], in_features, dtype) if bias else None

    def forward(self, x: Any) -> Value:
        return F.linear(x, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}" + ", bias=False" * (self.bias is None)
