"""Jobs: "for every index in this shape, store that expression there".

Memory is reached through strides, so a transpose, slice or broadcast only changes numbers here,
and costs nothing at run time.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..ops import Primitive, Shape
from .terms import Source


@dataclass(eq=False)
class Buffer:
    """A flat array: one of the call's own if it has a source, else a constant or a temporary."""

    size: int
    dtype: np.dtype
    source: Source | None = None
    constant: np.ndarray | None = None
    writers: list[Job | Call] = field(default_factory=list)
    readers: list[Job | Call] = field(default_factory=list)


class Access(NamedTuple):
    """buffer[offset + sum(index[i] * strides[i]) + lookup * lookup_stride]."""

    buffer: Buffer
    strides: Shape
    offset: int = 0
    lookup: Access | None = None  # an array of positions, for `take` and `scatter_add`
    lookup_stride: int = 0

    @property
    def dtype(self) -> np.dtype:
        return self.buffer.dtype


class Number(NamedTuple):
    value: Any
    dtype: np.dtype


class Calc(NamedTuple):
    name: str  # of an elementwise primitive
    args: tuple[Expr, ...]
    dtype: np.dtype


type Expr = Access | Number | Calc
Move = Callable[[Access], Access]


class Reduction(NamedTuple):
    kind: str  # "add", "maximum" or "minimum"
    shape: Shape  # the reduced axes, which follow the job's own in the operands' strides
    operands: tuple[Expr, ...]  # one, or the two factors of a product
    incoming: int | None = None  # the factor whose zeros pass no NaN


@dataclass(eq=False)
class Job:
    shape: Shape  # without axes of size 1; the last is the one that vectors run along
    target: Access
    value: Expr | Reduction
    needs: list[Job | Call] = field(default_factory=list)  # what must run first

    def reads(self) -> Iterator[Access]:
        yield from accesses(self.value)
        if self.target.lookup:
            yield self.target.lookup

    def moved(self, shape: Shape, move: Move) -> Job:
        return replace(
            self, shape=shape, target=mapped(self.target, move), value=mapped(self.value, move)
        )


@dataclass(eq=False)
class Call:
    """A primitive that has no loops here, and runs in NumPy between two kernels."""

    op: Primitive
    operands: list[tuple[Access | Number, Shape]]
    settings: Sequence[Any]
    shape: Shape
    target: Access
    needs: list[Job | Call] = field(default_factory=list)

    def reads(self) -> Iterator[Access]:
        for operand, _ in self.operands:
            yield from accesses(operand)


def accesses(expr: Expr | Reduction) -> Iterator[Access]:
    if isinstance(expr, Access):
        yield expr
        if expr.lookup:
            yield expr.lookup
    elif not isinstance(expr, Number):
        for arg in expr.args if isinstance(expr, Calc) else expr.operands:
            yield from accesses(arg)


def mapped(expr: Any, move: Move) -> Any:
    """The same expression, with every access moved."""
    if isinstance(expr, Access):
        return move(expr._replace(lookup=move(expr.lookup)) if expr.lookup else expr)
    if isinstance(expr, Calc):
        return Calc(expr.name, tuple(mapped(arg, move) for arg in expr.args), expr.dtype)
    if isinstance(expr, Reduction):
        return expr._replace(operands=tuple(mapped(arg, move) for arg in expr.operands))
    return expr


def weight(expr: Expr | Reduction) -> int:
    """Roughly how many instructions an expression takes."""
    if isinstance(expr, Reduction):
        return sum(map(weight, expr.operands))
    if isinstance(expr, Calc):
        own = 12 if expr.name in SLOW_FUNCTIONS else 1
        return own + sum(map(weight, expr.args))
    return int(isinstance(expr, Access))


SLOW_FUNCTIONS = {"exp", "expm1", "log", "log1p", "tanh", "erf", "sqrt", "div"}


def dense_strides(shape: Shape, order: Sequence[int] | None = None) -> Shape:
    """Strides that fill memory with no gaps. `order` lists the axes from outermost to innermost."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        if shape[axis] > 1:
            strides[axis], step = step, step * shape[axis]
    return tuple(strides)


def reordered(axes: Sequence[int]) -> Move:
    return lambda access: access._replace(strides=tuple(access.strides[axis] for axis in axes))


def broadcast(rank: int) -> Move:
    """Axes of size 1 always have stride 0, so only the new axes in front need one."""
    return lambda access: access._replace(
        strides=(0,) * (rank - len(access.strides)) + access.strides
    )


def sliced(key: Sequence[int | range | None]) -> Move:
    def move(access: Access) -> Access:
        old, strides, offset = iter(access.strides), [], access.offset
        for part in key:
            stride = 0 if part is None else next(old)
            if isinstance(part, int):
                offset += part * stride
                continue
            offset += part.start * stride if part else 0
            strides.append(part.step * stride if part and len(part) > 1 else 0)
        return access._replace(strides=tuple(strides), offset=offset)

    return move


class NeedsCopy(Exception):
    """No strides give this reshape."""


def reshaped(old: Shape, new: Shape) -> Move:
    def move(access: Access) -> Access:
        # Runs of axes that step evenly act as one long axis, which can then be cut anywhere.
        runs: list[list[int]] = []
        for size, stride in zip(old, access.strides):
            if runs and size > 1 and runs[-1][1] == size * stride:
                runs[-1] = [runs[-1][0] * size, stride]
            elif size > 1:
                runs.append([size, stride])
        strides = []
        for size in reversed(new):
            if size == 1:
                strides.append(0)
                continue
            length, stride = runs.pop()
            if length % size:
                raise NeedsCopy
            strides.append(stride)
            if length > size:
                runs.append([length // size, stride * size])
        return access._replace(strides=(*reversed(strides), *access.strides[len(old) :]))

    return move


def footprint(access: Access, shape: Shape) -> int:
    """How many different entries an access reaches."""
    return math.prod(size for size, stride in zip(shape, access.strides) if stride)


def merged_axes(shape: Shape, every: Sequence[Shape]) -> tuple[Shape, list[int]]:
    """Join neighbouring axes that step evenly in all the strides: the new shape, and kept axes."""
    sizes: list[int] = []
    kept: list[int] = []
    for axis, size in enumerate(shape):
        if kept and all(strides[kept[-1]] == size * strides[axis] for strides in every):
            sizes[-1], kept[-1] = sizes[-1] * size, axis
        else:
            sizes.append(size)
            kept.append(axis)
    return tuple(sizes), kept


def product_of(reduction: Reduction) -> Expr:
    """A product's two factors as one expression."""
    dtype, zero = reduction.operands[0].dtype, Number(0, reduction.operands[0].dtype)
    product = Calc("mul", reduction.operands, dtype)
    if reduction.incoming is None:
        return product
    is_zero = Calc("equal", (reduction.operands[reduction.incoming], zero), np.dtype(bool))
    return Calc("where", (is_zero, zero, product), dtype)
