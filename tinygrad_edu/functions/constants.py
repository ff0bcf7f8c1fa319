"""PyTorch's names for dtypes and constants. The dtypes are NumPy's."""

from math import e, inf, nan, pi

import numpy as np
from numpy import finfo, iinfo

__all__ = [
    "Size", "bool", "double", "dtype", "e", "finfo", "float", "float16", "float32", "float64",
    "half", "iinfo", "inf", "int", "int8", "int16", "int32", "int64", "long", "nan", "pi", "uint8",
]  # fmt: skip

float16 = half = np.dtype(np.float16)
float32 = float = np.dtype(np.float32)
float64 = double = np.dtype(np.float64)
int8, int16, uint8 = np.dtype(np.int8), np.dtype(np.int16), np.dtype(np.uint8)
int32 = int = np.dtype(np.int32)
int64 = long = np.dtype(np.int64)
bool = np.dtype(np.bool_)
dtype = np.dtype
Size = tuple
