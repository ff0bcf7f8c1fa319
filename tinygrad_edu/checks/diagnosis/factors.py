"""A gradient that is right but for one factor. This needs no list of mistakes, only words."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from ... import ops
from ...ops import Data
from ...reading.graph import Edge, Flow, constants_of, parents_of
from ...reading.names import Names
from .anatomy import Anatomy, is_mask, is_square, origin_of, scale_of, user_of
from .cause import Cause, near, scaled
from .replay import Place, node_at


def times(g: Data, flow: Flow, t: float) -> Data:
    return g * (1 + t)


def single_places(anatomy: Anatomy) -> Iterator[Place]:
    """Every edge, and every node that is more than one edge."""
    yield anatomy.graph.root
    yield from anatomy.edges
    yield from (node for node in reversed(anatomy.graph.nodes) if anatomy.graph.uses[node][1:])


def families(anatomy: Anatomy) -> list[list[Edge]]:
    """Edges that one line of a learner's code would treat alike."""
    alike: dict[Hashable, list[Edge]] = defaultdict(list)
    for edge in anatomy.edges:
        node, slot = edge
        numbers = tuple(x for x in constants_of(node).values() if not np.shape(x))
        alike[node.op, slot, numbers, edge.parent.op].append(edge)
        alike[node.op, slot, numbers].append(edge)
        alike[node.op].append(edge)
    biases = [edge for edge in anatomy.weight_edges if anatomy.is_broadcast(edge)]
    weights = [edge for edge in anatomy.weight_edges if not anatomy.is_broadcast(edge)]
    layers = {edge.node for edge in weights if edge.node.op is not ops.mul}
    inputs = [e for e in anatomy.edges if e.node in layers and e.parent not in anatomy.weights]
    return [penalty_edges(anatomy), anatomy.weight_edges, biases, weights, inputs, *alike.values()]


def penalty_edges(anatomy: Anatomy) -> list[Edge]:
    return [edge for edge in anatomy.edges if edge.node in anatomy.penalties]


def _beside_a_mask(anatomy: Anatomy, edge: Edge) -> bool:
    around = [edge.node, edge.parent, *anatomy.graph.users(edge.node)]
    products = (node for node in around if node.op in (ops.mul, ops.where))
    return any(is_mask(x) for node in products for x in constants_of(node).values())


def _in_penalty(anatomy: Anatomy, place: Place) -> bool:
    if isinstance(place, Edge) and place.node in anatomy.penalty_side:
        return True
    stack = [node_at(place)]
    while stack:
        node = stack.pop()
        if node not in anatomy.penalty_side:
            if not node.op:
                return False
            stack += parents_of(node)
    return True


def penalty_words(c: float, m: int | None) -> str:
    if m and m > 1 and near(c, m):
        return f"uses lambda where the loss has lambda/m, which makes it m = {m} times too large"
    hint = ": the square's 2 cancels the 1/2" if near(c, 0.5) or near(c, 2) else ""
    return scaled(c, m)[0] + hint


def _known_slip(anatomy: Anatomy, names: Names, edges: list[Edge], c: float) -> Cause | None:
    """A factor that the graph explains, such as one that undoes a division."""
    graph, m = anatomy.graph, anatomy.examples

    def cause(kind: str, words: str, found: list[Edge]) -> Cause:
        users = [user_of(graph, edge) for edge in found]
        origins = [origin_of(graph, edge.parent) for edge in found]
        at, x = (names.several(nodes) for nodes in (users, origins))
        return Cause(kind, words.format(at=at, x=x), [x], c)

    def copies(edge: Edge) -> float:
        return np.size(edge.node.output) / np.size(graph.data[edge.parent])

    if found := [e for e in edges if anatomy.is_broadcast(e) and near(c * copies(e), 1)]:
        words = f"the gradient of {{x}} is the mean of its {1 / c:.0f} shares, not their sum"
        return cause("mean for sum", words, found)
    scales = {edge: scale for edge in edges if (scale := scale_of(edge.node))}
    undone = [edge for edge, scale in scales.items() if near(c * scale, 1)]
    if 0 < c < 1 and (found := [edge for edge in undone if _beside_a_mask(anatomy, edge)]):
        words = f"dropout's scale, 1/keep = {1 / c:.4g}, is left out on the way back from {{at}}"
        return cause("dropout scale", words, found)
    for edge, scale in scales.items():
        forward, backward = 1 / scale, 1 / (scale * c) if c else 0
        if forward > 1.5 and near(abs(forward - backward), 1) and near(forward, round(forward)):
            squares = any(is_square(node_at(e)) for e in edges) or is_square(edge.parent)
            what = "the variance" if squares else "the average"
            words = (
                f"{what} at {{at}} is divided by {backward:.0f} on the way back but by "
                f"{forward:.0f} on the way forward (m against m - 1)"
            )
            if not near(c, 2):  # that is more likely a forgotten 1/2
                return cause("m - 1", words, [edge])
    means = [edge for edge in scales if edge.node.op is ops.mean]
    if m and m > 1 and (found := [edge for edge in means if near(c * scales[edge] * m, 1)]):
        words = (
            f"the mean at {{at}} is over {c * m:.0f} entries, but on the way back it is divided by "
            f"the m = {m} examples"
        )
        return cause("mean over outputs", words, found[:1])
    if undone and not (m and near(c, m)) and not near(c, -1):
        words = f"the factor {1 / c:.4g} in {{at}} is left out on the way back"
        return cause("factor", words, undone[:1])
    if near(c, 0) and (found := [e for e in edges if anatomy.data_uses(e.parent)[1:]]):
        words = (
            "the gradient from {at} is lost at {x}, which is used more than once: it is "
            "overwritten (`=` for `+=`), or forgotten"
        )
        return cause("overwritten", words, found)
    return None


def describe(
    anatomy: Anatomy, names: Names, places: Sequence[Place], c: float, wrong: str, anywhere: bool
) -> tuple[Cause, bool]:
    """A cause for the factor `c` at all the places, or at `anywhere` one of them; and whether
    the graph or a well-known slip accounts for that number."""
    m = anatomy.examples
    said, familiar = scaled(c, m)
    if all(_in_penalty(anatomy, place) for place in places):
        clause = f"the penalty's gradient for {wrong} {penalty_words(c, m)}"
        return Cause("penalty", clause, [wrong], c), familiar
    if slip := _known_slip(anatomy, names, [p for p in places if isinstance(p, Edge)], c):
        return slip, True
    nodes = sorted({node_at(place) for place in places}, key=lambda node: node.order)
    if not anywhere:
        if all(node in anatomy.weights for node in nodes):
            term = "data term in the gradient" if anatomy.penalties else "gradient"
            return Cause("factor", f"the {term} of {wrong} {said}", [wrong], c), familiar
        at = names.several(nodes)
        return Cause("factor", f"the gradient that reaches {at} {said}", [at], c), familiar

    # A factor commutes along a chain. Lead with the node that the learner is likeliest to know.
    errors = [error.node for error in anatomy.output_errors if error.node in nodes]
    named = [node for node in nodes if node in names.given] or nodes
    lead = errors[0] if errors else named[-1]
    what = f"the {'output error' if errors else 'gradient'} at {names.describe(lead)}"
    edges = [p for p in places if isinstance(p, Edge) and p.parent is lead]
    if lead not in places and anatomy.graph.uses[lead][1:] and edges:
        user = names.describe(user_of(anatomy.graph, edges[0]))
        what = f"the gradient that reaches {names.describe(lead)} from {user}"
    span = ""
    if near(c, 0.5) and any(map(is_square, nodes)):
        said += ", as when the 2 in the derivative of a square is forgotten"
    if anatomy.graph.root in nodes and not errors:
        what, named = "the whole gradient", [anatomy.graph.root]
    if named[1:]:
        first, last = names.describe(named[0]), names.describe(named[-1])
        span = f" (that factor gives the same numbers anywhere from {first} back to {last})"
    return Cause("factor", f"{what} {said}{span}", list(map(names.describe, named)), c), familiar
