"""Activations and dropout as layers. Their formulas are in `nn.functional`."""

from typing import Any

from ..engine.value import Value
from . import functional as F
from .module import Module
from .stateless import Stateless


class Identity(Module):
    """Returns its input."""

    def forward(self, x: Any) -> Any:
        return x


class ReLU(Stateless, function=F.relu): ...


class LeakyReLU(Stateless, function=F.leaky_relu): ...


class Sigmoid(Stateless, function=F.sigmoid): ...


class Tanh(Stateless, function=F.tanh): ...


class Softplus(Stateless, function=F.softplus): ...


class Softmax(Stateless, function=F.softmax): ...


class LogSoftmax(Stateless, function=F.log_softmax): ...


class Dropout(Module):
    """In training, zero each entry with probability p, and scale the rest by 1 / (1 - p)."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = F.checked_probability(p)

    def forward(self, x: Any) -> Value:
        return F.dropout(x, self.p, self.training)

    def extra_repr(self) -> str:
        return f"p={self.p}"
