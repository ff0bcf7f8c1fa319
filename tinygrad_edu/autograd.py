"""PyTorch's `autograd.grad`: gradients as Values, from a graph that is already built."""

from collections.abc import Sequence
from typing import Any

from .engine.backward import gradients, seed_for
from .engine.modes import enable_grad
from .engine.value import Value
from .functions import stack
from .functions.arguments import as_value

__all__ = ["grad"]


def grad(
    outputs: Value | Sequence[Value],
    inputs: Value | Sequence[Value],
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: bool = False,
) -> tuple[Any, ...]:
    """d(outputs)/d(input) for each of `inputs`. No `.grad` changes, and the graph is kept.

    An output that is not a scalar needs its entry in `grad_outputs`, as in `backward`. With
    `create_graph=True` the results are tracked, so that a loss can use a derivative.
    """
    outputs, inputs = ([x] if isinstance(x, Value) else list(x) for x in (outputs, inputs))
    if not isinstance(grad_outputs, list | tuple):
        grad_outputs = [grad_outputs] * (len(outputs) if grad_outputs is None else 1)
    if len(grad_outputs) != len(outputs):
        raise ValueError(f"autograd.grad got {len(grad_outputs)} seeds for {len(outputs)} outputs")
    for i, x in enumerate(inputs):
        if not getattr(x, "requires_grad", False):
            raise RuntimeError(
                f"autograd.grad: input {i} is not tracked: call .requires_grad_() before using it"
            )
    seeds = [_seed(out, given) for out, given in zip(outputs, grad_outputs)]
    root, seed = outputs[0], seeds[0]
    if len(outputs) > 1:
        with enable_grad():
            root = stack([(out * seed).sum() for out, seed in zip(outputs, seeds)]).sum()
        seed = seed_for(root)
    found = gradients(root, seed, inputs, create_graph)
    for i, gradient in enumerate(found):
        if gradient is None and not allow_unused:
            raise RuntimeError(
                f"autograd.grad: the outputs were not computed from input {i}: "
                "pass allow_unused=True to get None for it"
            )
    # A gradient may be the seed itself, or serve two inputs: give each a Value of its own.
    with enable_grad():
        return tuple(g if g is None else (g if create_graph else g.detach()).clone() for g in found)


def _seed(out: Value, given: Any) -> Value:
    if isinstance(given, Value) and given.shape == out.shape and out.requires_grad:
        return given.to(out.dtype)  # it may be tracked, or pending in `jit`
    return as_value(seed_for(out, given))
