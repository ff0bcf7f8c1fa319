"""Mistakes in gathering gradients: sums that are not made, or that take in too much."""

from collections.abc import Iterator

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...ops import Data
from ...reading.graph import Edge, Flow
from .anatomy import Anatomy, is_mask, origin_of, user_of
from .replay import Change
from .suspect import Suspect, becomes, with_gradient_masked

_REPEATS = (
    "a row of {x} that is looked up more than once keeps only its last gradient: `d[ix] += g` "
    "drops repeated indices, and `np.add.at(d, ix, g)` does not"
)
_ONE_USE = (
    "only the gradient from {user} is kept at {x}, which is used more than once: the rest is "
    "overwritten (`=` for `+=`), or forgotten"
)
_ONE_TURN = (
    "only one example or step counts in the gradient of {x}: each overwrites the one before "
    "(`=` for `+=`)"
)


def suspects(anatomy: Anatomy) -> Iterator[Suspect]:
    graph = anatomy.graph
    for edge in anatomy.weight_edges:
        if (axis := anatomy.example_axis(edge)) is not None:
            yield from _one_example(edge, axis, origin_of(graph, edge.parent))
    for edge in anatomy.edges:
        if (kept := _last_of_each_row(edge)) is not None:
            change = with_gradient_masked(edge, kept)
            yield Suspect("repeated index", _REPEATS, {"x": edge.parent}, edge, change)
        if anatomy.is_broadcast(edge) and np.size(graph.data[edge.parent]) > 1:
            words = "the gradient of {x} is summed over every axis, not just over the examples"
            change = becomes(lambda g: np.full_like(g, g.sum()))
            yield Suspect("summed too much", words, {"x": edge.parent}, edge, change)
    # A learner differentiates an activation whole, however often its formula uses its input.
    inside = {node: a.result for a in anatomy.activations if a.known for node in a.inside}
    for node in graph.nodes:
        uses = anatomy.data_uses(node)
        if len({inside.get(edge.node, edge) for edge in uses}) > 1:
            yield from _one_use(anatomy, node, uses)


def _one_example(edge: Edge, axis: int, parameter: Node) -> Iterator[Suspect]:
    shape = edge.node.output.shape
    for index, which in ((-1, "last"), (0, "first")) if shape[axis] > 1 else ():
        kept = np.zeros([size if i == axis else 1 for i, size in enumerate(shape)])
        kept.flat[index] = 1
        words = (
            f"only the {which} example counts in the gradient of {{x}}: each example overwrites "
            "the one before (`=` for `+=`)"
        )
        yield Suspect(
            "overwritten", words, {"x": parameter}, edge, with_gradient_masked(edge, kept)
        )


def _last_of_each_row(edge: Edge) -> Data:
    """For a lookup with repeats, by index or by a one-hot product: a mask of each last one."""
    node = edge.node
    if node.op is ops.take:
        index = np.asarray(node.inputs[1])
    elif node.op is ops.matmul and edge.slot == 1 and is_mask(hot := node.inputs[0]):
        index = hot.argmax(-1)
    else:
        return None
    last = index.size - 1 - np.unique(index.ravel()[::-1], return_index=True)[1]
    kept = np.isin(np.arange(index.size), last)
    shape = index.shape + (1,) * (np.ndim(node.output) - index.ndim)
    return None if kept.all() else kept.reshape(shape)


def _overwriting(order: list[Edge]) -> Change:
    """These uses assign their shares one after another."""

    def change(g: Data, flow: Flow, t: float) -> Data:
        kept = 0.0 * g
        for edge in order:
            written = True
            if edge.node.op is ops.slice_:  # a slice writes to its own entries only
                written = edge.share(np.ones_like(edge.node.output)) > 0
            kept = np.where(written, flow.shares[edge], kept)
        return g - sum(flow.shares[edge] for edge in order) + kept

    return change


def _one_use(anatomy: Anatomy, node: Node, uses: list[Edge]) -> Iterator[Suspect]:
    words = _ONE_TURN if node in anatomy.weights and uses[2:] else _ONE_USE
    for i in (0, -1, *range(1, min(len(uses) - 1, 4))):
        order = uses[::-1] if i == 0 else [*(use for use in uses if use != uses[i]), uses[i]]
        fields = {"x": node, "user": user_of(anatomy.graph, uses[i])}
        yield Suspect("overwritten", words, fields, node, _overwriting(order), i)
