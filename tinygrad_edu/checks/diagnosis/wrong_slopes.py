"""Mistakes in steps that treat each entry alone: activations, and masks such as dropout's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...ops import Data
from ...reading.activations import RELU, SIGMOID, TANH, Activation, slope_of
from ...reading.graph import Edge, Flow, constants_of, edges_of
from .anatomy import Anatomy, is_mask, origin_of, scale_of
from .replay import Change
from .suspect import Function, Suspect, with_input

_AFFINE = (ops.add, ops.matmul, ops.linear)
_MISREMEMBERED: dict[str, Function] = {  # for a * (1 - a), or for 1 - a**2
    "1 - a": lambda a: 1 - a,
    "(1 - a)**2": lambda a: (1 - a) ** 2,
    "1 + a**2": lambda a: 1 + a**2,
    "a * (1 + a)": lambda a: a * (1 + a),
}


def suspects(anatomy: Anatomy) -> Iterator[Suspect]:
    for activation in anatomy.activations:
        if activation.result not in anatomy.penalty_side:
            yield from _wrong_slopes(anatomy, activation)
            yield from _bypasses(anatomy, activation) if activation.known else ()
    masked = [
        (edge, slot, mask)
        for edge in anatomy.edges
        if edge.node.op in (ops.mul, ops.where) and edge.node not in anatomy.penalty_side
        for slot, mask in constants_of(edge.node).items()
        if is_mask(mask)
    ]
    for i, (edge, slot, mask) in enumerate(masked):
        nearby = {e.node: m for e, _, m in masked[max(i - 3, 0) : i + 4] if m.shape == mask.shape}
        yield from _wrong_masks(anatomy, edge, slot, nearby)


def with_slope(activation: Activation, right: Data, slope: Data | Function) -> Change:
    """Swap the slope `right` for `slope`, or for `slope(g)`, where g arrives at the result."""

    def change(g: Data, flow: Flow, t: float) -> Data:
        incoming = flow.gradients[activation.result]
        return (g - incoming * right) + incoming * (slope(incoming) if callable(slope) else slope)

    return change


def _wrong_slopes(anatomy: Anatomy, activation: Activation) -> Iterator[Suspect]:
    graph, (f, source, result, inside, known) = anatomy.graph, activation
    z, a, right = graph.data[source], graph.data[result], slope_of(graph, activation)
    from_output, is_relu = f.slope_from_output, "ReLU" in f.name

    def wrong(kind: str, words: str, slope: Any, variant: Any = None, **more: Any) -> Suspect:
        fields = {"f": f"{f.name}'s", "at": result, "z": source, **more}
        change = with_slope(activation, right, slope)
        words = "the {f} derivative at {at} " + words
        return Suspect(kind, words, fields, source, change, (variant, known or f.name))

    rising = np.sign(f.slope(0.5)) if known else 1.0  # a sigmoid may be written of -z
    yield wrong(
        "derivative left out", "is left out: the error passes back to {z} unchanged", rising
    )
    words = "is evaluated at its output, not at its input {z}"
    yield wrong("derivative at output", words, lambda g: f.slope(a))
    if from_output:
        words = "is evaluated at its input {z}, with the formula that is meant for its output"
        yield wrong("derivative at input", words, lambda g: from_output(z))
    if is_relu:
        words = "is inverted: its mask lets the error through where {z} is not positive"
        yield wrong("mask inverted", words, lambda g: f.slope(np.where(z > 0, -1.0, 1.0)))
    for other in (SIGMOID, TANH, RELU):
        words = f"is replaced by the {other.name}'s"
        if other.name != f.name and (known or f.name == "activation"):
            yield wrong("other derivative", words, lambda g, o=other: o.slope(z), "input")
            yield wrong("other derivative", words, lambda g, o=other: o.slope_from_output(a))
    yield wrong("extra derivative", "is applied twice", lambda g: right * right * rising)
    yield wrong("other derivative", "is replaced by the function itself", a)
    if not known:
        yield wrong("other derivative", "is replaced by its input {z}, as if it were a square", z)
        return
    for formula, curve in _MISREMEMBERED.items() if f.name in ("sigmoid", "tanh") else ():
        words = f"is taken to be {formula}, where a is its output"
        yield wrong("other derivative", words, lambda g, c=curve: rising * c(a))
    yield wrong("wrong array", "is computed from the incoming gradient, not from {z}", f.slope)
    words = "is computed from the wrong array: from {other}, not from {z}"
    if is_relu:
        words = "takes its mask from the wrong array: from {other}, not from {z}"
    curves = [f.slope, from_output] if from_output and not is_relu else [f.slope]
    for other_array, x, distance in anatomy.look_alikes(result, graph.shape(result)):
        for i, curve in enumerate(curves) if other_array not in (source, *inside) else ():
            variant = (distance, i)
            yield wrong(
                "wrong array", words, lambda g, c=curve, x=x: c(x), variant, other=other_array
            )


def _bypasses(anatomy: Anatomy, activation: Activation) -> Iterator[Suspect]:
    """In z = x @ W + b, one gradient is worked out from da, and the others from dz."""
    graph, source, result = anatomy.graph, activation.source, activation.result
    words = (
        "the gradient of {x} is computed from the gradient at {at}, not from that at {z}: it "
        "skips the {f}'s derivative"
    )
    terms = [source] if source.op in _AFFINE else []
    for node in terms:
        for edge in edges_of(node):
            is_term = node.op is ops.add and edge.parent.op in _AFFINE
            if is_term and graph.shape(edge.parent) == graph.shape(source):
                terms += {edge.parent} - {*terms}
                continue
            x = origin_of(graph, edge.parent)
            fields: Any = {"x": x, "at": result, "z": source, "f": activation.function.name}
            change = partial(_sent_from, result, edge)
            yield Suspect("wrong array", words, fields, edge, change, x in anatomy.weights)


def _sent_from(node: Node, edge: Edge, share: Data, flow: Flow, t: float) -> Data:
    return edge.share(flow.gradients[node])


def _wrong_masks(
    anatomy: Anatomy, edge: Edge, slot: int, nearby: dict[Node, Data]
) -> Iterator[Suspect]:
    node, mask = edge.node, edge.node.inputs[slot]

    def wrong(kind: str, words: str, new: Data, scale: float = 1.0, **more: Any) -> Suspect:
        rule = with_input(edge, slot, lambda flow, t: (new * mask.max()).astype(mask.dtype))
        fields = {"at": node, "x": edge.parent, **more}
        words = "the mask between {x} and {at} " + words
        return Suspect(kind, words, fields, edge, lambda *args: rule(*args) / scale)

    everywhere = np.full(mask.shape, edge.slot != 2)  # `where` takes slot 2 where it is false
    words = "is left out of the backward pass"
    yield wrong("mask left out", words, everywhere)
    beside = {node, edge.parent, *anatomy.graph.users(node)}
    if (scale := float(np.prod([scale_of(other) or 1 for other in beside]))) != 1:
        yield wrong("mask left out", f"{words}, and its scale with it", everywhere, scale)
    yield wrong("mask inverted", "is inverted in the backward pass", mask == 0)
    for other, theirs in nearby.items():
        if other is not node:
            words = "is taken from the wrong array on the way back: it is the one of {other}"
            yield wrong("wrong array", words, theirs != 0, other=other)
