"""The compiler's `contract`, which every product and convolution expands to, on cuBLAS.

CuPy's own `matmul` refuses to be recorded in a CUDA graph, so this calls NVIDIA's bindings.
"""

import functools
import math
from typing import Any

import cupy
import numpy as np
from nvmath.bindings import cublas

from ..ops import Shape, inverse

WORKSPACE = 32 * 2**20  # bytes; cuBLAS must not allocate while a graph is being recorded

# Rare: redo an entry that is NaN, so that a zero gradient times NaN counts as zero.
_shield = cupy.ElementwiseKernel(
    "raw T a, raw T b, int32 incoming",
    "T out",
    """
    if (out != out) {
        ptrdiff_t rows = a.shape()[1], columns = b.shape()[2], batch = i / (rows * columns);
        T total = 0;
        for (ptrdiff_t k = 0; k < a.shape()[2]; k++) {
            const ptrdiff_t in_a[] = {batch, i / columns % rows, k};
            const ptrdiff_t in_b[] = {batch, k, i % columns};
            if ((incoming ? b[in_b] : a[in_a]) != 0) total += a[in_a] * b[in_b];
        }
        out = total;
    }
    """,
    "shield_product",
    reduce_dims=False,
)


def contract(a: Any, b: Any, count: int, incoming: int | None) -> Any:
    """sum(a * b) over the last `count` axes."""
    rank = max(a.ndim, b.ndim)
    a, b = (x.reshape((1,) * (rank - x.ndim) + x.shape) if x.ndim < rank else x for x in (a, b))
    of_a, of_b, (batch, rows, depth, columns), shape, back = _layout(a.shape, b.shape, count)
    a = a.transpose(of_a).reshape(batch, rows, depth)
    b = b.transpose(of_b).reshape(batch, depth, columns)
    if not (a.size and b.size):
        return cupy.zeros(shape, a.dtype).transpose(back)
    out = _matrix_products(a, b)
    if incoming is not None:
        _shield(a, b, np.int32(incoming), out)
    return out.reshape(shape).transpose(back)


@functools.lru_cache(maxsize=4096)
def _layout(a: Shape, b: Shape, count: int) -> tuple[Any, ...]:
    """How to see a contraction as a batch of matrix products, and its result as what was asked."""
    kept = range(len(a) - count)
    if a[len(kept) :] != b[len(kept) :]:
        raise ValueError("the summed axes differ")
    full = np.broadcast_shapes(a, b)
    batch = [axis for axis in kept if a[axis] == b[axis]]
    rows = [axis for axis in kept if a[axis] != b[axis] == 1]
    columns = [axis for axis in kept if b[axis] != a[axis] == 1]
    summed, order = range(len(kept), len(a)), (*batch, *rows, *columns)
    sizes = [math.prod(full[axis] for axis in group) for group in (batch, rows, summed, columns)]
    of_b = (*batch, *rows, *summed, *columns)
    return (*order, *summed), of_b, sizes, tuple(full[axis] for axis in order), inverse(order)


@functools.cache
def _library() -> tuple[int, Any]:
    return cublas.create(), cupy.empty(WORKSPACE, np.uint8)


@functools.cache
def _one_and_zero(dtype: np.dtype) -> tuple[int, int, np.ndarray]:
    """Their addresses, and the array that keeps them there."""
    numbers = np.array([1, 0], dtype)
    return numbers.ctypes.data, numbers.ctypes.data + dtype.itemsize, numbers


def _as_stored(x: Any) -> tuple[Any, bool, int, int]:
    """Matrices that cuBLAS can read: whether by columns, and the steps between lines and them."""
    (_, rows, columns), (between, down, across) = x.shape, (s // x.itemsize for s in x.strides)
    if between >= 0 and (columns == 1 or across == 1) and (rows == 1 or down >= columns):
        return x, False, columns if rows == 1 else down, between
    if between >= 0 and (rows == 1 or down == 1) and (columns == 1 or across >= rows):
        return x, True, rows if columns == 1 else across, between
    return x.copy("C"), False, columns, rows * columns


def _matrix_products(a: Any, b: Any) -> Any:
    (batch, rows, depth), columns = a.shape, b.shape[2]
    out = cupy.empty((batch, rows, columns), a.dtype)
    a, a_turned, a_line, a_between = _as_stored(a)
    b, b_turned, b_line, b_between = _as_stored(b)
    handle, workspace = _library()
    cublas.set_stream(handle, cupy.cuda.get_current_stream().ptr)
    cublas.set_workspace(handle, workspace.data.ptr, WORKSPACE)
    one, zero, _ = _one_and_zero(a.dtype)
    multiply = cublas.sgemm_strided_batched if a.itemsize == 4 else cublas.dgemm_strided_batched
    # cuBLAS reads matrices by columns, so it is asked for the transpose, b' a'.
    multiply(
        handle, b_turned, a_turned, columns, rows, depth, one,
        b.data.ptr, b_line, b_between, a.data.ptr, a_line, a_between,
        zero, out.data.ptr, columns, rows * columns, batch,
    )  # fmt: skip
    return out
