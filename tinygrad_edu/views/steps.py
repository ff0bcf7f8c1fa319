"""One step of the backward pass in words: incoming gradient x local rule = result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..ops import Data, shape_of
from ..reading.graph import Edge, edges_of, shares_of
from ..reading.names import Names
from ..reading.symbols import POWER, WRITER, Symbol
from ..reading.text import entry, listed, number, preview, sum_of

_LOSSES = (ops.sigmoid_loss, ops.logistic_loss)


@dataclass(repr=False)
class Step:
    """What happens at one node. `arrives` says how its gradient came about, and `sends` what
    its rule makes of that."""

    name: str
    formula: str  # empty for a leaf
    value: Data
    gradient: Data
    arrives: list[str]
    sends: list[str]

    @property
    def heading(self) -> str:
        return " = ".join(filter(None, (self.name, self.formula, preview(self.value))))

    def __repr__(self) -> str:
        return "\n    ".join([self.heading, *self.arrives, *self.sends])


def d(name: str) -> str:
    """The usual shorthand for the gradient of the loss with respect to `name`."""
    return f"d{name}" if name.replace("#", "").isidentifier() else f"d({name})"


@np.errstate(all="ignore")
def step_at(names: Names, node: Node) -> Step:
    graph = names.graph
    edges = filter(graph.carries, edges_of(node))
    return Step(
        names[node],
        names.formula(node) if node.op else "",
        graph.data[node],
        graph.flow.gradients[node],
        list(_arrival(names, node)),
        [*_sending(names, edge) for edge in edges],
    )


def _first(data: Data) -> str:
    """The first entry, in brackets if it is negative."""
    return WRITER.operand(float(np.ravel(data)[0]), binding=POWER)


def _arrival(names: Names, node: Node) -> Iterator[str]:
    graph, target = names.graph, d(names[node])
    g, uses = graph.flow.gradients[node], list(filter(graph.carries, graph.uses[node]))[::-1]
    if node is graph.root:
        yield f"{target} = 1, since the loss moves exactly as much as itself"
        return
    if len(uses) > 1 and np.size(g):
        yield f"{names[node]} is used {len(uses)} times, so its gradients add up:"
        terms = [f"{_first(graph.flow.shares[e])} from {names[e.node]}" for e in uses[:4]]
        at = entry((0,) * np.ndim(g))
        yield f"{target}{at} = {sum_of(terms, len(uses))} = {number(np.ravel(g)[0])}"
    if len(uses) < 2 or shape_of(g):
        yield f"{target} = {preview(g)}"


def _rule(edge: Edge, symbols: Sequence[Any], out: Symbol, g: Symbol) -> Symbol | None:
    try:
        share = shares_of(edge.node, g, symbols, out, [edge.slot])[edge.slot]
    except Exception:
        if edge.node.op and edge.node.op.listed:
            raise
        return None  # a user's rule may do things that Symbols cannot follow
    return share if isinstance(share, Symbol) else None


def _sending(names: Names, edge: Edge) -> Iterator[str]:
    graph, node, name = names.graph, edge.node, names[edge.node]
    assert node.op
    g, share, target = graph.flow.gradients[node], graph.flow.shares[edge], d(names[edge.parent])
    operands = names.operands(node, WRITER)
    rule = _rule(edge, operands, WRITER.symbol(node.output, name), WRITER.symbol(g, d(name)))
    sign = "+=" if sum(map(graph.carries, graph.uses[edge.parent][:3])) > 1 else "="
    statement = f"{target} {sign} {rule.text if rule is not None else f'the rule of {node.op}'}"
    if not shape_of(g) and not shape_of(share):
        yield f"{statement} = {_first(g)} × {_first(edge.share(1.0 + 0 * g))} = {number(share)}"
        return
    yield statement
    if rule is not None and np.size(g) and np.size(share):
        for line in _worked(names, edge, rule):
            yield f"    {line}"
    yield f"    result: {preview(share)}"


def _worked(names: Names, edge: Edge, rule: Symbol) -> Iterator[str]:
    """The first entry of the result, worked out."""
    node, g = edge.node, names.graph.flow.gradients[edge.node]
    at, first = entry((0,) * rule.ndim), number(np.ravel(rule.data)[0])
    copies = np.size(g) // np.size(rule.data)
    entrywise = node.op in _LOSSES or bool(node.op and node.op.elementwise)
    if rule.op is ops.sum_ and copies > 1:
        summed = rule.args[0]
        while summed.op is ops.sum_ and summed.shape != shape_of(g):
            summed = summed.args[0]
        own = (1,) * (summed.ndim - rule.ndim) + rule.shape
        axes = [axis for axis, size in enumerate(summed.shape) if size != own[axis]]
        terms = summed.data[tuple(slice(None) if i in axes else 0 for i in range(summed.ndim))]
        yield (
            f"{names[edge.parent]} was broadcast {terms.size} times, along axis "
            f"{listed(map(str, axes))}, so the gradients of its copies add up"
        )
        yield f"{at or 'sum'}: {sum_of([*map(_first, terms.flat[:3])], terms.size)} = {first}"
    elif rule.op is ops.back_matmul and rule.ndim == 2:
        a, b = (x.data for x in rule.args[:2])
        products = [f"{_first(x)} × {_first(y)}" for x, y in zip(a[0, :2], b[:2, 0])]
        yield f"shapes: {a.shape} @ {b.shape}"
        yield f"{at}: {sum_of(products, len(b))} = {first}"
    elif entrywise and rule.shape == shape_of(g):
        yield f"{at}: incoming {_first(g)} × local {_first(edge.share(np.ones_like(g)))} = {first}"
    elif node.op in (ops.sum_, ops.mean):
        yield "each entry in the sum gets the same gradient"
