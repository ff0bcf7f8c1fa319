"""Rows for operators and elementwise functions."""

import operator

import numpy as np

import tinygrad_edu as tg
from tests.support.table import Call, row
from tinygrad_edu import ops

ANY, POSITIVE, UNIT = (-2, 2), (0.2, 3), (-0.9, 0.9)


def unary(name, domain=ANY):
    @row(*filter(None, [ops.PRIMITIVES.get(name)]), name=name)
    def build(draw):
        return Call(lambda lib, x: getattr(lib, name)(x), draw.array(None, *domain))


def binary(name, function, *covers, domain=ANY):
    @row(*covers, name=name)
    def build(draw):
        a, b = draw.broadcast(2, *domain)
        number = draw.choice(1.3, 2)
        return draw.choice(
            *[Call(lambda lib, a, b: function(a, b), a, b)] * 2,
            Call(lambda lib, a: function(a, number), a),
            Call(lambda lib, b: function(number, b), b),
        )


for name in """neg abs relu sign floor ceil round exp expm1 sin cos atan sinh cosh tanh erf sigmoid
    square""".split():  # noqa: SIM905
    unary(name)
for name in ("log", "log1p", "log2", "log10", "sqrt", "rsqrt", "reciprocal"):
    unary(name, POSITIVE)
unary("logit", (0.1, 0.9))
for name in ("tan", "asin", "acos"):
    unary(name, UNIT)

binary("add", operator.add, ops.add)
binary("sub", operator.sub, ops.sub)
binary("mul", operator.mul, ops.mul)
binary("div", operator.truediv, ops.div, domain=POSITIVE)
binary("pow", operator.pow, ops.power, domain=POSITIVE)


@row(ops.floor_divide, ops.remainder)
def whole_division(draw):
    def fn(lib, a, b):
        return (
            a // b,
            a % b,
            a % 0.7,
            a.div(b, rounding_mode="trunc"),
            a.trunc(),
            a.round(decimals=1),
        )

    def in_torch(lib, a, b):  # where // has no gradient at all
        return a.div(b, rounding_mode="floor"), *fn(lib, a, b)[1:]

    a, b = draw.broadcast(2, *POSITIVE)
    return Call(fn, a * draw.choice(1, -1), b * draw.choice(1, -1), torch=in_torch)


@row()
def integer_arithmetic(draw):
    def fn(lib, a, b):
        whole = a // b, a % b, a.div(b, rounding_mode="trunc"), -a * b + 2, a**2, abs(a), 7 % b
        return *whole, a.clamp(-1, 2), a.floor(), a.round(), a.sum(), a.prod(), a.cumsum(0)

    shape = draw.shape()
    b = draw.integers(draw.within(shape), 1, 4) * draw.choice(1, -1)
    return Call(fn, draw.integers(shape, -9, 9), b)


@row(ops.atan2)
def atan2(draw):
    return Call(lambda lib, y, x: lib.atan2(y, x), *draw.broadcast(2))


@row()
def blends(draw):
    def fn(lib, x, a, b):
        scaled = lib.add(x, a, alpha=2), x.sub(a, alpha=0.5), x.addcmul(a, b, value=0.5)
        return *scaled, x.addcdiv(a, b + 3, value=2), x.lerp(a, 0.3), lib.logaddexp(a, b)

    return Call(fn, *draw.broadcast(3))


@row()
def masked_fill(draw):
    def fn(lib, x, mask, value):
        cleaned = x.masked_fill(mask, np.nan).nan_to_num(), x.masked_fill(mask, -np.inf).exp()
        return x.masked_fill(mask, value), *cleaned, x.masked_select(mask)

    x = draw.array()
    return Call(fn, x, draw.mask(draw.within(x.shape)), draw.array(()))


@row()
def in_place_methods(draw):
    def fn(lib, x, y):
        x = x.clone()
        x.add_(y, alpha=2).mul_(3).sub_(1).div_(2).clamp_(max=2).masked_fill_(y > 1, 0.5).tanh_()
        return x, x.clone().copy_(y), x.clone().fill_(2), x.clone().unsqueeze_(0).neg_()

    x = draw.array()
    return Call(fn, x, draw.array(draw.within(x.shape)))


@row(ops.power_by)
def fixed_power(draw):
    n = draw.choice(2, 3, 0, 1, -1, -2, 0.5, 1.5, -0.5, 2.0, 11)
    x = draw.array(None, 0.3, 1.5) * (draw.choice(1, -1) if n % 1 == 0 else 1)
    return Call(lambda lib, x: x**n, x)


@row(ops.softplus)
def softplus_primitive(draw):
    return Call(lambda lib, x: lib.nn.functional.softplus(x), draw.array(None, -8, 8))


@row(ops.maximum, ops.minimum)
def maximum_and_minimum(draw):
    return Call(lambda lib, a, b: (lib.maximum(a, b), lib.min(a, b)), *draw.broadcast(2))


@row(ops.where)
def where(draw):
    condition, a, b = draw.broadcast(3)
    return Call(lambda lib, *xs: (lib.where(*xs), xs[1].where(xs[0], 0.0)), condition > 0, a, b)


@row(ops.shield)
def branch_not_taken(draw):
    def fn(lib, x):
        return lib.where(x > 0, x.sqrt() * x.log(), 3 * x)

    x = draw.array(None, *POSITIVE)
    return Call(fn, np.where(draw.mask(x.shape), x, -x), torch=False)


@row()
def clamp(draw):
    x = draw.array()
    low, high = draw.array(draw.within(x.shape)), draw.array(draw.within(x.shape))
    limits = draw.choice({"min": -0.5}, {"max": 1}, {"min": -1, "max": 0.5}, {"min": 1, "max": 0})
    return Call(lambda lib, x, *xs: (x.clamp(**limits), lib.clip(x, *xs)), x, low - 2, high + 2)


@row(ops.cast)
def cast(draw):
    # Rounding to float32 would swamp the differences, so only float32 inputs change dtype here.
    def fn(lib, x):
        return ops.cast(ops.cast(x, ops.FLOAT64) * 2, x.dtype) if lib is tg else x * 2

    return Call(fn, draw.array())


@row(ops.less, ops.less_equal, ops.equal, ops.not_equal)
def comparisons(draw):
    def fn(lib, a, b):
        a, b = a.round(), b.round()
        return a < b, a <= b, a > b, a >= b, a == b, a != b, b * (a > 0)

    return Call(fn, *draw.broadcast(2))


@row(ops.logical_and, ops.logical_or, ops.logical_not, ops.isfinite)
def logic(draw):
    def fn(lib, a, b):
        p, q, odd = a > 0, b > 0, a.round() / b.round()
        return p & q, p | q, p ^ q, ~p, odd.isfinite(), odd.isnan(), odd.isinf()

    return Call(fn, *draw.broadcast(2))
