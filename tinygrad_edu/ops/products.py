"""Matrix products."""

import math
from collections.abc import Callable

import numpy as np

from .elementwise import surely_finite
from .movement import permute, reshape
from .primitive import Data, Primitive


def transposed(x: Data) -> Data:
    """Swap the last two axes."""
    if type(x) is np.ndarray:
        return x.mT
    rank = len(x.shape)
    return permute(x, (*range(rank - 2), rank - 1, rank - 2))


def as_rows(x: Data) -> Data:
    """Fold every axis but the last into one."""
    return x if len(x.shape) == 2 else reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))


def _matmul(a: Data, b: Data) -> Data:
    if a.ndim == 2 == b.ndim and a.size < 2**13 and a.shape[1] > 1:  # `dot` is quicker to start
        return a.dot(b)
    if a.ndim > 2 and b.ndim == 2:  # one large product beats a batch of small ones
        return (as_rows(a) @ b).reshape(*a.shape[:-1], b.shape[1])
    return a @ b


def shielded_product(product: Callable[[Data, Data], Data], g: Data, other: Data) -> Data:
    """A sum of products of raw arrays, in which 0 in `g` times NaN or inf in `other` is 0."""
    out = product(g, other)
    if surely_finite(other if other.size < out.size else out):
        return out

    def meet(in_g: Data, in_other: Data) -> Data:
        return product(in_g.astype(out.dtype), in_other.astype(out.dtype)) > 0

    # The finite part, and then each infinity or NaN that meets a gradient that is not 0.
    out = product(g, np.where(np.isinf(other), np.sign(other), np.nan_to_num(other)))
    for infinity in (np.inf, -np.inf):
        out[meet(g > 0, other == infinity) | meet(g < 0, other == -infinity)] += infinity
    out[meet(g != 0, np.isnan(other))] = np.nan
    return out


def _back_matmul(a: Data, b: Data, incoming: int) -> Data:
    if incoming == 0:
        return shielded_product(_matmul, a, b)
    return shielded_product(lambda g, other: _matmul(other, g), b, a)


def _left_rule(g: Data, out: Data, a: Data, b: Data, *_: int) -> Data:
    return back_matmul(g, transposed(b), 0)


def _right_rule(g: Data, out: Data, a: Data, b: Data, *_: int) -> Data:
    if len(b.shape) == 2:  # one matrix served the whole batch, so the batch is just more rows
        a, g = as_rows(a), as_rows(g)
    return back_matmul(transposed(a), g, 1)


# Both operands have at least two axes; the axes before the last two broadcast.
matmul = Primitive(
    "matmul",
    _matmul,
    [_left_rule, _right_rule],
    hint="(..., n, k) @ (..., k, m) needs equal k; one side may need a transpose",
)
# `a @ b` inside a rule. The setting says which operand is the incoming gradient: like `shield`,
# its zeros pass no NaN.
back_matmul = Primitive("back_matmul", _back_matmul, [_left_rule, _right_rule], settings=1)

linear = Primitive(
    "linear",
    lambda x, weight, bias: _matmul(x, weight.T) + bias,
    [
        lambda g, out, x, weight, bias: back_matmul(g, weight, 0),
        lambda g, out, x, weight, bias: back_matmul(transposed(as_rows(g)), as_rows(x), 0),
        lambda g, out, x, weight, bias: g,
    ],
    expand=lambda x, weight, bias: matmul(x, transposed(weight)) + bias,
    hint="x (..., in) needs a weight (out, in) and a bias (out,)",
)
