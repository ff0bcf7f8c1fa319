"""How data gets into a Value, and who may write to it.

A Value's array is never written to while anything else holds it, so graphs can save it without
a copy. Arrays from outside are copied on the way in.
"""

import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..ops import Data, Shape, settle

# glibc gives freed memory back to the system, so every training step would fault its arrays in
# anew, unless it has seen a larger block come and go. Show it one, which is never touched.
np.empty(30 * 2**20, np.uint8)


class Lent:
    """An array that `.data` handed out. The user may write to it, so ops read a copy."""

    __slots__ = ("array", "shape", "dtype")

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype


class Pending:
    """A result that `jit` has yet to compute. Running the tape sets `result`, and clears `tape`."""

    __slots__ = ("tape", "term", "shape", "dtype", "result", "__weakref__")
    result: Data

    def __init__(self, tape: Any, term: Any) -> None:
        self.tape = tape
        self.term = term
        self.shape = term.shape
        self.dtype = term.dtype


class Updating:
    """Stands for a parameter's array while `jit` has yet to run the optimiser's step on it."""

    __slots__ = ("cohort", "shape", "dtype")

    def __init__(self, cohort: Any, shape: Shape, dtype: np.dtype) -> None:
        self.cohort, self.shape, self.dtype = cohort, shape, dtype


def computed(data: Data) -> Data:
    """`data` itself, or the result that it is waiting for."""
    if type(data) is not Pending:
        return data
    if data.tape:
        data.tape.flush()
    return data.result


def _references(items: list[Any], i: int) -> int:
    return sys.getrefcount(items[i])


# Measured, because what the count includes differs between Python versions.
_ONE_HOLDER = _references([object()], 0)


def shared_among(arrays: list[Any], positions: Iterable[int], holders: int = 0) -> list[int]:
    """The positions whose memory can be reached by more than this list and `holders` others."""
    count, most = sys.getrefcount, _ONE_HOLDER + holders
    return [
        i
        for i in positions
        if count(arrays[i]) > most or (arrays[i].base is not None and _shares_base(arrays[i]))
    ]


def _shares_base(view: Any) -> bool:
    owned = type(view.base) is np.ndarray and view.base.base is None
    return not owned or sys.getrefcount(view.base) > _ONE_HOLDER or not view.flags.carray


def holds_alone(holder: Any, attribute: str) -> bool:
    """Whether nothing but this attribute can reach its array's memory."""
    return not shared_among([getattr(holder, attribute)], (0,), holders=1)


def aligned_empty(shape: Shape, dtype: np.dtype) -> np.ndarray:
    """`np.empty`, starting on a cache line if it is large enough for that to matter."""
    size = math.prod(shape) * dtype.itemsize
    if size < 2048:
        return np.empty(shape, dtype)
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def to_data(source: Any, dtype: Any = None) -> Data:
    """A private copy of numbers from outside, or an error that says why they are not numbers."""
    if isinstance(source, np.ma.MaskedArray):
        raise TypeError("a Value cannot hold a mask: pass array.filled(...) instead")
    try:
        array = np.array(source, order="C")
    except ValueError as error:
        raise ValueError(
            "a Value needs a rectangular array, but got rows of different lengths: "
            "pad or cut them to one length"
        ) from error
    if array.dtype.kind not in "fiub":
        got = "text" if array.dtype.kind in "US" else f"dtype {array.dtype}"
        raise TypeError(
            f"a Value holds real numbers, but got {got} ({source!r:.60}): "
            "convert it to floats, or encode categories as integers"
        )
    if dtype is not None or not array.dtype.isnative:
        array = array.astype(array.dtype.type if dtype is None else dtype, copy=False)
    return array if array.ndim else settle(array)
