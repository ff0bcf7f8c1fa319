"""All that training moves: the model's state, and any parameter that only the optimiser holds."""

import numpy as np

from ..engine.value import Value, wrap
from ..nn import Module
from ..optim import Optimizer


class Weights:
    def __init__(self, model: Module, optimizer: Optimizer) -> None:
        self.model, self.trained = model, optimizer._parameters()
        own = {p for _, p in model.named_parameters()}
        self.outside = [p for p in self.trained if p not in own]  # a loss's temperature, say

    def first_not_finite(self) -> float | None:
        for parameter in self.trained:
            if not (finite := np.isfinite(array := parameter._array())).all():
                return np.extract(~finite, array)[0]
        return None

    def state_dict(self) -> tuple[dict[str, Value], list[Value]]:
        return self.model.state_dict(), [wrap(p._operand()) for p in self.outside]

    def load_state_dict(self, state: tuple[dict[str, Value], list[Value]]) -> None:
        self.model.load_state_dict(state[0])
        for parameter, saved in zip(self.outside, state[1], strict=True):
            parameter.data = saved
