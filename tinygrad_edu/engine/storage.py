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


class Piece:
    """A leaf's gradient from `jit`. They all lie end to end in one result, `whole`."""

    __slots__ = ("whole", "term", "start")

    def __init__(self, whole: Pending, term: Any, start: int) -> None:
        self.whole = whole
        self.term = term
        self.start = start


def as_operand(gradient: Data) -> Data:
    """A stored gradient as data that a Value can hold. It may still be pending."""
    if type(gradient) is Piece and gradient.whole.tape:
        return gradient.whole.tape.pending(gradient.term)
    return computed(gradient) if type(gradient) is Piece else gradient


def computed(data: Data) -> Data:
    """`data` itself, or the result that it is waiting for."""
    if type(data) is Piece:
        shape = data.term.shape
        return settle(computed(data.whole)[data.start :][: math.prod(shape)].reshape(shape))
    if type(data) is not Pending:
        return data
    if data.tape:
        data.tape.flush()
    return data.result


def most_references(items: Iterable[Any]) -> int:
    return max(map(sys.getrefcount, items))


# What that gives where a list is the only holder. It differs between Python versions.
ONE_HOLDER = most_references([object()])


def holds_alone(holder: Any, attribute: str) -> bool:
    """Whether nothing but this attribute can reach its array's memory."""
    if sys.getrefcount(getattr(holder, attribute)) > ONE_HOLDER:
        return False
    array = getattr(holder, attribute)
    if array.base is None:
        return True
    owned = type(array.base) is np.ndarray and array.base.base is None
    return owned and array.flags.carray and sys.getrefcount(array.base) <= ONE_HOLDER


def aligned_empty(shape: Shape, dtype: np.dtype) -> np.ndarray:
    """`np.empty`, starting on a cache line. Its `base` is an array that nothing else uses."""
    size = math.prod(shape) * dtype.itemsize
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
