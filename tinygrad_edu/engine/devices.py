"""Where numbers are: in the computer's own memory (the host), or in a GPU's."""

from typing import Any

import numpy as np

from ..ops import Data, Primitive
from ..ops.operators import Symbolic
lazy from ..gpu.array import upload


class OnGPU(Symbolic):
    """What the engine knows of an array on the GPU. `tinygrad_edu.gpu` has the rest."""

    __slots__ = ()
    is_cuda = True

    def fetched(self) -> Data:
        """A copy on the host."""
        raise NotImplementedError

    def contiguous(self) -> OnGPU:
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.fetched(), dtype)


def is_cuda(data: Data) -> bool:
    """Whether data, or the result that it stands for, is on the GPU."""
    return getattr(data, "is_cuda", False)


def on_host(data: Data) -> Data:
    return data.fetched() if isinstance(data, OnGPU) else data


def placed(data: Data, cuda: bool) -> Data:
    """Computed data, on the GPU or on the host. It is copied only if it has to move."""
    if not cuda:
        return on_host(data)
    if isinstance(data, OnGPU):
        return data
    return upload(data)


# Ops take operands from either place, so a gradient need not move back.
move = Primitive("to", placed, [lambda g, out, x, cuda: g], settings=1, pure=False, listed=False)
