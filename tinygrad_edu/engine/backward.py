"""`backward()`: walk the graph, and leave each gradient where its Value can find it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops import Data, settle, shape_of
from .graph import FREED, Node, walk
from .modes import MODE, QUIETLY, using
from .storage import Pending, computed, holds_alone, to_data
from .value import Value, method, no_gradient_for, wrap


@method
def backward(root: Value, gradient: Any = None, retain_graph: bool = True) -> None:
    """Add d(root)/d(leaf) to the `.grad` of every leaf that `root` was computed from.

    A tensor needs `gradient`, the gradient of some loss with respect to it. The graph is kept,
    unless `retain_graph=False` frees it on the way.
    """
    mode, node = MODE.get(), root._node
    if mode.tape and node and gradient is None and not root.shape:
        return mode.tape.backward(node, None, retain_graph)
    seed = seed_for(root, gradient)
    assert node
    if mode.tape:
        return mode.tape.backward(node, seed, retain_graph)
    if mode.before_backward:
        mode.before_backward(node, seed)
    QUIETLY.copy().run(_backward, node, seed, retain_graph)


def _backward(root: Node, seed: Data, retain_graph: bool) -> None:
    leaves = []
    for node, g in walk(root, seed):
        if node.op is None:
            leaves.append((node, g))
        else:
            node.grad = g
            if not retain_graph:
                node.release(FREED)
    while leaves:  # last, so that an error on the way leaves every leaf as it was
        leaf, g = leaves.pop()
        leaf.grad = g if leaf.grad is None else computed(leaf.grad) + g
        del g  # the user may write to a leaf's array, so nothing else may hold it
        if type(leaf.grad) is np.ndarray and not holds_alone(leaf, "grad"):
            leaf.grad = leaf.grad.copy()


def seed_for(root: Value, gradient: Any = None) -> Data:
    """The gradient that a walk from `root` starts with."""
    if root._node is None:
        if root.dtype.kind != "f":
            raise TypeError(f"backward(): {no_gradient_for(root.dtype)}")
        raise RuntimeError(
            "backward() needs a tracked Value, and this one has no graph: it was computed under "
            "no_grad(), was detached, or none of its inputs has requires_grad=True"
        )
    shape = root.shape
    if gradient is None:
        if not shape:
            return settle(root.dtype.type(1))
        if set(shape) != {1}:
            raise ValueError(
                f"backward() needs a scalar, but got shape {shape}: reduce it with .sum() or "
                ".mean(), or pass a gradient of that shape"
            )
        return np.ones(shape, root.dtype)
    if isinstance(gradient, Value) and gradient.dtype == root.dtype:
        seed = computed(gradient._operand())
    else:
        seed = to_data(gradient._array() if isinstance(gradient, Value) else gradient, root.dtype)
    if shape_of(seed) != shape:
        raise ValueError(f"backward() needs a gradient of shape {shape}, but got {shape_of(seed)}")
    return seed


def as_values(node: Node) -> tuple[Value, Sequence[Any]]:
    """A node's saved data as Values in the graph, so that its rules add to the graph in turn."""
    operands = [
        wrap(data, parent if isinstance(parent, Node) else None)
        for data, parent in zip(node.inputs, node.parents)
    ]
    return wrap(node.output, node), [*operands, *node.inputs[len(operands) :]]


@np.errstate(all="ignore")
def gradients(
    root: Value, seed: Any, targets: Sequence[Value], create_graph: bool
) -> list[Value | None]:
    """The gradient at each of `targets`, or None where there is no path. No `.grad` changes.

    With `create_graph`, the gradients are in the graph themselves, and can be differentiated.
    """
    found: dict[Node | None, Any] = {target._node: None for target in targets}
    if root._node and (orders := [node.order for node in found if node]):
        lifted = create_graph or MODE.get().tape or type(root._data) is Pending
        if not isinstance(seed, Value):
            seed = wrap(seed)
        start, lift = (seed, as_values) if lifted else (seed._operand(), None)
        if check := MODE.get().before_backward:
            check(root._node, seed._operand(), max(orders))
        with using(grad=create_graph):
            for node, g in walk(root._node, start, lift, last=max(orders)):
                if node in found:
                    found[node] = g if isinstance(g, Value) else wrap(g)
    return [found[target._node] for target in targets]
