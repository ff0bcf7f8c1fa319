"""The gradients' sum over the ranks: one allreduce, as an op, so that `jit` compiles around it."""

import math
from collections.abc import Sequence

import numpy as np

from ... import ops
from ...engine.composite import composite
from ...engine.storage import as_operand
from ...engine.value import Value, wrap
from .ranks import world


def _allreduce(packed: np.ndarray, for_real: float) -> np.ndarray:
    # To learn an op's shape, the compiler tries it on zeros. No other rank expects that.
    return world().total(packed) if for_real else packed


allreduce = ops.Primitive("allreduce", _allreduce, listed=False)


@composite()
def _packed_sum(for_real: Value, *parts: Value) -> Value:
    return allreduce(ops.cat(*[ops.reshape(part, (-1,)) for part in parts], 0), for_real)


@composite(settings=3)
def _piece(packed: Value, start: int, shape: ops.Shape, dtype: np.dtype) -> Value:
    return packed[start : start + math.prod(shape)].reshape(shape).to(dtype)


def sum_gradients(parameters: Sequence[Value], loss: Value) -> Value:
    """Replace each gradient by its sum over the ranks, where None is 0. Gives the sum of `loss`."""
    nodes = [p._node for p in parameters if p._node]
    own = [
        wrap(np.zeros(p.shape, p.dtype) if node.grad is None else as_operand(node.grad))
        for p, node in zip(parameters, nodes)
    ]
    packed, start = _packed_sum(wrap(1.0), *own, wrap(loss._data)), 0
    for p, node in zip(parameters, nodes):
        node.grad = _piece(packed, start, p.shape, p.dtype)._data
        start += math.prod(p.shape)
    return _piece(packed, start, (), loss.dtype)
