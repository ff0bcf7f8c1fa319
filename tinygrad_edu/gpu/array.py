"""An array on the GPU. Primitives and rules treat it as they treat a symbol."""

from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from ..compiler.expand import EXPANSIONS
from ..engine.devices import OnGPU, move, on_host, placed
from ..ops import Data, Primitive, dtype_of, settle
from . import elementwise
from .kernels import KERNELS, VIEWS


class CudaArray(OnGPU):
    """Its numbers never change, except a weight's under `jit` while nothing else holds it."""

    __slots__ = ("raw", "shape", "dtype", "ndim", "base", "integers")

    def __init__(self, raw: cupy.ndarray, base: CudaArray | None = None) -> None:
        self.raw, self.shape, self.dtype, self.ndim = raw, raw.shape, raw.dtype, raw.ndim
        self.base = base  # a view holds what it was taken from, so `jit` will not write to that
        self.integers: np.ndarray | None = None  # a host copy, to check labels without waiting

    def fetched(self) -> Data:
        return settle(cupy.asnumpy(self.raw) if self.integers is None else self.integers.copy())

    def copy(self) -> CudaArray:
        return CudaArray(self.raw.copy("C"))

    def contiguous(self) -> CudaArray:
        return self if self.raw.flags.c_contiguous else self.copy()

    def _apply(self, op: Primitive, args: tuple[Any, ...]) -> Data:
        count = len(args) - op.settings
        operands, settings = args[:count], args[count:]
        if op is move:
            return placed(*args)
        if op.elementwise:
            operands = _as_kernel_arguments(operands)
            if kernel := elementwise.kernel_for_op(op, operands, settings):
                return CudaArray(kernel(*operands)[0])
        else:
            arrays = [placed(x, True) for x in operands]
            if op.name in KERNELS:
                out = KERNELS[op.name](*[x.raw for x in arrays], *settings)
                return CudaArray(out, arrays[0] if op.name in VIEWS else None)
            expansion = EXPANSIONS.get(op.name, op.expand)
            if expansion and (out := expansion(*arrays, *settings)) is not None:
                return out
        return in_numpy(op, args)


def upload(data: Data) -> CudaArray:
    array = np.asarray(data, order="C")
    raw = cupy.empty(array.shape, array.dtype)
    raw.set(array)
    result = CudaArray(raw)
    if array.dtype == np.int64:
        result.integers = array.copy()
    return result


def in_numpy(op: Primitive, args: Sequence[Any]) -> CudaArray:
    """A primitive that has no kernel runs on the host, with a copy each way."""
    return upload(op(*map(on_host, args)))


def _as_kernel_arguments(operands: Sequence[Data]) -> tuple[Any, ...]:
    """CuPy's arrays and NumPy's scalars. As in NumPy, a Python int never widens a float."""
    arguments = []
    for x in operands:
        if type(x) is int and any(type(y) is not int and _is_float(y) for y in operands):
            x = float(x)
        is_array = type(x) is CudaArray or np.ndim(x)
        arguments.append(placed(x, True).raw if is_array else np.asarray(x)[()])
    return tuple(arguments)


def _is_float(x: Data) -> bool:
    return type(x) is not bool and dtype_of(x).kind == "f"
