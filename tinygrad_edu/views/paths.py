"""Why is this gradient 0.03? It is a sum over paths, and a nudge confirms it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..checks.differences import Line
from ..engine.graph import Node
from ..ops import Data, settle
from ..reading.graph import Edge, Graph, edges_of
from ..reading.names import Names
from ..reading.text import entry, norm, number
from .steps import d

_KEPT = 8  # paths at each node. Their number can double with every layer.


class _Route(NamedTuple):
    edges: tuple[Edge, ...] | None  # from the loss down; None for all the paths that were not kept
    g: Data
    paths: int = 1


@dataclass
class Path:
    names: list[str]  # from the loss down; empty for the sum of the paths that are not shown
    contribution: float
    working: str


@dataclass(repr=False)
class Why:
    name: str
    gradient: float
    paths: list[Path]  # their contributions add up to `gradient`
    count: int
    nudge: float
    change: float  # of the loss, for that nudge
    at_kink: bool

    @property
    def measured(self) -> float:
        return self.change / self.nudge

    def __repr__(self) -> str:
        count = (
            f"{self.count:,}"
            if self.count < 1e12
            else f"over 10^{int(self.count.bit_length() * 0.3)}"
        )
        how = f"the sum over {count} paths" if self.count > 1 else "by one path"
        lines = [f"{self.name} = {number(self.gradient)}, {how} from the loss:"]
        for path in self.paths:
            route = (
                path.names if len(path.names) < 15 else [*path.names[:5], "...", *path.names[-8:]]
            )
            lines.append(f"  {number(path.contribution):>10}  {' → '.join(route) or 'the others'}")
            lines += [f"{'':14}= {path.working}"] * bool(path.working)
        lines.append(
            f"A nudge of {self.nudge:.2g} moves the loss by {number(self.change)}, which is "
            f"{number(self.measured)} times as much."
        )
        if self.at_kink:
            lines.append("The loss has a kink here, so the two sides' slopes differ.")
        return "\n".join(lines)


def _routes(graph: Graph, target: Node) -> list[_Route]:
    """The backward pass, with the gradients of different paths kept apart."""
    between = graph.after([target])
    arrived: dict[Node, list[_Route]] = defaultdict(list, {graph.root: [_Route((), graph.seed)]})
    on_the_way = set(between)
    for node in reversed(between[1:]):
        routes = sorted(arrived.pop(node, []), key=lambda route: (not route.edges, -norm(route.g)))
        if rest := routes[_KEPT:]:
            routes[_KEPT:] = [_Route(None, sum(r.g for r in rest), sum(r.paths for r in rest))]
        for edge in edges_of(node):
            for edges, g, count in (
                routes if edge.parent in on_the_way and graph.carries(edge) else ()
            ):
                longer = None if edges is None else (*edges, edge)
                arrived[edge.parent].append(_Route(longer, edge.share(g), count))
    return arrived[target]


def _working(names: Names, edges: tuple[Edge, ...], unit: np.ndarray) -> str:
    """A path's local slopes, if they are single numbers; or else its largest terms."""
    graph = names.graph
    if all(not graph.shape(edge.parent) for edge in edges):
        return " × ".join(number(edge.share(graph.seed)) for edge in edges) * (1 < len(edges) < 15)
    # Follow the entry forward, to the first op that spreads it over several results.
    tangent: Data = unit
    for i, edge in reversed(list(enumerate(edges))):
        tangent = _pushed(edge, tangent)
        if (count := int(np.count_nonzero(tangent))) > 1:
            g = graph.seed
            for earlier in edges[:i]:
                g = earlier.share(g)
            order = np.argsort(-abs(g * tangent), axis=None)[: min(count, 3)]
            places = zip(*np.unravel_index(order, tangent.shape))
            terms = [f"{d(names[edge.node])}{entry(at)} × {number(tangent[at])}" for at in places]
            return " + ".join(terms + [f"... ({count} terms)"] * (count > 3))
    return ""


def _pushed(edge: Edge, tangent: Data) -> Data:
    """How fast the op's result changes as this one operand moves along `tangent`."""
    node, x = edge.node, np.asarray(edge.node.inputs[edge.slot], np.float64)
    assert node.op
    step, sides = 1e-6 * max(norm(x * (tangent != 0)), 1.0), []
    for sign in (1, -1):
        inputs = list(node.inputs)
        inputs[edge.slot] = settle(x + sign * step * tangent)
        sides.append(node.op(*inputs))
    return np.asarray(sides[0] - sides[1]) / (2 * step)


@np.errstate(all="ignore")
def why(names: Names, node: Node, at: Any) -> Why:
    graph = names.graph
    g, x = np.asarray(graph.flow.gradients[node]), np.asarray(graph.data[node], np.float64)
    at = np.unravel_index(abs(g).argmax(), g.shape) if at is None else tuple(np.atleast_1d(at))
    unit = np.zeros(g.shape)
    if len(at) != g.ndim or not all(-size <= i < size for i, size in zip(at, g.shape)):
        raise IndexError(
            f"why: {names[node]} has shape {g.shape}, so {entry(at)} is no entry of it"
        )
    unit[at] = 1

    routes = sorted(_routes(graph, node), key=lambda r: (not r.edges, -abs(np.asarray(r.g)[at])))
    shown = [route for route in routes[:_KEPT] if route.edges is not None]
    paths = [
        Path(
            [names[graph.root], *(names[edge.parent] for edge in route.edges or ())],
            float(np.asarray(route.g)[at]),
            _working(names, route.edges or (), unit),
        )
        for route in shown
    ]
    if rest := routes[len(shown) :]:
        paths.append(Path([], float(sum(np.asarray(route.g)[at] for route in rest)), ""))

    # The recorded ops are run again, in float64 from the nudged value on.
    def loss(t: float) -> float:
        return np.asarray(graph.rerun({node: settle(x + t * unit)})[graph.root]).item()

    line = Line(loss, float(x[at]))
    name, count = d(names[node]) + entry(at), sum(route.paths for route in routes)
    nudge = 1e-5 * max(abs(float(x[at])), 1.0)
    return Why(
        name, float(g[at]), paths, count, nudge, line.central(nudge) * nudge, line.has_kink()
    )
