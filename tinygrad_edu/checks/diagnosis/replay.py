"""The backward pass again, with mistakes planted in it."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Mapping
from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...engine.value import Value, apply
from ...ops import Data
from ...reading.graph import Edge, Flow, Graph, op_of, shares_of

Place = Node | Edge
# `change(g, flow, t)`: what a gradient `g` becomes. `flow` is the pass so far, and `t` a free
# number for the search to fit, if the mistake has one. Then `t = 0` is no mistake.
Change = Callable[..., Data]


class Edit(NamedTuple):
    place: Place  # a node's whole gradient changes, or the share that one edge carries
    change: Change
    t: float = 0.0


def node_at(place: Place) -> Node:
    """The first node whose gradient a mistake at this place reaches."""
    return place.parent if isinstance(place, Edge) else place


@np.errstate(all="ignore")
def replay(graph: Graph, edits: Iterable[Edit]) -> Mapping[Node, Data]:
    """Every node's gradient. Only what lies behind an edit is computed again."""
    at: dict[Place, list[Edit]] = defaultdict(list)
    for edit in edits:
        at[edit.place].append(edit)
    flow: Any = Flow(*(ChainMap({}, right) for right in graph.flow))  # type: ignore[arg-type]

    def edited(place: Place, g: Data) -> Data:
        for _, change, t in at.get(place, ()):
            g = change(g, flow, t)
        return g

    stale = {place for place in at if isinstance(place, Node)}
    waiting = {(n := p.node if isinstance(p, Edge) else p).order: n for p in at}
    heapify(queue := list(waiting))
    while queue:
        node = waiting[heappop(queue)]
        if node in stale:
            flow.gradients[node] = edited(node, graph.total(node, flow.shares))
            sent = shares_of(node, flow.gradients[node])
        else:
            edges = (Edge(node, slot) for slot in range(len(node.parents)))
            sent = {edge.slot: flow.shares.get(edge) for edge in edges if edge in at}
        for slot, share in sent.items():
            if share is not None:
                edge = Edge(node, slot)
                flow.shares[edge] = edited(edge, share)
                stale.add(edge.parent)
                if edge.parent.order not in waiting:
                    waiting[edge.parent.order] = edge.parent
                    heappush(queue, edge.parent.order)
    return flow.gradients


_KEPT_BITS = 40
BLUR = 2.0**-_KEPT_BITS


def _blur(x: Data) -> Data:
    fraction, exponent = np.frexp(x)
    rounded = np.ldexp(np.round(np.ldexp(fraction, _KEPT_BITS)), exponent - _KEPT_BITS)
    return rounded if ops.dtype_of(x) == np.float64 else x


_blurred = ops.Primitive("blur", _blur, [lambda g, out, x: _blur(g)], listed=False)


def blurred(graph: Graph) -> dict[Node, Data]:
    """Every gradient, if each step forward and back were rounded to a relative error of BLUR."""

    def run(node: Node, arguments: list[Any]) -> Value:
        return apply(_blurred, apply(op_of(node), *arguments))

    coarse, nodes = graph.rebuilt(run)
    return {old: coarse.flow.gradients[new] for old, new in nodes.items()}
