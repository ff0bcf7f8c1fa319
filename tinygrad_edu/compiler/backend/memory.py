"""Arrays that kernels load from and store to, and the registers that they accumulate in."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from . import maths
from .control import I32, WRITING, Index, builder, intrinsic, least, loop, raw, variable
from .vectors import (
    BOOL,
    Vector,
    constant,
    first_lanes,
    multiply_add,
    scalar_type,
    shuffle,
    splat,
    suffix,
    vector_type,
)


def _registers(width: int) -> Iterator[tuple[int, int, int]]:
    """For each register of a row: its number, its first lane, and how many lanes are in use."""
    lanes = WRITING.get().lanes
    for i, first in enumerate(range(0, width, lanes)):
        yield i, first, min(lanes, width - first)


class Array:
    def __init__(self, pointer: ir.Value, dtype: np.dtype) -> None:
        self.pointer, self.dtype, self.entry = pointer, dtype, scalar_type(dtype)

    def at(self, position: Any) -> Array:
        if isinstance(position, int) and position == 0:
            return self
        pointer = builder().gep(self.pointer, [raw(position)], source_etype=self.entry)
        return Array(pointer, self.dtype)

    def _scalar(self, position: Any) -> ir.Value:
        return builder().load(self.at(position).pointer, typ=self.entry)

    def index(self, position: Any) -> Index:
        return Index(self._scalar(position))

    def column(self, position: Any, offsets: Sequence[int]) -> Iterator[Vector]:
        """Single entries, each in every lane. They are loaded as they are needed."""
        start = self.at(position)
        return (start.load(offset, 1) for offset in offsets)

    def load(self, position: Any, width: int, stride: int = 1, plus: Any = None) -> Vector:
        """`width` entries, `stride` apart, each moved on by its lane of `plus`."""
        code, start = builder(), self.at(position)
        kind = ir.VectorType(self.entry, WRITING.get().lanes)
        registers = []
        for i, first, count in _registers(width):
            if plus is None and (width == 1 or stride == 0):
                registers = [splat(start._scalar(0))]
                break
            pointer, register = start.at(first * stride).pointer, ir.Constant(kind, None)
            if stride != 1 or plus is not None:
                for lane in range(count):
                    offset: Any = (first + lane) * stride
                    if plus is not None:
                        offset = Index(code.extract_element(plus.register(i), I32(lane))) + offset
                    register = code.insert_element(register, start._scalar(offset), I32(lane))
            elif count == kind.count:
                register = code.load(pointer, typ=kind, align=1)
            else:
                name = f"llvm.masked.load.{suffix(kind)}.p0"
                register = intrinsic(name, kind, pointer, I32(1), first_lanes(count), register)
            registers.append(register)
        if self.dtype == BOOL:
            return Vector(registers, np.dtype(np.int8)) != 0
        return Vector(registers, self.dtype)

    def store(self, position: Any, row: Vector, width: int, stride: int = 1) -> None:
        code, start = builder(), self.at(position)
        row = row.astype(np.dtype(np.int8)) if self.dtype == BOOL else row
        for i, first, count in _registers(width):
            register = row.register(i)
            if stride != 1 or count == 1:
                for lane in range(count):
                    entry = code.extract_element(register, I32(lane))
                    code.store(entry, start.at((first + lane) * stride).pointer)
            elif count & (count - 1) == 0:
                if count < register.type.count:
                    register = shuffle(register, register, range(count))
                code.store(register, start.at(first).pointer, align=1)
            else:
                name = f"llvm.masked.store.{suffix(register.type)}.p0"
                pointer = start.at(first).pointer
                intrinsic(name, ir.VoidType(), register, pointer, I32(1), first_lanes(count))


def local(dtype: np.dtype, size: int) -> Array:
    """A small array on the stack."""
    return Array(variable(vector_type(dtype), -(-size // WRITING.get().lanes)), dtype)


class Total:
    """A running sum, maximum or minimum for each of `width` lanes."""

    def __init__(self, combine: Callable[..., Vector], dtype: np.dtype, width: int) -> None:
        limits = (
            (-math.inf, math.inf)
            if dtype.kind == "f"
            else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
        start = {maths.add: 0, maths.maximum: limits[0], maths.minimum: limits[1]}[combine]
        self.combine, self.dtype, self.width = combine, dtype, width
        self.slots = [variable(vector_type(dtype)) for _ in _registers(width)]
        self.set(constant(start, dtype))

    def by_lane(self) -> Vector:
        kind = vector_type(self.dtype)
        return Vector([builder().load(slot, typ=kind) for slot in self.slots], self.dtype)

    def set(self, row: Vector) -> None:
        for i, slot in enumerate(self.slots):
            builder().store(row.register(i), slot)

    def include(self, row: Vector, width: int | None = None) -> None:
        """Take in a row, or only its first `width` lanes."""
        old = self.by_lane()
        old.registers = old.registers[: len([*_registers(width or self.width)])]
        new = self.combine(old, row)
        for i, _, count in _registers(width or self.width):
            register = new.register(i)
            if width and count < register.type.count:
                register = builder().select(first_lanes(count), register, old.register(i))
            builder().store(register, self.slots[i])

    def of_all_lanes(self) -> Vector:
        """The lanes combined, in the first of them."""
        total, *others = (Vector([register], self.dtype) for register in self.by_lane().registers)
        for other in others:
            total = self.combine(total, other)
        lanes = WRITING.get().lanes
        for level in reversed(range((min(self.width, lanes) - 1).bit_length())):
            register = total.register(0)
            swapped = shuffle(register, register, [lane ^ (1 << level) for lane in range(lanes)])
            total = self.combine(total, Vector([swapped], self.dtype))
        return total


class Tile:
    """A block of a matrix product's result, in registers."""

    def __init__(self, dtype: np.dtype, height: int, width: int) -> None:
        self.rows = [Total(maths.add, dtype, width) for _ in range(height)]

    def add_outer_product(self, column: Iterator[Vector], row: Vector) -> None:
        for total, entry in zip(self.rows, column):
            total.set(multiply_add(entry, row, total.by_lane()))

    def to_memory(self) -> Array:
        padded = len(self.rows[0].slots) * WRITING.get().lanes
        results = local(self.rows[0].dtype, len(self.rows) * padded)
        for i, total in enumerate(self.rows):
            results.store(i * padded, total.by_lane(), padded)
        return results


def transpose(source: Array, stride: int, height: int, length: int, target: Array) -> None:
    """Copy `height` rows, `stride` apart and `length` long, to `length` rows of whole vectors."""
    lanes = WRITING.get().lanes
    padded, span, half = -(-height // lanes) * lanes, min(length, lanes), lanes // 2
    zips = [[start + i // 2 + lanes * (i % 2) for i in range(lanes)] for start in (0, half)]
    for top in loop(0, padded, lanes):
        for column in loop(0, length, lanes):
            left = least(column, length - span) if length % lanes else column
            numbers = [
                top + i if height == padded else least(top + i, height - 1) for i in range(lanes)
            ]
            rows = [source.load(n * stride + left, span).register(0) for n in numbers]
            for _ in range(lanes.bit_length() - 1):  # zipping the halves log2(n) times transposes
                rows = [shuffle(a, b, order) for a, b in zip(rows, rows[half:]) for order in zips]
            for i, row in enumerate(rows[:span]):
                target.store((left + i) * padded + top, Vector([row], source.dtype), lanes)


def words(pointer: ir.Value) -> Array:
    """An array of 64-bit integers, which may be addresses."""
    return Array(pointer, np.dtype(np.int64))


def address_in(array: Array, position: Any) -> ir.Value:
    return builder().load(array.at(position).pointer, typ=ir.PointerType())
