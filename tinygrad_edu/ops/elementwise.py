"""Primitives that treat each entry alone. Operands broadcast; the backward walk undoes that."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.special import erf as _exact_erf

from .primitive import Data, Primitive, Rule, dtype_of


def pointwise(
    name: str, forward: Callable[..., Data], *rules: Rule | None, **traits: Any
) -> Primitive:
    traits.setdefault("shielded", True)
    hint = "aligned from the right, sizes must be equal or 1; reshape or transpose one operand"
    return Primitive(name, forward, rules, elementwise=True, hint=hint, **traits)


# Arithmetic

add = pointwise(
    "add",
    np.add,
    lambda g, out, a, b: g,
    lambda g, out, a, b: g,
    scalar=operator.add,
    shielded=False,
)
sub = pointwise(
    "sub",
    np.subtract,
    lambda g, out, a, b: g,
    lambda g, out, a, b: -g,
    scalar=operator.sub,
    shielded=False,
)
mul = pointwise(
    "mul",
    np.multiply,
    lambda g, out, a, b: g * b,
    lambda g, out, a, b: g * a,
    scalar=operator.mul,
)
div = pointwise(
    "div",
    np.true_divide,
    lambda g, out, a, b: g / b,
    lambda g, out, a, b: -g * out / b,
    scalar=operator.truediv,
)
neg = pointwise("neg", np.negative, lambda g, out, x: -g, scalar=operator.neg, shielded=False)
power = pointwise(
    "power",
    np.power,
    # At a = 0, both a**0 and 0**b are flat, though the usual formulas give 0 * inf.
    lambda g, out, a, b: g * b * power(where((a == 0) & (b == 0), 1.0, a), b - 1),
    lambda g, out, a, b: g * out * log(where((a == 0) & (b >= 0), 1.0, a)),
    scalar=math.pow,
)


def _by_products(x: Data, n: float) -> Data:
    if n < 0:
        return div(1.0, _by_products(x, -n))
    if n <= 1:
        return x if n == 1 else sqrt(x)
    return _by_products(x, n - 1) * x if n % 1 == 0 else _by_products(x, n - 0.5) * sqrt(x)


# A fixed whole or half exponent: products and square roots are much quicker than `np.power`.
power_by: Primitive = pointwise(
    "power_by",
    lambda x, n: _by_products(x, n) if n and dtype_of(x).kind == "f" else np.asarray(x) ** n,
    lambda g, out, x, n: g * n * (x if n == 2 else power_by(x, n - 1)) if n else g * 0.0,
    expand=lambda x, n: _by_products(x, n) if n and x.dtype.kind == "f" else None,
    scalar=math.pow,
    settings=1,
)

# Functions of one argument


def _relu(x: Data) -> Data:
    if type(x) is np.ndarray and x.size > 2**13 and x.dtype.kind == "f":
        return x.clip(0, np.inf)  # slower to start than `maximum`, but then three times as fast
    return np.maximum(x, 0)


exp = pointwise("exp", np.exp, lambda g, out, x: g * out, scalar=math.exp)
expm1 = pointwise("expm1", np.expm1, lambda g, out, x: g * exp(x), scalar=math.expm1)
log = pointwise("log", np.log, lambda g, out, x: g / x, scalar=math.log)
log1p = pointwise("log1p", np.log1p, lambda g, out, x: g / (1 + x), scalar=math.log1p)
sqrt = pointwise("sqrt", np.sqrt, lambda g, out, x: g / (2 * out), scalar=math.sqrt)
sin = pointwise("sin", np.sin, lambda g, out, x: g * cos(x), scalar=math.sin)
cos = pointwise("cos", np.cos, lambda g, out, x: -g * sin(x), scalar=math.cos)
tan = pointwise("tan", np.tan, lambda g, out, x: g * (1 + out * out), scalar=math.tan)
asin = pointwise("asin", np.arcsin, lambda g, out, x: g / sqrt(1 - x * x), scalar=math.asin)
acos = pointwise("acos", np.arccos, lambda g, out, x: -g / sqrt(1 - x * x), scalar=math.acos)
atan = pointwise("atan", np.arctan, lambda g, out, x: g / (1 + x * x), scalar=math.atan)
sinh = pointwise("sinh", np.sinh, lambda g, out, x: g * cosh(x), scalar=math.sinh)
cosh = pointwise("cosh", np.cosh, lambda g, out, x: g * sinh(x), scalar=math.cosh)
tanh = pointwise("tanh", np.tanh, lambda g, out, x: g * (1 - out * out), scalar=math.tanh)
absolute = pointwise("abs", np.abs, lambda g, out, x: g * sign(x), scalar=abs)
relu = pointwise(
    "relu",
    _relu,
    lambda g, out, x: where(x > 0, g, 0.0),
    scalar=lambda x: 0.0 if x <= 0 else x,
    shielded=False,
)


# erf(x) = tanh(x * P(x**2)) to within float32's rounding, for this P: a minimax fit, with the
# highest power first. It is over ten times as fast as SciPy, which works in float64.
_ERF_FIT = (
    1.41892905e-7, -5.66901367e-6, 8.76397799e-5, -6.19789337e-4, -1.91827197e-4, 0.102769055,
    1.12837927,
)  # fmt: skip


def _erf(x: Data) -> Data:
    if dtype_of(x) == np.float32:
        square = x * x
        total = square * _ERF_FIT[0] + _ERF_FIT[1]
        for coefficient in _ERF_FIT[2:]:
            total *= square
            total += coefficient
        return np.tanh(total * x)
    return _exact_erf(x)


def _sigmoid(x: Data) -> Data:
    return 1 / (1 + exp(-x))


def _softplus(x: Data) -> Data:
    return relu(x) + log1p(exp(-absolute(x)))  # log(1 + exp(x)), without its overflow


erf = pointwise(
    "erf", _erf, lambda g, out, x: g * (2 / math.sqrt(math.pi)) * exp(-x * x), scalar=math.erf
)
sigmoid = pointwise(
    "sigmoid",
    _sigmoid,
    lambda g, out, x: g * (out * (1 - out)),
    scalar=lambda x: 1 / (1 + math.exp(-x)),
    expand=_sigmoid,
)
softplus = pointwise("softplus", _softplus, lambda g, out, x: g * sigmoid(x), expand=_softplus)

# Steps: flat wherever they have a slope at all

sign: Primitive = pointwise("sign", np.sign, lambda g, out, x: where(False, g, 0.0), shielded=False)
floor = pointwise("floor", np.floor, *sign.rules, shielded=False)
ceil = pointwise("ceil", np.ceil, *sign.rules, shielded=False)
rint = pointwise("round", np.rint, *sign.rules, shielded=False)

# Choices


_INTEGERS = {size: np.dtype(f"i{size}") for size in (2, 4, 8)}


def _where(condition: Data, a: Data, b: Data) -> Data:
    if type(b) is float and b == 0 and type(a) is np.ndarray and a.dtype.char in "efd":
        # The case in every mask's rule. Multiplying the bits as integers has no branch to
        # mispredict, and unlike a product of floats it turns NaN to 0.
        return (a.view(_INTEGERS[a.itemsize]) * condition).view(a.dtype)
    if type(condition) is bool and type(a) is type(b) is float:
        return a if condition else b
    array = a if type(a) is np.ndarray else b
    if type(array) is np.ndarray and array.size > 2**12 and np.result_type(a, b) == np.float32:
        first, second = (np.asarray(x, np.float32).view(np.int32) for x in (a, b))
        return (((first ^ second) * condition) ^ second).view(np.float32)
    return np.where(condition, a, b)


def _share(g: Data, wins: Data, ties: Data) -> Data:
    return where(wins, g, where(ties, g * 0.5, 0.0))


where: Primitive = pointwise(
    "where",
    _where,
    None,
    lambda g, out, condition, a, b: where(condition, g, 0.0),
    lambda g, out, condition, a, b: where(logical_not(condition), g, 0.0),
    shielded=False,
)
maximum = pointwise(
    "maximum",
    np.maximum,
    lambda g, out, a, b: _share(g, a > b, a == b),
    lambda g, out, a, b: _share(g, b > a, a == b),
    shielded=False,
)
minimum = pointwise(
    "minimum",
    np.minimum,
    lambda g, out, a, b: _share(g, a < b, a == b),
    lambda g, out, a, b: _share(g, b < a, a == b),
    shielded=False,
)
cast: Primitive = pointwise(
    "cast",
    lambda x, dtype: np.asarray(x).astype(dtype),
    lambda g, out, x, dtype: cast(g, dtype_of(x)),
    settings=1,
    shielded=False,
)

# Tests: their results are booleans, and have no gradient

less = pointwise("less", np.less)
less_equal = pointwise("less_equal", np.less_equal)
equal = pointwise("equal", np.equal)
not_equal = pointwise("not_equal", np.not_equal)
isfinite = pointwise("isfinite", np.isfinite)
logical_and = pointwise("logical_and", np.logical_and)
logical_or = pointwise("logical_or", np.logical_or)
logical_not: Primitive = pointwise("logical_not", np.logical_not)

# A branch not taken passes no NaN


def surely_finite(x: Data) -> bool:
    """A quick test of raw data, in one pass. Huge entries may fail it though they are finite."""
    if type(x) is not np.ndarray:
        return math.isfinite(x)
    flat = x.ravel("K")
    return math.isfinite(flat.dot(flat))


def _is_live(g: Data, result: Data) -> Data:
    return (g != 0) | isfinite(result)


def _shield(g: Data, result: Data) -> Data:
    return where(_is_live(g, result), result, 0.0)


# A rule's `result`, with 0 wherever it is not finite although the incoming `g` is exactly 0.
# Zeroing wherever g is 0 would be simpler, but would lose second derivatives.
shield = pointwise(
    "shield",
    lambda g, result: result if surely_finite(result) else _shield(g, result),
    None,
    lambda outer, out, g, result: where(_is_live(g, result), outer, 0.0),
    expand=_shield,
    shielded=False,
)
