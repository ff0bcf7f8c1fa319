"""Rewrite a graph in the few primitives that have loops, merging whatever is computed twice."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..ops import Primitive
from . import images
from .contraction import can_contract, contract
from .terms import Graph, Term, evaluate


def _matmul(a: Term, b: Term, incoming: int | None = None) -> Any:
    if not can_contract(a, b):
        return None
    b = ops.transposed(b)
    rows = ops.reshape(a, (*a.shape[:-1], 1, a.shape[-1]))
    columns = ops.reshape(b, (*b.shape[:-2], 1, *b.shape[-2:]))
    return contract(rows, columns, 1, incoming)


def _first(extreme: Primitive) -> Callable[..., Term]:
    def position(x: Term, axis: int, keepdims: bool) -> Term:
        size = x.shape[axis]
        positions = np.arange(size).reshape(size, *(1,) * (len(x.shape) - axis - 1))
        found = (x == extreme(x, (axis,), True)) | (x != x)
        return ops.amin(ops.where(found, positions, size), (axis,), keepdims)

    return position


def _less(a: Term, b: Term) -> Any:
    # x > 0 is relu(x) > 0, so a ReLU's backward pass need not keep x as well as its result.
    rectified = a.graph.terms.get((ops.relu, b.serial))
    is_zero = a.is_constant and not a.shape and a.args[0] == 0
    return ops.less(a, rectified) if is_zero and rectified is not None else None


# By the primitive's name. None from one of these leaves the op as it is.
EXPANSIONS: dict[str, Callable[..., Any]] = {
    "matmul": _matmul,
    "back_matmul": _matmul,
    "conv": images.conv,
    "conv_input_grad": images.conv_input_grad,
    "conv_weight_grad": images.conv_weight_grad,
    "max_pool": images.max_pool,
    "to_winners": images.to_winners,
    "argmax": _first(ops.amax),
    "argmin": _first(ops.amin),
    "less": _less,
    "cast": lambda x, dtype: x if x.dtype == dtype else None,
    "reshape": lambda x, shape: x if x.shape == shape else None,
}


class Expanding(Graph):
    def make(self, op: Primitive, operands: list[Term], settings: Sequence[Any]) -> Term:
        expansion = EXPANSIONS.get(op.name, op.expand)
        result = expansion(*operands, *settings) if expansion else None
        if result is None:
            return super().make(op, operands, settings)
        return result if type(result) is Term else self.constant(result)


def expanded(results: Sequence[Term]) -> list[Term]:
    graph = Expanding()
    found = evaluate(results, lambda term: graph.input(term.args[0], term.shape, term.dtype))
    return [term if type(term) is Term else graph.constant(term) for term in found]
