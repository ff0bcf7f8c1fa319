"""Vector: a row of numbers in one or more registers, with NumPy's arithmetic."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from .control import I32, WRITING, builder, intrinsic

BOOL, BIT = np.dtype(bool), ir.IntType(1)


def scalar_type(dtype: np.dtype) -> ir.Type:
    """A dtype in memory. Floats other than the usual two are only ever moved, as integers."""
    floats = {"float32": ir.FloatType(), "float64": ir.DoubleType()}
    return floats.get(dtype.name) or ir.IntType(8 * dtype.itemsize)


def vector_type(dtype: np.dtype) -> ir.VectorType:
    return ir.VectorType(BIT if dtype == BOOL else scalar_type(dtype), WRITING.get().lanes)


def suffix(kind: ir.VectorType) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


def shuffle(a: ir.Value, b: ir.Value, order: Sequence[int]) -> ir.Value:
    return builder().shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(order)), list(order)))


def splat(scalar: ir.Value) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, WRITING.get().lanes), None)
    return shuffle(builder().insert_element(empty, scalar, I32(0)), empty, [0] * empty.type.count)


def first_lanes(count: int) -> ir.Value:
    kind = vector_type(BOOL)
    return ir.Constant(kind, [int(lane < count) for lane in range(kind.count)])


def constant(number: Any, dtype: np.dtype) -> Vector:
    kind = vector_type(dtype)
    number = (
        float(number) if isinstance(kind.element, ir.FloatType | ir.DoubleType) else int(number)
    )
    register = ir.FormattedConstant(kind.element, f"splat ({ir.Constant(kind.element, number)})")
    register.type = kind  # LLVM's short spelling, which llvmlite has no class for
    return Vector([register], dtype)


def each(emit: Callable[..., ir.Value], *operands: Any, dtype: np.dtype | None = None) -> Vector:
    """Emit an instruction for each register. An operand with one register serves them all."""
    like = [operand for operand in operands if isinstance(operand, Vector)][-1]
    vectors = [v if isinstance(v, Vector) else constant(v, like.dtype) for v in operands]
    count = max(len(vector.registers) for vector in vectors)
    registers = [emit(*[vector.register(i) for vector in vectors]) for i in range(count)]
    return Vector(registers, like.dtype if dtype is None else dtype)


def _arithmetic(on_floats: str, on_integers: str, swapped: bool = False) -> Any:
    def operator(self: Vector, other: Any) -> Vector:
        emit = getattr(builder(), on_floats if self.dtype.kind == "f" else on_integers)
        return each(emit, other, self) if swapped else each(emit, self, other)

    return operator


def _comparison(symbol: str) -> Any:
    def operator(self: Vector, other: Any) -> Vector:
        code = builder()
        on_floats = code.fcmp_unordered if symbol == "!=" else code.fcmp_ordered
        emit = on_floats if self.dtype.kind == "f" else code.icmp_signed
        return each(lambda a, b: emit(symbol, a, b), self, other, dtype=BOOL)

    return operator


class Vector:
    def __init__(self, registers: list[ir.Value], dtype: np.dtype) -> None:
        self.registers, self.dtype = registers, dtype

    def register(self, i: int) -> ir.Value:
        return self.registers[i if len(self.registers) > 1 else 0]

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swapped=True)
    __and__, __or__ = _arithmetic("", "and_"), _arithmetic("", "or_")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr")
    __lt__, __le__, __gt__, __eq__, __ne__ = map(_comparison, ("<", "<=", ">", "==", "!="))

    def __neg__(self) -> Vector:
        return each(builder().fneg, self) if self.dtype.kind == "f" else 0 - self

    def view(self, dtype: np.dtype) -> Vector:
        """The same bits as another dtype."""
        return each(lambda x: builder().bitcast(x, vector_type(dtype)), self, dtype=dtype)

    def astype(self, dtype: np.dtype) -> Vector:
        if dtype == BOOL:
            return self != 0
        have, want = vector_type(self.dtype), vector_type(dtype)
        signed, grows = (
            self.dtype.kind == "i",
            self.dtype == BOOL or self.dtype.itemsize < dtype.itemsize,
        )
        if have == want:
            return Vector(self.registers, dtype)
        if self.dtype.kind == "f":
            instruction = "fpext" if grows else "fptrunc"
        elif dtype.kind == "f":
            instruction = "sitofp" if signed else "uitofp"
        else:
            instruction = "trunc" if not grows else "sext" if signed else "zext"
        return each(lambda x: getattr(builder(), instruction)(x, want), self, dtype=dtype)


def llvm_function(name: str) -> Callable[..., Vector]:
    def emit(*args: ir.Value) -> ir.Value:
        return intrinsic(f"llvm.{name}.{suffix(args[0].type)}", args[0].type, *args)

    return lambda *operands: each(emit, *operands)


multiply_add = llvm_function("fmuladd")


def where(condition: Vector, a: Any, b: Any) -> Vector:
    return each(builder().select, condition, a, b)


def has_nan(x: Vector) -> ir.Value:
    code, registers = builder(), x.registers
    found = code.fcmp_unordered("uno", registers[0], registers[-1])
    for a, b in zip(registers[1:-1], registers[-2:0:-1]):
        found = code.or_(found, code.fcmp_unordered("uno", a, b))
    return intrinsic(f"llvm.vector.reduce.or.{suffix(found.type)}", BIT, found)
