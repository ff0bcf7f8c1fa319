"""Mistakes in a product's rule, which multiplies the gradient by the other operand."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...ops import Data
from ...reading.graph import Edge, Flow, constants_of
from .anatomy import MOVES, Anatomy, origin_of, rearranged
from .suspect import Function, Suspect, with_input


def suspects(anatomy: Anatomy, by_hand: Mapping[Node, Data]) -> Iterator[Suspect]:
    for edge in anatomy.edges:
        node, op = edge.node, edge.node.op
        if not op or op in MOVES or node in anatomy.penalty_side:
            continue
        if op.elementwise and op is not ops.mul:
            continue
        factors = range(2 if op is ops.linear else len(node.parents))  # a bias is only added
        for slot in factors if edge.slot in factors else ():
            if slot == edge.slot or ops.dtype_of(node.inputs[slot]).kind != "f":
                continue
            if node.parents[slot] in anatomy.weights:
                yield from _wrong_weights(anatomy, edge, Edge(node, slot), by_hand)
            elif np.ndim(node.inputs[slot]):
                yield from _wrong_arrays(anatomy, edge, slot)
        if op is ops.mul and np.shape(node.inputs[0]) == np.shape(node.inputs[1]):
            words = "in the product {at}, the gradient of {x} uses {x} itself, not the other factor"
            own = with_input(edge, 1 - edge.slot, node.inputs[edge.slot])
            yield Suspect("wrong array", words, {"at": node, "x": edge.parent}, edge, own)


def _transposed(w: np.ndarray, part: slice) -> np.ndarray:
    swapped = w.copy()
    swapped[..., part, part] = w[..., part, part].mT
    return swapped


def _wrong_weights(
    anatomy: Anatomy, edge: Edge, weight: Edge, by_hand: Mapping[Node, Data]
) -> Iterator[Suspect]:
    graph, operand = anatomy.graph, weight.parent
    w, matrix = graph.data[operand], origin_of(graph, operand)
    fields = {"at": edge.node, "x": origin_of(graph, edge.parent), "w": matrix}

    def wrong(kind: str, words: str, data: Data | Function, variant: Any = None) -> Suspect:
        words = "the error passes back to {x} " + words
        change = with_input(edge, weight.slot, data)
        return Suspect(kind, words, fields, edge, change, (variant, edge.node.op is ops.mul))

    def instead(changed: Mapping[Node, Data]) -> Data:
        return graph.rerun(changed, until=operand)[operand]

    # Only a square fits the wrong way round: the whole matrix, or all but its biases.
    if np.ndim(w) > 1 and (size := min(w.shape[-2:])) > 1 and max(w.shape[-2:]) < size + 2:
        words = "through {w} the wrong way round: a transpose is missing, or one too many"
        for end, part in enumerate((slice(-size, None), slice(size))):
            yield wrong("weight transposed", words, lambda flow, t, p=part: _transposed(w, p), end)
    if np.ndim(w) > 2:
        flipped = np.flip(w, tuple(range(2, w.ndim)))
        yield wrong("weight transposed", "through {w} flipped the wrong way", flipped)

    # The learner's gradient of the weight: before the penalty, before the 1/m too, or as returned.
    def data_term(flow: Flow) -> Data:
        return weight.share(flow.gradients[edge.node])

    slopes: dict[str, Function] = {}
    if weight in graph.flow.shares:
        slopes = {"data": data_term, "sum": lambda flow: data_term(flow) * (anatomy.examples or 1)}
    if (leaves := anatomy.weights[operand]) <= by_hand.keys():
        slopes["returned"] = lambda flow: instead({leaf: by_hand[leaf] for leaf in leaves})
    for variant, slope in slopes.items():
        words = "through the gradient of {w}, where it should pass through {w} itself"
        yield wrong("gradient for weight", words, lambda flow, t, dw=slope: dw(flow), variant)
        words = (
            "through {w} after it has been updated, with a learning rate of {t}: finish the "
            "backward pass before changing any weight"
        )
        if variant != "sum":
            yield wrong("updated early", words, lambda flow, t, dw=slope: w - t * dw(flow), variant)

    # The biases are a line of the matrix if it is sliced, or if ones are joined to its input.
    chain = rearranged(operand)
    sliced = any(node.op is ops.slice_ for node in chain[: chain.index(matrix)])
    joined = any(node.op is ops.cat and constants_of(node) for node in rearranged(edge.parent))
    if (sliced or joined) and len(graph.shape(matrix)) == 2:
        for axis, line in enumerate(("row", "column")):
            for shift, which in ((1, "last"), (-1, "first")):
                words = f"with the wrong {line} of {{w}} dropped: the {which}, not the bias's"
                rolled = {matrix: np.roll(graph.data[matrix], shift, axis)}
                yield wrong("wrong column", words, lambda flow, t, new=rolled: instead(new))


def _wrong_arrays(anatomy: Anatomy, edge: Edge, slot: int) -> Iterator[Suspect]:
    graph, node, operand = anatomy.graph, edge.node, edge.node.parents[slot]
    # The array that the learner knows, before any ones were joined to it or it was transposed.
    chain = rearranged(operand) if isinstance(operand, Node) else []
    shape = graph.shape(chain[-1]) if chain else np.shape(node.inputs[slot])

    def wrong(kind: str, words: str, other: Node | str, x: Data, variant: Any = None) -> Suspect:
        def data(flow: Flow, t: float) -> Data:
            return graph.rerun({chain[-1]: x}, until=chain[0])[chain[0]] if chain else x

        right = chain[-1] if chain else "the data"
        fields: dict[str, Any] = {"x": origin_of(graph, edge.parent), "a": right, "z": other}
        words = "the gradient of {x} is computed from " + words
        change = with_input(edge, slot, data)
        return Suspect(kind, words, fields, edge, change, (variant, node.op is ops.mul))

    # The activation that fed this operand, perhaps by way of dropout or a skip connection.
    known = [a for a in anatomy.activations if a.known]
    earlier = [a for a in known if chain and a.result.order >= chain[-1].order]
    if earlier and graph.shape(z := earlier[-1].source) == shape:
        words = "{z}, from before the activation, where it needs {a}"
        yield wrong("z for a", words, z, graph.data[z])
    later = next((a.result for a in known if a.result.order < node.order), None)
    if later and graph.shape(later) == shape:  # as with h[t] for h[t - 1]
        words = "{z}, which is the layer's output, where it needs the layer's input"
        yield wrong("output for input", words, later, graph.data[later])
    for other, x, distance in anatomy.look_alikes(chain[-1] if chain else node, shape):
        if other not in chain:
            yield wrong(
                "wrong array", "the wrong array: from {z}, not from {a}", other, x, distance
            )
