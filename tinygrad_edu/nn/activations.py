"""Activations and dropout as layers. Their formulas are in `nn.functional`."""

from typing import Any

from ..engine.value import Value
from . import functional as F
from .functional.activations import checked_probability
from .module import Module
from .stateless import Stateless

__all__ = [
    "ELU", "GELU", "Dropout", "Dropout2d", "Identity", "LeakyReLU", "LogSigmoid", "LogSoftmax",
    "ReLU", "ReLU6", "SiLU", "Sigmoid", "Softmax", "Softplus", "Tanh",
]  # fmt: skip


class Identity(Module):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def forward(self, input: Any) -> Any:
        return input


class ReLU(Stateless, function=F.relu): ...


class ReLU6(Stateless, function=F.relu6): ...


class LeakyReLU(Stateless, function=F.leaky_relu): ...


class ELU(Stateless, function=F.elu): ...


class GELU(Stateless, function=F.gelu): ...


class SiLU(Stateless, function=F.silu): ...


class Sigmoid(Stateless, function=F.sigmoid): ...


class LogSigmoid(Stateless, function=F.logsigmoid): ...


class Tanh(Stateless, function=F.tanh): ...


class Softplus(Stateless, function=F.softplus): ...


class Softmax(Stateless, function=F.softmax): ...


class LogSoftmax(Stateless, function=F.log_softmax): ...


class Dropout(Stateless, function=F.dropout):
    """In training, zero each entry with probability p, and scale the rest by 1 / (1 - p)."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__(checked_probability(p), inplace)

    def forward(self, input: Any) -> Value:
        return super().forward(input, training=self.training)


class Dropout2d(Dropout, function=F.dropout2d): ...
