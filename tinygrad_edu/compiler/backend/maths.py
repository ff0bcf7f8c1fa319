"""Elementwise functions on vectors, named as their primitives are.

exp, log and the like are polynomials with no branches, right to a few units in the last place.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .vectors import Vector, constant, llvm_function, multiply_add, where

sqrt, floor, ceil = map(llvm_function, ("sqrt", "floor", "ceil"))
abs, round, _with_sign_of = map(llvm_function, ("fabs", "rint", "copysign"))
# ln 2 in two parts, the first so short that its product with an exponent is exact.
LN2_HIGH, LN2_LOW = 355 / 512, -2.1219444005469058e-4


def add(a: Vector, b: Vector) -> Vector:
    return a + b


def neg(x: Vector) -> Vector:
    return -x


def logical_not(x: Vector) -> Vector:
    return x == 0


def maximum(a: Vector, b: Vector) -> Vector:
    return where(a != a, a, where(a > b, a, b))


def minimum(a: Vector, b: Vector) -> Vector:
    return where(a != a, a, where(a < b, a, b))


def _clip(x: Vector, low: float, high: float) -> Vector:
    x = where(x < low, low, x)
    return where(x > high, high, x)


def relu(x: Vector) -> Vector:
    return where(x < 0, 0, x)


def sign(x: Vector) -> Vector:
    return where(x < 0, -1, where(x > 0, 1, x))


def isfinite(x: Vector) -> Vector:
    return abs(x) < math.inf


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    total = constant(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(total, x, coefficient)
    return total


def _format(x: Vector) -> tuple[Any, np.dtype]:
    return np.finfo(x.dtype), np.dtype(f"i{x.dtype.itemsize}")


def _exp_parts(x: Vector) -> tuple[Vector, Vector]:
    """An integer n and a small float p, where e**x = 2**n * (1 + p)."""
    info, integers = _format(x)
    shift = 1.5 * 2.0**info.nmant  # adding this rounds, and leaves n in the lowest bits
    shifted = multiply_add(x, 1 / math.log(2), shift)
    n = shifted - shift
    r = multiply_add(n, -LN2_LOW, multiply_add(n, -LN2_HIGH, x))
    terms = range(2, 8 if info.bits == 32 else 14)
    p = multiply_add(r * r, _polynomial(r, [1 / math.factorial(k) for k in terms]), r)
    return shifted.view(integers) - constant(shift, x.dtype).view(integers), p


def _two_to(n: Vector, dtype: np.dtype) -> Vector:
    info = np.finfo(dtype)
    return ((n + (info.maxexp - 1)) << info.nmant).view(dtype)


def exp(x: Vector) -> Vector:
    info, _ = _format(x)
    lowest = (info.minexp - info.nmant - 1) * math.log(2)
    # Computing with subnormal numbers is slow, and masks make many entries -inf: skip those.
    vanishes = x < lowest
    x = where(vanishes, 0, x)
    n, p = _exp_parts(where(x > -lowest, -lowest, x))
    half = n >> 1  # in two steps, so that the result can overflow or be subnormal
    scale = _two_to(half, x.dtype)
    return where(vanishes, 0, multiply_add(p, scale, scale) * _two_to(n - half, x.dtype))


def _expm1_in_range(x: Vector) -> Vector:
    n, p = _exp_parts(x)
    scale = _two_to(n, x.dtype)
    return multiply_add(p, scale, scale - 1)


def expm1(x: Vector) -> Vector:
    return where(x > 40, exp(x), _expm1_in_range(_clip(x, -40, 40)))


def tanh(x: Vector) -> Vector:
    size = abs(x)
    grown = _expm1_in_range(2 * where(size > 20, 20, size))
    return _with_sign_of(grown / (grown + 2), x)


def log(x: Vector) -> Vector:
    info, integers = _format(x)
    is_subnormal = x < float(info.tiny)
    bits = where(is_subnormal, x * 2.0**64, x).view(integers)
    # x = 2**n * m, with m between sqrt(1/2) and sqrt(2).
    n = (bits - constant(0.5**0.5, x.dtype).view(integers)) >> info.nmant
    m = (bits - (n << info.nmant)).view(x.dtype)
    power = where(is_subnormal, n - 64, n).astype(x.dtype)
    s = (m - 1) / (m + 1)  # log m = 2 atanh s
    series = s * _polynomial(s * s, [2 / k for k in range(1, 10 if info.bits == 32 else 22, 2)])
    result = multiply_add(power, LN2_HIGH, multiply_add(power, LN2_LOW, series))
    result = where(x == 0, -math.inf, where(x < math.inf, result, x))
    return where(x < 0, math.nan, result)


def log1p(x: Vector) -> Vector:
    u = 1 + x  # the last factor makes up for this sum's rounding
    return where((u == 1) | (u == math.inf), x, log(u) * (x / (u - 1)))


@cache
def _erf_coefficients() -> list[float]:
    """P, fitted so that erf x = 1 - exp(-x P(x)) up to x = 4, beyond which float32 sees 1."""
    x = 2 - 2 * np.cos(np.linspace(0.01, np.pi, 400))
    tail = np.array([math.erfc(point) for point in x])
    return np.polyfit(x, -np.log(tail) / x, 8, w=x * tail / (1 - tail) + 1e-5)[::-1].tolist()


def erf(x: Vector) -> Vector:
    size = abs(x)
    size = where(size > 4, 4, size)
    return _with_sign_of(_expm1_in_range(-size * _polynomial(size, _erf_coefficients())), x)
