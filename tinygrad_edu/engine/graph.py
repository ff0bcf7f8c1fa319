"""The graph of what was computed, and the backward walk over it: all of backpropagation."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from typing import Any, NoReturn

import numpy as np

from ..ops import Data, Primitive, settle, shield, unbroadcast

# It counts down. A node is made after its inputs, so rising order is the backward pass's order.
next_order = itertools.count(0, -1).__next__
EVERY_NODE = 1  # an order that is older than any node's


class Node:
    """One op as it ran, or a leaf (`op` is None). Nodes point only at their inputs."""

    __slots__ = ("op", "parents", "inputs", "output", "order", "grad", "name", "modules")
    pull_back: Any

    def __init__(
        self,
        op: Primitive | None = None,
        parents: Sequence[Node | str | None] = (),
        inputs: Sequence[Any] = (),
        output: Data = None,
    ) -> None:
        self.op = op
        self.parents = parents  # for each operand its Node; for a constant, its name or None
        self.inputs = inputs  # the operands' data as it was then, and the op's settings
        self.output = output
        self.order = next_order()
        self.grad: Data = None
        self.name: str | None = None
        self.modules: Any = None  # the Module calls that returned this node: see `nn.Module`

    def release(self, reason: Primitive) -> None:
        """Let go of the inputs. A walk that gets here later raises the error of `reason`."""
        self.op = reason
        self.parents = self.inputs = ()
        self.output = None


# Turns a node's saved data into what its rules should see: `lift(node) -> (output, inputs)`.
Lift = Callable[[Node], tuple[Any, Sequence[Any]]]


def walk(
    root: Node, seed: Data, lift: Lift | None = None, last: int = EVERY_NODE
) -> Iterator[tuple[Node, Data]]:
    """Yield each node behind `root` with its whole gradient, given the root's gradient `seed`.

    Nodes come newest first, so every use of a node has sent its share before the node's turn.
    Nodes older than the order `last` are left out.
    """
    waiting = {root.order: (root, seed)}
    queue = [root.order]
    while queue:
        node, g = waiting.pop(heappop(queue))
        sent = node.pull_back(g, lift, last) if node.op else ()
        yield node, g
        for parent, share in sent:
            order = parent.order
            if order in waiting:  # used more than once: the shares add up
                share = waiting[order][1] + share
            else:
                heappush(queue, order)
            waiting[order] = (parent, share)


def pull_back(
    node: Node, g: Data, lift: Lift | None = None, last: int = EVERY_NODE
) -> list[tuple[Node, Data]]:
    """The chain rule at one node: each parent's share of the gradient `g`."""
    op: Any = node.op
    out, inputs = lift(node) if lift else (node.output, node.inputs)
    rules, arguments, sent = op.rules, (g, out, *inputs), []
    if op.joint_rule:
        wanted = [isinstance(parent, Node) and parent.order <= last for parent in node.parents]
        rules = [lambda *_, share=share: share for share in op.joint_rule(g, out, wanted, *inputs)]
    i = -1  # quicker than `enumerate`, which a scalar graph would notice
    for parent in node.parents:
        i += 1
        if not isinstance(parent, Node) or parent.order > last or not (rule := rules[i]):
            continue
        try:
            share = rule(*arguments)
        except ArithmeticError:  # Python floats raise where NumPy gives inf or NaN
            share = settle(rule(*map(_as_numpy, arguments)))
        if type(share) is float is type(inputs[i]) and share - share == 0:  # finite, so ready
            sent.append((parent, share))
        elif share is not None:
            share = shield(g, share) if op.shielded else share
            sent.append((parent, unbroadcast(share, inputs[i])))
    return sent


Node.pull_back = pull_back  # a method too, so that a kind of node can take a shortcut


def _as_numpy(data: Data) -> Data:
    return np.float64(data) if type(data) is float else data


def nodes_behind(root: Node) -> list[Node]:
    """Every node that `root` was computed from, and `root`, in the order they were made."""
    found, stack = {root}, [root]
    while stack:
        node = stack.pop()
        if node.op is FREED or node.op is LEFT_JIT:
            node.op.forward()
        for parent in node.parents:
            if isinstance(parent, Node) and parent not in found:
                found.add(parent)
                stack.append(parent)
    return sorted(found, key=lambda node: -node.order)


def _refusal(name: str, message: str) -> Primitive:
    def refuse(*_: Any) -> NoReturn:
        raise RuntimeError(message)

    return Primitive(name, refuse, joint_rule=refuse, pure=False, listed=False)


FREED = _refusal(
    "freed",
    "this graph was freed by backward(retain_graph=False): leave that option out to use it again",
)
LEFT_JIT = _refusal(
    "jit",
    "a Value that left a jit call has data but no graph: call backward() inside the jitted "
    "function, use .detach() to treat the Value as a constant, or remove jit to inspect the graph",
)
