"""Elementwise functions. Their descriptions call one operand x, and two a and b."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..engine.modes import DEFAULT, MODE
from ..engine.scalars import PairNode
from ..engine.value import Value, apply, method, wrap
from .arguments import as_float, as_value, float_dtype, promoted, promoted_floats

__all__ = [
    "abs", "acos", "add", "asin", "atan", "atan2", "ceil", "clamp", "clip", "cos", "cosh", "div",
    "eq", "erf", "exp", "expm1", "floor", "floor_divide", "ge", "gt", "isfinite", "isinf", "isnan",
    "le", "log", "log10", "log1p", "log2", "logical_and", "logical_not", "logical_or",
    "logical_xor", "lt", "maximum", "minimum", "mul", "ne", "neg", "pow", "reciprocal", "relu",
    "remainder", "round", "rsqrt", "sigmoid", "sign", "sin", "sinh", "sqrt", "square", "sub", "tan",
    "tanh", "where",
]  # fmt: skip

Binary = Callable[[Any, Any], Value]


def publish(function: Any, name: str, doc: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return method(function)


def _unary(op: ops.Primitive, doc: str, read: Callable[[Any], Value] = as_float) -> Any:
    scalar = op.scalar

    def function(input: Any) -> Value:
        # A scalar graph spends all its time here and in `_binary`, so floats skip `apply`.
        x: Any = input._data if type(input) is Value else None
        if type(x) is float and scalar and MODE.get() is DEFAULT:
            try:
                out = scalar(x)
                return wrap(out, input._node and Node(op, (input._node,), (x,), out))
            except ArithmeticError, ValueError:
                pass  # NumPy has an answer: inf or NaN
        return apply(op, read(input))

    return publish(function, op.name, doc)


def _binary(op: ops.Primitive, name: str, doc: str, read: Callable[..., Any] = promoted) -> Binary:
    scalar = op.scalar

    def function(input: Any, other: Any) -> Value:
        a, b = input, other
        x, x_node = (a._data, a._node) if isinstance(a, Value) else (a, None)
        y, y_node = (b._data, b._node) if isinstance(b, Value) else (b, None)
        if scalar and (type(x) is float or type(y) is float) and MODE.get() is DEFAULT:
            try:
                if x_node and y_node and type(x) is type(y):
                    out = scalar(x, y)
                    return wrap(out, PairNode(op, x_node, y_node, x, y, out))
                x, y = float(x) if type(x) is int else x, float(y) if type(y) is int else y
                if (x_node or y_node) and type(x) is type(y):
                    parents = (
                        x_node or getattr(a, "_name", None),
                        y_node or getattr(b, "_name", None),
                    )
                    return wrap(out := scalar(x, y), Node(op, parents, (x, y), out))
            except ArithmeticError, ValueError:
                pass
        return apply(op, *read(a, b))

    return publish(function, name, doc)


def _whole_division(op: ops.Primitive, doc: str) -> Binary:
    def function(input: Any, other: Any) -> Value:
        a, b = promoted(input, other)
        if "f" not in (a.dtype.kind, b.dtype.kind) and not np.all(b._array()):
            raise ZeroDivisionError(f"{op.name}: an integer cannot be divided by 0")
        return apply(op, a, b)

    return publish(function, op.name, doc)


floor_divide = _whole_division(ops.floor_divide, "a // b.")
remainder = _whole_division(ops.remainder, "a % b, which has the sign of b.")
# The operators call these three directly: `add`, `sub` and `div` take options, which costs time.
plus = _binary(ops.add, "add", "")
minus = _binary(ops.sub, "sub", "")
over = _binary(ops.div, "div", "", promoted_floats)
mul = _binary(ops.mul, "mul", "a * b, entry by entry.")
atan2 = _binary(ops.atan2, "atan2", "The angle of the point (b, a).", promoted_floats)
maximum = _binary(ops.maximum, "maximum", "The larger of a and b. A tie shares the gradient.")
minimum = _binary(ops.minimum, "minimum", "The smaller of a and b. A tie shares the gradient.")
lt = _binary(ops.less, "lt", "a < b.")
le = _binary(ops.less_equal, "le", "a <= b.")
eq = _binary(ops.equal, "eq", "a == b.")
ne = _binary(ops.not_equal, "ne", "a != b.")
gt = publish(lambda input, other: lt(other, input), "gt", "a > b.")
ge = publish(lambda input, other: le(other, input), "ge", "a >= b.")
logical_and = _binary(ops.logical_and, "logical_and", "a and b.")
logical_or = _binary(ops.logical_or, "logical_or", "a or b.")
logical_not = _unary(ops.logical_not, "not x.", as_value)
_power = _binary(ops.power, "pow", "")

neg = _unary(ops.neg, "-x.", as_value)
abs = _unary(ops.absolute, "|x|. Its slope at 0 is taken as 0.", as_value)
relu = _unary(ops.relu, "max(x, 0). Its slope at 0 is taken as 0.", as_value)
sign = _unary(ops.sign, "-1, 0 or 1.", as_value)
floor = _unary(ops.floor, "Round down.", as_value)
ceil = _unary(ops.ceil, "Round up.", as_value)
_round = _unary(ops.rint, "")
exp = _unary(ops.exp, "e**x.")
expm1 = _unary(ops.expm1, "e**x - 1, exact near 0.")
log = _unary(ops.log, "The natural logarithm.")
log1p = _unary(ops.log1p, "log(1 + x), exact near 0.")
sqrt = _unary(ops.sqrt, "The square root.")
sin = _unary(ops.sin, "The sine.")
cos = _unary(ops.cos, "The cosine.")
tan = _unary(ops.tan, "The tangent.")
asin = _unary(ops.asin, "The inverse sine.")
acos = _unary(ops.acos, "The inverse cosine.")
atan = _unary(ops.atan, "The inverse tangent.")
sinh = _unary(ops.sinh, "The hyperbolic sine.")
cosh = _unary(ops.cosh, "The hyperbolic cosine.")
tanh = _unary(ops.tanh, "The hyperbolic tangent.")
erf = _unary(ops.erf, "The error function.")
isfinite = _unary(ops.isfinite, "Where x is neither infinite nor NaN.")
isnan = publish(lambda input: ne(input, input), "isnan", "Where x is NaN.")
isinf = publish(lambda input: eq(abs(input), math.inf), "isinf", "Where x is infinite.")
log2 = publish(lambda input: log(input) / math.log(2), "log2", "The logarithm to base 2.")
log10 = publish(lambda input: log(input) / math.log(10), "log10", "The logarithm to base 10.")
square = publish(lambda input: pow(input, 2), "square", "x**2.")
rsqrt = publish(lambda input: pow(input, -0.5), "rsqrt", "1 / sqrt(x).")
reciprocal = publish(lambda input: div(1.0, input), "reciprocal", "1 / x.")
_sigmoid = _unary(ops.sigmoid, "")


@method
def add(input: Any, other: Any, *, alpha: Any = None) -> Value:
    """a + alpha * b."""
    return plus(input, other if alpha is None else _scaled(other, alpha))


@method
def sub(input: Any, other: Any, *, alpha: Any = None) -> Value:
    """a - alpha * b."""
    return minus(input, other if alpha is None else _scaled(other, alpha))


@method
def logical_xor(input: Any, other: Any) -> Value:
    """a or b, but not both."""
    return ne(ne(input, 0), ne(other, 0))


def _scaled(x: Any, factor: Any) -> Any:
    return x * factor if isinstance(x, int | float) else mul(x, factor)


@method
def div(input: Any, other: Any, *, rounding_mode: str | None = None) -> Value:
    """a / b, which may be rounded: "floor" rounds down, and "trunc" toward zero."""
    if rounding_mode is None:
        return over(input, other)
    if rounding_mode not in ("floor", "trunc"):
        raise ValueError(f"div: rounding_mode is 'floor' or 'trunc', but got {rounding_mode!r}")
    a, b = promoted(input, other)
    return a // b if rounding_mode == "floor" else abs(a) // abs(b) * sign(a) * sign(b)


@method
def round(input: Any, decimals: int = 0) -> Value:
    """Round to the nearest number with that many decimals, and halves to even."""
    x = as_value(input)
    if decimals:
        floats = x if x.dtype.kind == "f" else x.double()
        return (_round(floats * 10.0**decimals) / 10.0**decimals).to(x.dtype)
    return _round(x) if x.dtype.kind == "f" else x.clone()


@method
def sigmoid(input: Any) -> Value:
    """1 / (1 + e**-x). The result remembers x, so that cross-entropy on it is exact."""
    x = as_float(input)
    out = _sigmoid(x)
    out._logits = wrap(x._operand(), out._node and x._node)
    return out


@method
def pow(input: Any, exponent: Any) -> Value:
    """input ** exponent. A negative base with a fractional exponent gives NaN."""
    if type(exponent) in (int, float) and -8 <= exponent <= 8 and (2 * exponent) % 1 == 0:
        whole = type(exponent) is int and exponent >= 0
        input = as_value(input) if whole else as_float(input)
        return apply(ops.power_by, input, exponent if input.dtype.kind != "f" else _plain(exponent))
    if as_value(input).dtype.kind != "f":
        powers = as_value(exponent)
        if powers.dtype.kind == "i" and np.any(powers._array() < 0):
            input = as_float(input)  # the result is a fraction
    return _power(input, exponent)


def _plain(number: float) -> float:
    return int(number) if number % 1 == 0 else number


def where(condition: Any, input: Any = None, other: Any = None) -> Any:
    """`input` where the condition holds, else `other`. The branch not taken passes no NaN back.

    Given the condition alone, it is `nonzero(condition, as_tuple=True)`.
    """
    condition = as_value(condition)
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if condition.dtype.kind != "b":
        raise TypeError(
            f"where: the condition must be boolean, but got {condition.dtype}: "
            "compare it with something, as in x > 0"
        )
    a, b = promoted(input, other)
    if isinstance(input, int | float) and isinstance(other, int | float) and a.dtype.kind == "f":
        a, b = (as_value(number, float_dtype(condition)) for number in (input, other))
    return apply(ops.where, condition, a, b)


publish(lambda x, condition, other: where(condition, x, other), "where", "x where true, or other.")


@method
def clamp(input: Any, min: Any = None, max: Any = None) -> Value:
    """Limit x to [min, max]. The gradient passes where x is inside, or on a limit."""
    if min is None and max is None:
        raise ValueError("clamp needs min, max or both")
    x = as_value(input)
    if min is not None:
        x = where(lt(x, min), min, x)
    if max is not None:
        x = where(gt(x, max), max, x)
    return x


clip = Value.clip = clamp  # type: ignore[attr-defined]
