"""A source of random numbers of one's own."""

from typing import Any, Self

import numpy as np

from .functions.devices import CPU, check_device


class Generator(np.random.Generator):
    """Pass it as `generator=`, to draw without touching the stream that `tg.manual_seed` seeds."""

    def __init__(self, device: Any = "cpu") -> None:
        check_device(device)
        self.device = CPU
        super().__init__(np.random.PCG64())

    def manual_seed(self, seed: int) -> Self:
        return self.set_state(np.random.PCG64(seed).state)

    def get_state(self) -> Any:
        return self.bit_generator.state

    def set_state(self, state: Any) -> Self:
        self.bit_generator.state = state
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (), self.get_state()

    __setstate__ = set_state  # type: ignore[assignment]
