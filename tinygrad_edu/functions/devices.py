"""There is one device, the CPU. These let a PyTorch script ask for it, and refuse any other."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from ..engine.value import Value

__all__ = ["backends", "cuda", "device"]


class device(str):
    """`device("cpu")`."""

    type = "cpu"

    def __new__(cls, type: str = "cpu") -> device:
        if type not in ("cpu", "cpu:0"):
            raise ValueError(f"tinygrad_edu runs on the CPU only, but got {type!r}: use 'cpu'")
        return super().__new__(cls, "cpu")


CPU = device()
cuda = SimpleNamespace(
    is_available=lambda: False,
    device_count=lambda: 0,
    manual_seed=lambda seed: None,  # as in PyTorch, there is then nothing to seed
    manual_seed_all=lambda seed: None,
)
backends = SimpleNamespace(
    mps=SimpleNamespace(is_available=lambda: False),
    cudnn=SimpleNamespace(deterministic=False, benchmark=False),  # they only concern a GPU
)


def check_device(name: Any) -> None:
    if name is not None:
        device(name)


def wanted_dtype(
    *targets: Any, dtype: Any = None, device: Any = None, non_blocking: bool = False
) -> np.dtype | None:
    """The dtype, if any, that the arguments of `.to` ask for: a device, a dtype, or a Value."""
    for target in targets:
        if isinstance(target, int) or (isinstance(target, str) and target not in np.sctypeDict):
            check_device(target)
        elif target is not None:
            dtype = target.dtype if isinstance(target, Value) else target
    check_device(device)
    return None if dtype is None else np.dtype(dtype)
