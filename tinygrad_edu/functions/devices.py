"""The two devices, "cpu" and "cuda", under PyTorch's names."""

from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..engine.value import Value
from ..extras import install_hint

__all__ = ["backends", "cuda", "device"]


class device(str):
    """`device("cpu")`, or `device("cuda")` for the first GPU."""

    def __new__(cls, type: str | int = "cpu") -> device:
        if type in ("cpu", "cpu:0"):
            return super().__new__(cls, "cpu")
        if type in ("cuda", "cuda:0", 0):
            return super().__new__(cls, "cuda")
        raise ValueError(f"the devices are 'cpu' and 'cuda' (one GPU), but got {type!r}")

    @property
    def type(self) -> str:
        return str(self)


CPU, CUDA = device("cpu"), device("cuda")


def _has_gpu() -> bool:
    return find_spec("cupy") is not None and import_module("cupy").cuda.is_available()


def _synchronize() -> None:
    if wants_cuda(CUDA):
        import_module("cupy").cuda.runtime.deviceSynchronize()


cuda = SimpleNamespace(
    is_available=_has_gpu,
    device_count=lambda: int(_has_gpu()),
    synchronize=_synchronize,
    manual_seed=lambda seed: None,  # every draw comes from the stream that `tg.manual_seed` seeds
    manual_seed_all=lambda seed: None,
)
backends = SimpleNamespace(
    mps=SimpleNamespace(is_available=lambda: False),
    cudnn=SimpleNamespace(deterministic=False, benchmark=False),  # cuDNN is not used
)


def wants_cuda(name: Any) -> bool:
    """Whether a `device=` option asks for the GPU, which must then be there."""
    if name is None or device(name) == CPU:
        return False
    if not _has_gpu():
        cause = "CUDA finds none" if find_spec("cupy") else f"CuPy: {install_hint('cuda')}"
        raise ValueError(f"device 'cuda' needs an NVIDIA GPU, and {cause}; or use 'cpu'")
    return True


def wanted(
    *targets: Any, dtype: Any = None, device: Any = None, non_blocking: bool = False
) -> tuple[np.dtype | None, bool | None]:
    """What the arguments of `.to` ask for: a dtype, and the GPU or not. None asks for no change."""
    for target in targets:
        if isinstance(target, Value):
            dtype, device = target.dtype, target.device
        elif isinstance(target, int) or (isinstance(target, str) and target not in np.sctypeDict):
            device = target
        elif target is not None:
            dtype = target
    return None if dtype is None else np.dtype(dtype), None if device is None else wants_cuda(
        device
    )
