"""Python's operators on Values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.value import Value
from . import arithmetic as each
from .arguments import as_value
from .arithmetic import Binary
from .products import matmul

Operand = Value | float | int | np.ndarray | np.generic | list | tuple


def _on_booleans(function: Callable[..., Value], symbol: str) -> Callable[..., Value]:
    def checked(*operands: Any) -> Value:
        for operand in map(as_value, operands):
            if operand.dtype.kind != "b":
                raise TypeError(
                    f"{symbol} needs booleans, but got {operand.dtype}: put each comparison in "
                    "brackets, as in (x > 0) & (x < 1)"
                )
        return function(*operands)

    return checked


def _swapped(function: Binary) -> Binary:
    return lambda self, other: function(other, self)


def _comparison(function: Binary) -> Binary:
    # NotImplemented lets `value == None` be False, as it is for any other object.
    return lambda a, b: function(a, b) if isinstance(b, Operand) else NotImplemented


BINARY: dict[str, Binary] = {
    "add": each.plus,
    "sub": each.minus,
    "mul": each.mul,
    "truediv": each.over,
    "floordiv": each.floor_divide,
    "mod": each.remainder,
    "pow": each.pow,
    "matmul": matmul,
    "and": _on_booleans(each.logical_and, "&"),
    "or": _on_booleans(each.logical_or, "|"),
    "xor": _on_booleans(each.logical_xor, "^"),
}
UNARY: dict[str, Callable[..., Value]] = {
    "neg": each.neg,
    "abs": each.abs,
    "pos": as_value,
    "invert": _on_booleans(each.logical_not, "~"),
}

for name, binary in BINARY.items():
    setattr(Value, f"__{name}__", binary)
    setattr(Value, f"__r{name}__", _swapped(binary))
for name, unary in UNARY.items():
    setattr(Value, f"__{name}__", unary)
for test in (each.lt, each.le, each.gt, each.ge, each.eq, each.ne):
    setattr(Value, f"__{test.__name__}__", _comparison(test))
