"""Gradient clipping: call it between `backward()` and the optimiser's `step()`."""

import math
from collections.abc import Iterable

from ...engine.graph import Node
from ...engine.storage import as_operand
from ...engine.value import Value, wrap
from ...functions import stack, zeros

Parameters = Value | Iterable[Value]


def _gradients(parameters: Parameters) -> list[tuple[Node, Value]]:
    """Each gradient as a Value, and where it is kept. Under `jit`, `.grad` would force a read."""
    unique = [parameters] if isinstance(parameters, Value) else dict.fromkeys(parameters)
    nodes = [p._node for p in unique if p._node and p._node.grad is not None]
    return [(node, wrap(as_operand(node.grad))) for node in nodes]


def clip_grad_norm_(
    parameters: Parameters,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Value:
    """Shrink the gradients, taken as one vector, to a norm of at most `max_norm`.

    Their direction stays the same. Returns the norm that they had.
    """
    if not max_norm >= 0:
        raise ValueError(f"clip_grad_norm_: max_norm must be 0 or more, but got {max_norm}")
    if not (found := [(node, g) for node, g in _gradients(parameters) if g.numel()]):
        return zeros(())
    total = stack([g.norm(float(norm_type)) for _, g in found]).norm(float(norm_type))
    if error_if_nonfinite and not math.isfinite(total.item()):
        raise RuntimeError(f"clip_grad_norm_: the gradients' norm is {total.item()}")
    factor = (float(max_norm) / (total + 1e-6)).clamp(max=1.0)
    for node, g in found:
        node.grad = (g * factor.to(g.dtype))._operand()
    return total


def clip_grad_value_(parameters: Parameters, clip_value: float) -> None:
    """Limit each entry of each gradient to [-clip_value, clip_value]."""
    if not clip_value >= 0:
        raise ValueError(f"clip_grad_value_: clip_value must be 0 or more, but got {clip_value}")
    for node, g in _gradients(parameters):
        node.grad = g.clamp(-float(clip_value), float(clip_value))._operand()
