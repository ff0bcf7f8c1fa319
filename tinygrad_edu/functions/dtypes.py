"""PyTorch's names for dtypes, which are NumPy's, and the default one."""

from typing import Any

import numpy as np
from numpy import dtype, finfo, iinfo

__all__ = [
    "bool", "double", "dtype", "finfo", "float", "float16", "float32", "float64",
    "get_default_dtype", "half", "iinfo", "int", "int8", "int16", "int32", "int64", "long",
    "set_default_dtype", "uint8",
]  # fmt: skip

float16 = half = np.dtype(np.float16)
float32 = float = np.dtype(np.float32)
float64 = double = np.dtype(np.float64)
int8, int16, uint8 = np.dtype(np.int8), np.dtype(np.int16), np.dtype(np.uint8)
int32 = int = np.dtype(np.int32)
int64 = long = np.dtype(np.int64)
bool = np.dtype(np.bool_)

_default: np.dtype = float32


def get_default_dtype() -> np.dtype:
    """The dtype of new float tensors and of layers' weights."""
    return _default


def set_default_dtype(dtype: Any) -> None:
    """Change that dtype, for every thread."""
    global _default
    if np.dtype(dtype).kind != "f":
        raise TypeError(f"the default dtype must be a float, but got {np.dtype(dtype)}")
    _default = np.dtype(dtype)
