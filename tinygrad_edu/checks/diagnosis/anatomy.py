"""The parts of a network in a bare graph: weights, the penalty, activations, the output error."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...ops import Data
from ...reading.activations import Activation
from ...reading.graph import Edge, Graph, constants_of, edges_of, parents_of
from ...reading.sizes import norm, typical

MOVES = (ops.identity, ops.reshape, ops.permute, ops.slice_, ops.cast, ops.cat, ops.broadcast_to)
_SUMS = (*MOVES, ops.add, ops.sub, ops.neg, ops.sum_, ops.mean)
_NORM = (ops.sqrt, ops.where, ops.power_by)


class OutputError(NamedTuple):
    """A node whose gradient is `weight * (prediction - target)`, with classes along `axis`."""

    node: Node
    function: str  # what makes the prediction of the node's value: sigmoid, softmax, or nothing
    prediction: Data
    target: Data
    weight: float
    axis: int


def is_mask(x: Data) -> bool:
    """Zeros and one other number, as in a dropout mask or one-hot labels."""
    return bool(np.size(x) > 1 and np.all((x == 0) | (x == np.max(x))) and np.max(x) > 0)


def is_square(node: Node) -> bool:
    if node.op is ops.power_by:
        return bool(node.inputs[1] == 2)
    parents = parents_of(node)
    return node.op is ops.mul and parents[:1] == parents[1:]


def scale_of(node: Node) -> float | None:
    """The one number that an op multiplies its operand by, masks aside."""
    if node.op is ops.mean:
        return np.size(node.output) / np.size(node.inputs[0])
    for slot, x in constants_of(node).items():
        if node.op is ops.mul and (not np.shape(x) or is_mask(x)):
            return float(np.max(x))
        if node.op is ops.div and slot == 1 and not np.shape(x) and x:
            return 1 / float(x)
    return None


def rearranged(node: Node) -> list[Node]:
    """`node`, and the arrays that it is only a rearrangement of, going back."""
    found = [node]
    while found[-1].op in MOVES and len(parents := parents_of(found[-1])) == 1:
        found += parents
    return found


def origin_of(graph: Graph, node: Node) -> Node:
    """The array as the learner knows it: not transposed or sliced, but not unrolled either."""
    chain = rearranged(node)
    unrolled = any(
        n.op is ops.slice_ and np.ndim(n.inputs[0]) == 1 == np.ndim(n.output) for n in chain
    )
    return ([n for n in chain if unrolled and len(graph.shape(n)) > 1] or chain)[-1]


def user_of(graph: Graph, edge: Edge) -> Node:
    """The op that uses a value, past any that only rearrange it."""
    node = edge.node
    while node.op in MOVES and len(graph.uses[node]) == 1:
        node = graph.uses[node][0].node
    return node


class Anatomy:
    def __init__(self, graph: Graph, activations: list[Activation]) -> None:
        self.graph, self.activations = graph, activations
        # The nodes that only rearrange parameters, each with the leaves that it holds.
        self.weights = self._holders(lambda node: node.op in MOVES)

    def _holders(self, passes: ops.Rule) -> dict[Node, frozenset[Node]]:
        held: dict[Node, frozenset[Node]] = {}
        for node in self.graph.nodes:
            parents = parents_of(node)
            if not node.op:
                held[node] = frozenset([node])
            elif all(parent in held for parent in parents) and passes(node):
                held[node] = frozenset().union(*(held[parent] for parent in parents))
        return held

    @cached_property
    def penalties(self) -> list[Node]:
        """Squares and sizes of parameters that are simply added to the loss."""
        graph = self.graph

        def selects(node: Node) -> bool:
            picks = node.op in (*MOVES, ops.where, ops.take, ops.overwrite, ops.put)
            return picks or (node.op is ops.mul and scale_of(node) is not None)

        held, summed, found = self._holders(selects), set[Node](), []
        for node in reversed(graph.nodes):
            if not node.op or not all(user in summed for user in graph.users(node)):
                continue
            holds = [held.get(parent) for parent in parents_of(node)]
            # A norm that is squared again has a few steps on single numbers.
            scalar = not any(map(graph.shape, parents_of(node))) and node.op in _NORM
            if node.op in _SUMS or (len(holds) == 1 and (scalar or scale_of(node) is not None)):
                summed.add(node)
            elif all(holds) and graph.shape(parents_of(node)[0]):
                product = node.op in (ops.mul, ops.matmul) and holds[:1] == holds[1:]
                found += [node] * (product or node.op in (ops.power_by, ops.power, ops.absolute))
        # A parameter that nothing else uses is not being penalised: that is its data term.
        unused = self._leading_only_to(found)
        return [n for n in found if not any(held[p] & unused for p in parents_of(n))]

    def _leading_only_to(self, ends: list[Node]) -> set[Node]:
        found = set(ends)
        for node in reversed(self.graph.nodes[:-1]):
            if all(user in found for user in self.graph.users(node)):
                found.add(node)
        return found

    @cached_property
    def penalty_side(self) -> set[Node]:
        """The penalties, and the nodes that lead to nothing else."""
        return self._leading_only_to(self.penalties)

    def data_uses(self, node: Node) -> list[Edge]:
        uses = filter(self.graph.carries, self.graph.uses[node])
        return [edge for edge in uses if edge.node not in self.penalty_side]

    @cached_property
    def weight_edges(self) -> list[Edge]:
        """Where parameters enter the network."""
        uses = (edge for node in self.weights for edge in self.data_uses(node))
        return [edge for edge in uses if edge.node not in self.weights]

    def blocks_of(self, vector: Node, named: Container[Node]) -> list[Node]:
        """The matrices that a vector is cut into, if each of its entries goes into just one."""
        uses = self.graph.uses
        blocks = self.graph.users(vector)
        if len(blocks) < 2 or any(
            node.op is not ops.slice_ or np.ndim(node.output) != 1 for node in blocks
        ):
            return []
        if sorted(i for node in blocks for i in node.inputs[1][0]) != [
            *range(len(blocks[0].inputs[0]))
        ]:
            return []
        for i in range(len(blocks)):
            # `reshape(...).T` is how a matrix is rolled up by columns.
            for op in (ops.reshape, ops.permute):
                if [user.op for user, _ in uses[blocks[i]]] == [op] and blocks[i] not in named:
                    blocks[i] = uses[blocks[i]][0].node
        return blocks

    def is_broadcast(self, edge: Edge) -> bool:
        """Whether the op used each entry of this operand in several entries of its result."""
        op = edge.node.op
        adds = op and (
            op.elementwise or op is ops.broadcast_to or (op is ops.linear and edge.slot == 2)
        )
        return bool(adds) and np.size(self.graph.data[edge.parent]) < np.size(edge.node.output)

    def example_axis(self, edge: Edge) -> int | None:
        """The axis of the op's result that a parameter's gradient is summed over."""
        shape, own = self.graph.shape(edge.node), self.graph.shape(edge.parent)
        if self.is_broadcast(edge):
            own = (1,) * (len(shape) - len(own)) + own
            return next(axis for axis, size in enumerate(shape) if size != own[axis])
        if not shape or edge.node.op in MOVES or (edge.node.op and edge.node.op.elementwise):
            return None
        return len(shape) - 1 if edge.node.op is ops.matmul and edge.slot == 0 else 0

    @cached_property
    def output_errors(self) -> list[OutputError]:
        """Recognised by the numbers, however the loss is spelled."""
        graph, found = self.graph, dict[Any, OutputError]()
        constants = (x for node in graph.nodes for x in constants_of(node).values())
        labels: dict[ops.Shape, list[Data]] = {}
        for x in filter(is_mask, constants):
            labels.setdefault(x.shape, []).append(x / x.max())
        behind: set[Node] = set()  # a hidden layer's gradient has that form only by chance
        for node in reversed(graph.nodes):
            shape, users = graph.shape(node), set(graph.users(node))
            later = next((found[user] for user in users if user in found), None)
            if not behind.isdisjoint(users):
                behind.add(node)
            if not node.op or not shape or node in self.weights or (node in behind and not later):
                continue
            error = next(self._errors_at(node, labels.get(shape, [])[-4:]), None)
            # Of `z` and `z - z.max()`, which give one prediction, `z` is the one that people know.
            if error and (
                not later or np.allclose(error.prediction.flat[0], later.prediction.flat[0])
            ):
                found.pop(later and later.node, None)
                found[node] = error
                behind.add(node)
        return list(found.values())

    def _errors_at(self, node: Node, labels: list[Data]) -> Iterator[OutputError]:
        z, g = node.output, self.graph.flow.gradients[node]
        if not np.any(g) or np.size(g) < 2:
            return
        axes = list(dict.fromkeys((z.ndim - 1, 0, min(1, z.ndim - 1))))
        guesses = [("softmax", a) for a in axes if norm(g.sum(a)) <= 1e-4 * norm(g)]
        for function, axis in [*guesses, ("sigmoid", axes[0]), ("", axes[0])]:
            p = (
                ops.softmax(z, (axis,))
                if function == "softmax"
                else ops.sigmoid(z)
                if function
                else z
            )
            for y in [g < 0] * bool(function) + labels:
                error = p - y
                weight = float(np.vdot(g, error) / np.vdot(error, error))
                if weight > 0 and norm(g - weight * error) <= 1e-6 * norm(g):
                    one_hot = [a for a in axes if z.shape[a] > 1 and (y.sum(a) == 1).all()]
                    across = one_hot[0] if one_hot and function != "softmax" else axis
                    yield OutputError(node, function, p, y * 1.0, weight, across)
                    return

    @cached_property
    def examples(self) -> int | None:
        """The batch size m, as far as the graph shows it."""
        sizes = Counter[int]()
        for edge in self.weight_edges:
            if (axis := self.example_axis(edge)) is not None:
                sizes[self.graph.shape(edge.node)[axis]] += 1
        m, errors = max(sizes, key=sizes.__getitem__, default=0), self.output_errors
        if len(errors) == 1 and errors[0].target.ndim == 2 and m in errors[0].target.shape:
            return m  # whether the examples are rows or columns
        if errors and (errors[1:] or errors[0].target.ndim > 1):
            return sum(e.target.size // e.target.shape[e.axis] for e in errors)
        return m if m > 1 else None

    def look_alikes(self, node: Node, shape: ops.Shape) -> list[tuple[Node | str, Data, int]]:
        """Arrays of this shape that could be taken by mistake, and how far off each was made."""

        def nearest(nodes: list[Node], count: int) -> list[Node]:
            return sorted(nodes, key=lambda other: abs(other.order - node.order))[:count]

        computed, layers, given = self._by_shape.get(shape, ([], [], []))
        nodes = dict.fromkeys(nearest(layers, 6) + nearest(computed, 8))
        found: list[Any] = [(n, self.graph.data[n], n.order - node.order) for n in nodes]
        return found + [("the data", x, 0) for x in given[:1]]

    @cached_property
    def _by_shape(self) -> dict[ops.Shape, tuple[list[Node], list[Node], list[Data]]]:
        """For each shape: inner nodes, the two ends of each activation, and the constants."""
        known = [a for a in self.activations if a.known]
        inside = {*a.inside[:-1] for a in known}
        ends = {node for a in known for node in (a.source, a.result)}
        shapes: dict[ops.Shape, Any] = defaultdict(lambda: ([], [], []))
        for node in self.graph.nodes:
            if node not in inside and (node not in self.weights or not node.op):
                shapes[self.graph.shape(node)][node in ends].append(node)
            for x in constants_of(node).values():
                if ops.dtype_of(x).kind == "f":
                    shapes[np.shape(x)][2].append(x)
        return {shape: found for shape, found in shapes.items() if shape}

    @cached_property
    def has_sample_variance(self) -> bool:
        """Whether a sum of n entries is divided by n - 1, as in a Value's `.var()`."""
        for node in self.graph.nodes:
            if node.op is ops.div and (total := parents_of(node)[0]).op is ops.sum_:
                count = np.size(total.inputs[0]) / max(np.size(total.output), 1)
                if np.array_equal(node.inputs[1], count - 1):
                    return True
        return False

    @cached_property
    def guards(self) -> set[Node]:
        """Sums such as `p + 1e-8`, which only keep a log away from 0."""
        sums = (node for node in self.graph.nodes if node.op is ops.add)
        return {
            node
            for node in sums
            if all(user.op is ops.log for user in self.graph.users(node) or [node])
            and any(not np.shape(x) and 0 < x <= 1e-5 for x in constants_of(node).values())
        }

    @cached_property
    def crossed_vectors(self) -> list[Node]:
        """Ops such as `column - vector`, which pair each of m entries with each of m others."""
        return [
            node
            for node in self.graph.nodes
            if node.op in (ops.add, ops.sub, ops.mul)
            and np.size(node.inputs[0]) == np.size(node.inputs[1]) < np.size(node.output)
        ]

    @cached_property
    def room_to_grow(self) -> float:
        """If every activation and output is tiny, how many times larger they could safely be."""
        nodes = [a.source for a in self.activations if a.known]
        nodes += [error.node for error in self.output_errors]
        largest = max((typical(self.graph.data[node]) for node in nodes), default=0)
        return 0.5 / largest if 0 < largest < 0.1 else 1.0

    @cached_property
    def edges(self) -> list[Edge]:
        """Every edge that carries a gradient, from the loss backward."""
        edges = (edge for node in reversed(self.graph.nodes) for edge in edges_of(node))
        return [edge for edge in edges if self.graph.carries(edge)]
