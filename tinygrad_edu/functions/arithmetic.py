"""Operators and elementwise functions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..engine.modes import DEFAULT, MODE
from ..engine.value import Value, apply, method, wrap
from .arguments import as_float, as_value, promoted

__all__ = [
    "abs", "acos", "add", "asin", "atan", "atan2", "ceil", "clamp", "clip", "cos", "cosh", "div",
    "eq", "erf", "exp", "expm1", "floor", "floor_divide", "ge", "gt", "isfinite", "isinf", "isnan",
    "le", "log", "log10", "log1p", "log2", "logical_and", "logical_not", "logical_or",
    "logical_xor", "lt", "maximum", "minimum", "mul", "ne", "neg", "pow", "reciprocal", "relu",
    "remainder", "round", "rsqrt", "sigmoid", "sign", "sin", "sinh", "sqrt", "square", "sub", "tan",
    "tanh", "where",
]  # fmt: skip

Operand = Value | float | int | np.ndarray | np.generic | list | tuple
Binary = Callable[[Any, Any], Value]


def publish(function: Any, name: str, doc: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return method(function)


def _unary(op: ops.Primitive, doc: str, read: Callable[[Any], Value] = as_float) -> Any:
    def function(x: Any) -> Value:
        # A scalar graph spends all its time here and in `_binary`, so floats skip `apply`.
        if type(x) is Value and type(x._data) is float and op.scalar and MODE.get() is DEFAULT:
            try:
                out = op.scalar(x._data)
                return wrap(out, x._node and Node(op, (x._node,), (x._data,), out))
            except (ArithmeticError, ValueError):
                pass  # NumPy has an answer: inf or NaN
        return apply(op, read(x))

    return publish(function, op.name, doc)


def _binary(op: ops.Primitive, name: str, doc: str) -> Binary:
    scalar = op.scalar

    def function(a: Any, b: Any) -> Value:
        x, x_node = (a._data, a._node or a._name) if isinstance(a, Value) else (a, None)
        y, y_node = (b._data, b._node or b._name) if isinstance(b, Value) else (b, None)
        if type(x) is float or type(y) is float:
            x, y = float(x) if type(x) is int else x, float(y) if type(y) is int else y
            tracked = type(x_node) is Node or type(y_node) is Node
            if tracked and scalar and type(x) is type(y) and MODE.get() is DEFAULT:
                try:
                    out = scalar(x, y)
                    return wrap(out, Node(op, (x_node, y_node), (x, y), out))
                except (ArithmeticError, ValueError):
                    pass
        return apply(op, *promoted(a, b))

    return publish(function, name, doc)


def _whole_division(op: ops.Primitive, doc: str) -> Binary:
    def function(a: Any, b: Any) -> Value:
        a, b = promoted(a, b)
        if "f" not in (a.dtype.kind, b.dtype.kind) and not np.all(b._array()):
            raise ZeroDivisionError(f"{op.name}: an integer cannot be divided by 0")
        return apply(op, a, b)

    return publish(function, op.name, doc)


floor_divide = _whole_division(ops.floor_divide, "a // b.")
remainder = _whole_division(ops.remainder, "a % b, which has the sign of b.")
_add = _binary(ops.add, "add", "")
_sub = _binary(ops.sub, "sub", "")
mul = _binary(ops.mul, "mul", "a * b, entry by entry.")
_div = _binary(ops.div, "div", "")
_atan2 = _binary(ops.atan2, "atan2", "")
atan2 = publish(lambda y, x: _atan2(as_float(y), x), "atan2", "The angle of the point (x, y).")
maximum = _binary(ops.maximum, "maximum", "The larger of a and b. A tie shares the gradient.")
minimum = _binary(ops.minimum, "minimum", "The smaller of a and b. A tie shares the gradient.")
lt = _binary(ops.less, "lt", "a < b.")
le = _binary(ops.less_equal, "le", "a <= b.")
eq = _binary(ops.equal, "eq", "a == b.")
ne = _binary(ops.not_equal, "ne", "a != b.")
gt = publish(lambda a, b: lt(b, a), "gt", "a > b.")
ge = publish(lambda a, b: le(b, a), "ge", "a >= b.")
logical_and = _binary(ops.logical_and, "logical_and", "a and b.")
logical_or = _binary(ops.logical_or, "logical_or", "a or b.")
logical_xor = publish(lambda a, b: ne(ne(a, 0), ne(b, 0)), "logical_xor", "a or b, but not both.")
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
isnan = publish(lambda x: ne(x, x), "isnan", "Where x is NaN.")
isinf = publish(lambda x: eq(abs(x), math.inf), "isinf", "Where x is infinite.")
log2 = publish(lambda x: log(x) / math.log(2), "log2", "The logarithm to base 2.")
log10 = publish(lambda x: log(x) / math.log(10), "log10", "The logarithm to base 10.")
square = publish(lambda x: pow(x, 2), "square", "x**2.")
rsqrt = publish(lambda x: pow(x, -0.5), "rsqrt", "1 / sqrt(x).")
reciprocal = publish(lambda x: div(1.0, x), "reciprocal", "1 / x.")
_sigmoid = _unary(ops.sigmoid, "")


@method
def add(a: Any, b: Any, *, alpha: Any = None) -> Value:
    """a + alpha * b."""
    return _add(a, b if alpha is None else _scaled(b, alpha))


@method
def sub(a: Any, b: Any, *, alpha: Any = None) -> Value:
    """a - alpha * b."""
    return _sub(a, b if alpha is None else _scaled(b, alpha))


def _scaled(x: Any, factor: Any) -> Any:
    return x * factor if isinstance(x, int | float) else mul(x, factor)


@method
def div(a: Any, b: Any, *, rounding_mode: str | None = None) -> Value:
    """a / b, which may be rounded: "floor" rounds down, and "trunc" toward zero."""
    if rounding_mode is None:
        return _div(a, b)
    if rounding_mode not in ("floor", "trunc"):
        raise ValueError(f"div: rounding_mode is 'floor' or 'trunc', but got {rounding_mode!r}")
    a, b = promoted(a, b)
    return a // b if rounding_mode == "floor" else abs(a) // abs(b) * sign(a) * sign(b)


@method
def round(x: Any, decimals: int = 0) -> Value:
    """Round to the nearest number with that many decimals, and halves to even."""
    x = as_value(x)
    if decimals:
        return (_round(x * 10.0**decimals) / 10.0**decimals).to(x.dtype)
    return _round(x) if x.dtype.kind == "f" else x.clone()


@method
def sigmoid(x: Any) -> Value:
    """1 / (1 + e**-x). The result remembers x, so that cross-entropy on it is exact."""
    x = as_float(x)
    out = _sigmoid(x)
    out._logits = wrap(x._operand(), out._node and x._node)
    return out


@method
def pow(base: Any, exponent: Any) -> Value:
    """base ** exponent. A negative base with a fractional exponent gives NaN."""
    if type(exponent) in (int, float) and -8 <= exponent <= 8 and (2 * exponent) % 1 == 0:
        whole = type(exponent) is int and exponent >= 0
        base = as_value(base) if whole else as_float(base)
        return apply(ops.power_by, base, exponent if base.dtype.kind != "f" else _plain(exponent))
    if as_value(base).dtype.kind != "f":
        powers = as_value(exponent)
        if powers.dtype.kind == "i" and np.any(powers._array() < 0):
            base = as_float(base)  # the result is a fraction
    return _power(base, exponent)


def _plain(number: float) -> float:
    return int(number) if number % 1 == 0 else number


def where(condition: Any, a: Any = None, b: Any = None) -> Any:
    """`a` where the condition holds, else `b`. The branch not taken passes no NaN backward.

    Given the condition alone, it is `nonzero(condition, as_tuple=True)`.
    """
    condition = as_value(condition)
    if a is None and b is None:
        return condition.nonzero(as_tuple=True)
    if condition.dtype.kind != "b":
        raise TypeError(
            f"where: the condition must be boolean, but got {condition.dtype}: "
            "compare it with something, as in x > 0"
        )
    return apply(ops.where, condition, *promoted(a, b))


publish(lambda a, condition, b: where(condition, a, b), "where", "This where true, else b.")


@method
def clamp(x: Any, min: Any = None, max: Any = None) -> Value:
    """Limit x to [min, max]. The gradient passes where x is inside, or on a limit."""
    if min is None and max is None:
        raise ValueError("clamp needs min, max or both")
    x = as_value(x)
    if min is not None:
        x = where(lt(x, min), min, x)
    if max is not None:
        x = where(gt(x, max), max, x)
    return x


clip = Value.clip = clamp  # type: ignore[attr-defined]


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


def define_operator(name: str, function: Binary) -> None:
    setattr(Value, f"__{name}__", function)
    setattr(Value, f"__r{name}__", _swapped(function))


for _name, _function in {
    "add": _add,
    "sub": _sub,
    "mul": mul,
    "truediv": _div,
    "floordiv": floor_divide,
    "mod": remainder,
    "pow": pow,
    "and": _on_booleans(logical_and, "&"),
    "or": _on_booleans(logical_or, "|"),
    "xor": _on_booleans(logical_xor, "^"),
}.items():
    define_operator(_name, _function)
for _name, _function in {
    **{test.__name__: _comparison(test) for test in (lt, le, gt, ge, eq, ne)},
    "neg": neg,
    "abs": abs,
    "pos": as_value,
    "invert": _on_booleans(logical_not, "~"),
}.items():
    setattr(Value, f"__{_name}__", _function)
