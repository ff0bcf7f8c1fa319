"""A recorded graph, indexed so that it can be read in both directions and run again."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..engine.backward import seed_for
from ..engine.graph import Node, nodes_behind, pull_back
from ..engine.modes import DEFAULT, MODE, using
from ..engine.value import Value, wrap
from ..ops import Data, Primitive, Shape, dtype_of, shape_of, sigmoid_loss
from .sizes import norm


class Edge(NamedTuple):
    """One use of a value: it is operand number `slot` of the op `node`."""

    node: Node
    slot: int

    @property
    def parent(self) -> Node:
        return self.node.parents[self.slot]  # type: ignore[return-value]

    def share(self, g: Data, inputs: Sequence[Any] | None = None) -> Data:
        """What this edge would carry if `g` arrived at its node."""
        return shares_of(self.node, g, inputs, slots=[self.slot])[self.slot]


def op_of(node: Node) -> Primitive:
    """The op of a node that is known not to be a leaf."""
    assert node.op
    return node.op


def edges_of(node: Node) -> list[Edge]:
    """The operands that are tracked. The others are constants."""
    return [
        Edge(node, slot) for slot, parent in enumerate(node.parents) if isinstance(parent, Node)
    ]


def parents_of(node: Node) -> list[Node]:
    return [parent for parent in node.parents if isinstance(parent, Node)]


def constants_of(node: Node) -> dict[int, Data]:
    """The operands that are not tracked, by slot."""
    return {
        i: node.inputs[i] for i, parent in enumerate(node.parents) if not isinstance(parent, Node)
    }


def inputs_with(node: Node, values: Mapping[Any, Any]) -> list[Any]:
    """A node's saved inputs, with those that came from the nodes in `values` replaced."""
    inputs = list(node.inputs)
    for slot, parent in enumerate(node.parents):
        if isinstance(parent, Node) and parent in values:
            inputs[slot] = values[parent]
    return inputs


def shares_of(
    node: Node,
    g: Data,
    inputs: Sequence[Any] | None = None,
    output: Data = None,
    slots: Collection[int] | None = None,
) -> dict[int, Data]:
    """The engine's own chain rule at one node, by slot. Other data may replace what it saved."""
    if not node.op:
        return {}
    # `x * x` has one parent in two slots, so each slot gets a stand-in to tell them apart.
    stand_ins = [
        Node() if isinstance(parent, Node) and (slots is None or slot in slots) else None
        for slot, parent in enumerate(node.parents)
    ]
    saved = (node.inputs if inputs is None else inputs, node.output if output is None else output)
    sent = dict(pull_back(Node(node.op, stand_ins, *saved), g))
    return {slot: sent[stand_in] for slot, stand_in in enumerate(stand_ins) if stand_in in sent}


class Flow(NamedTuple):
    """A backward pass: each node's whole gradient, and the share of it that each use sent."""

    gradients: dict[Node, Data]
    shares: dict[Edge, Data]


class Graph:
    """Everything that a scalar `loss` was computed from. No `.grad` is read or changed."""

    def __init__(self, loss: Value) -> None:
        if not isinstance(loss, Value):
            raise TypeError(
                f"the loss must be a Value, which has a graph, but got {type(loss).__name__}: "
                "pass it without .item() or .data"
            )
        if MODE.get().tape:
            raise RuntimeError("there is no graph to read inside jit: remove jit to inspect it")
        if set(loss.shape) - {1}:
            raise ValueError(
                f"the loss must be a scalar, but has shape {loss.shape}: reduce it with .sum() or "
                ".mean()"
            )
        if not loss._node:
            raise RuntimeError(
                "this Value has no graph: it was computed under no_grad(), was detached, or none "
                "of its inputs has requires_grad=True"
            )
        self.root, self.seed = loss._node, seed_for(loss)
        self.nodes = nodes_behind(self.root)
        self.data: dict[Node, Data] = {self.root: loss._operand()}
        self.uses: dict[Node, list[Edge]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            if node.op:
                self.data[node] = node.output
            for edge in edges_of(node):
                self.uses[edge.parent].append(edge)
                self.data.setdefault(edge.parent, node.inputs[edge.slot])  # a leaf saves none

    def shape(self, node: Node) -> Shape:
        return shape_of(self.data[node])

    def users(self, node: Node) -> list[Node]:
        return [edge.node for edge in self.uses[node]]

    def total(self, node: Node, shares: Mapping[Edge, Data]) -> Data:
        """A node's gradient: the sum of what its uses sent."""
        if node is self.root:
            return self.seed
        arrived = [shares[edge] for edge in self.uses[node] if edge in shares]
        return sum(arrived[1:], arrived[0]) if arrived else np.zeros_like(self.data[node])

    @cached_property
    @np.errstate(all="ignore")
    def flow(self) -> Flow:
        """The backward pass, with every step kept."""
        flow = Flow({}, {})
        for node in reversed(self.nodes):
            g = flow.gradients[node] = self.total(node, flow.shares)
            for slot, share in shares_of(node, g).items():
                flow.shares[Edge(node, slot)] = share
        return flow

    def carries(self, edge: Edge) -> bool:
        """Whether a gradient flows here. `sigmoid_loss` has an edge that only mends rounding."""
        if (share := self.flow.shares.get(edge)) is None:
            return False
        if edge.node.op is not sigmoid_loss or edge.slot != 1:
            return True
        rounding = 100 * np.finfo(dtype_of(share)).eps * norm(self.flow.gradients[edge.node])
        return norm(share) > rounding

    def after(self, nodes: Iterable[Node], until: Node | None = None) -> list[Node]:
        """These nodes and all that were computed from them, up to `until`, oldest first."""
        found = set(nodes)
        stack, newest = list(found), (until or self.root).order
        while stack:
            for user in self.users(stack.pop()):
                if user not in found and user.order >= newest:
                    found.add(user)
                    stack.append(user)
        return sorted(found, key=lambda node: -node.order)

    @np.errstate(all="ignore")
    def rerun(self, changed: Mapping[Node, Data], until: Node | None = None) -> dict[Node, Data]:
        """The values that change if these nodes had held other numbers. Constants stay put."""
        values = dict(changed)
        for node in self.after(changed, until):
            if node.op and node not in changed:
                values[node] = node.op(*inputs_with(node, values))
        return values

    def rebuilt(self, run: Callable[[Node, list[Any]], Value]) -> tuple[Graph, dict]:
        """A graph on the same leaves, with `run(node, arguments)` for each op; and each old node's
        new one."""
        values: dict[Node, Value] = {}
        with using(**DEFAULT._asdict()):
            for node in self.nodes:
                if not node.op:
                    values[node] = wrap(self.data[node], node)
                    continue
                arguments = inputs_with(node, values)
                for slot, constant in constants_of(node).items():
                    arguments[slot] = wrap(constant)
                    arguments[slot].name = node.parents[slot]
                values[node] = run(node, arguments)
        return Graph(values[self.root]), {old: value._node for old, value in values.items()}
