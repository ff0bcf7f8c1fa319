"""Mistakes where the backward pass starts: in the output error, and in a softmax."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...ops import Data
from ...reading.graph import Edge, Flow, parents_of
from .anatomy import Anatomy, OutputError
from .suspect import Function, Suspect, becomes

_EXTRA = (
    "the output error at {at} is multiplied by an extra sigmoid derivative, a * (1 - a): under "
    "cross-entropy the {f}'s derivative cancels, and the error is just a - y"
)
_DIAGONAL = (
    "only the diagonal of the softmax's Jacobian, p * (1 - p), is used on the way back to {at}: "
    "every output depends on every input, so the other entries count too"
)
_LABELS = (
    "the labels are off by one: the output error at {at} takes the class {way} the true one as "
    "its target (are the classes numbered from 0, or from 1?)"
)


def suspects(anatomy: Anatomy) -> Iterator[Suspect]:
    for error in anatomy.output_errors:
        yield from _wrong_errors(error)
    for node in anatomy.graph.nodes:  # softmaxes anywhere, as in attention
        if node.op is ops.softmax:
            yield from _wrong_softmax(node, Edge(node, 0))
        elif node.op is ops.div and [p.op for p in parents_of(node)] == [ops.exp, ops.sum_]:
            yield from _wrong_softmax(node, Edge(parents_of(node)[0], 0))


def _wrong_errors(error: OutputError) -> Iterator[Suspect]:
    node, function, p, y, weight, axis = error

    def wrong(kind: str, words: str, new: Function, variant: Any = None, **more: str) -> Suspect:
        fields: dict[str, Any] = {"at": node, "f": function, **more}
        return Suspect(kind, words, fields, node, becomes(new), variant)

    if function:
        for variant, a in enumerate((p, ops.sigmoid(node.output))):
            yield wrong("extra derivative", _EXTRA, lambda g, a=a: g * a * (1 - a), variant)
        words = "the output error at {at} is z - y, from before the {f}, where it should be a - y"
        yield wrong("wrong array", words, lambda g: g + weight * (node.output - p))
    if function == "softmax":
        yield wrong("softmax diagonal", _DIAGONAL, lambda g: g * y)
    for shift, way in ((1, "above"), (-1, "below")):
        for wraps in (True, False):
            target = np.roll(y, shift, axis)
            np.moveaxis(target, axis, 0)[min(shift, 0)] *= wraps  # the label that falls off the end
            how = (shift, wraps)
            yield wrong("labels", _LABELS, lambda g, to=target: g + weight * (y - to), how, way=way)


def _wrong_softmax(node: Node, entry: Edge) -> Iterator[Suspect]:
    def diagonal(share: Data, flow: Flow, t: float) -> Data:
        return flow.gradients[node] * node.output * (1 - node.output)

    def skipped(share: Data, flow: Flow, t: float) -> Data:
        return flow.gradients[node]

    fields = {"at": entry.parent}
    yield Suspect("softmax diagonal", _DIAGONAL, fields, entry, diagonal, "rule")
    words = "the softmax's derivative is left out on the way back to {at}"
    yield Suspect("derivative left out", words, fields, entry, skipped)
