"""Why is this gradient 0.03? It is a sum over paths, and a nudge confirms it."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..checks.differences import Line
from ..engine.graph import Node
from ..ops import Data, settle
from ..reading.graph import Edge, Graph, edges_of
from ..reading.names import Names
from ..reading.sizes import entry_at, norm
from ..reading.text import entry, number, sum_of
from .steps import d

_KEPT = 8  # paths at each node. Their number can double with every layer.
_LONGEST = 14  # steps of a path to print


class _Route(NamedTuple):
    edges: tuple[Edge, ...] | None  # from the loss down; None for all the paths that were not kept
    g: Data
    paths: int = 1

    def along(self, edge: Edge) -> _Route:
        edges = None if self.edges is None else (*self.edges, edge)
        return _Route(edges, edge.share(self.g), self.paths)


@dataclass
class Path:
    names: list[str]  # from the loss down; empty for the sum of the paths that are not shown
    contribution: float
    working: str

    def __str__(self) -> str:
        names = self.names
        if len(names) > _LONGEST:
            names = [*names[:5], "...", *names[-8:]]
        line = f"  {number(self.contribution):>10}  {' → '.join(names) or 'the others'}"
        return f"{line}\n{'':14}= {self.working}" if self.working else line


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
        how = "by one path"
        if self.count > 1e12:
            how = f"the sum over more than 10^{int(math.log10(self.count))} paths"
        elif self.count != 1:
            how = f"the sum over {self.count:,} paths"
        lines = [f"{self.name} = {number(self.gradient)}, {how} from the loss:"]
        lines += map(str, self.paths)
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
            if edge.parent in on_the_way and graph.carries(edge):
                arrived[edge.parent] += [route.along(edge) for route in routes]
    return arrived[target]


def _working(names: Names, edges: tuple[Edge, ...], unit: np.ndarray) -> str:
    """A path's local slopes, if they are single numbers; or else its largest terms."""
    graph = names.graph
    if all(not graph.shape(edge.parent) for edge in edges):
        if not 1 < len(edges) <= _LONGEST:
            return ""
        return " × ".join(number(edge.share(graph.seed)) for edge in edges)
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
            return sum_of(terms, count)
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


def _paths(names: Names, routes: list[_Route], unit: np.ndarray, at: tuple[int, ...]) -> list[Path]:
    """The paths that bring this entry the most, and then the sum of the others."""

    def brings(route: _Route) -> float:
        return float(np.asarray(route.g)[at])

    paths, rest = list[Path](), list[float]()
    for route in sorted(routes, key=lambda route: -abs(brings(route))):
        if route.edges is None or len(paths) == _KEPT or (paths and not brings(route)):
            rest.append(brings(route))
        else:
            stops = [names.graph.root, *(edge.parent for edge in route.edges)]
            working = _working(names, route.edges, unit)
            paths.append(Path([names[node] for node in stops], brings(route), working))
    return [*paths, Path([], sum(rest), "")] if rest else paths


def _entry(name: str, g: np.ndarray, at: Any) -> tuple[int, ...]:
    if not g.size:
        raise IndexError(f"why: {name} has shape {g.shape}, so it has no entries")
    if at is None:
        return entry_at(abs(g).argmax(), g.shape)
    at = tuple(np.atleast_1d(at).tolist())
    fits = (isinstance(i, int) and -size <= i < size for i, size in zip(at, g.shape))
    if len(at) != g.ndim or not all(fits):
        raise IndexError(f"why: {name} has shape {g.shape}, so {list(at)} is no entry of it")
    return at


@np.errstate(all="ignore")
def why(names: Names, node: Node, at: Any) -> Why:
    graph = names.graph
    g, x = np.asarray(graph.flow.gradients[node]), np.asarray(graph.data[node], np.float64)
    at = _entry(names[node], g, at)
    unit = np.zeros(g.shape)
    unit[at] = 1
    routes = _routes(graph, node)

    # The recorded ops are run again, in float64 from the nudged value on.
    def loss(t: float) -> float:
        return np.asarray(graph.rerun({node: settle(x + t * unit)})[graph.root]).item()

    line = Line(loss, float(x[at]))
    nudge = 1e-5 * max(abs(float(x[at])), 1.0)
    change = line.central(nudge) * nudge
    return Why(
        name=d(names[node]) + entry(at),
        gradient=float(g[at]),
        paths=_paths(names, routes, unit, at),
        count=sum(route.paths for route in routes),
        nudge=nudge,
        change=change,
        at_kink=math.isfinite(change) and line.has_kink(),
    )
