"""Finding activations by what they compute, so that `1 / (1 + exp(-z))` is a sigmoid too."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..ops import Data
from .graph import Graph, inputs_with, parents_of, shares_of

Curve = Callable[[Data], Data]


class Function(NamedTuple):
    """A function of one number, with its slope as a formula in the input and in the output."""

    name: str
    value: Curve
    slope: Curve
    slope_from_output: Curve | None = None
    mirrored: bool = False  # it is the named function of -z


def _primitive(name: str, op: ops.Primitive, from_output: bool = True) -> Function:
    (rule,) = op.rules
    assert rule
    output_only = (lambda a: rule(np.ones_like(a), a, a)) if from_output else None
    return Function(name, op, lambda z: rule(np.ones_like(z), op(z), z), output_only)


SIGMOID = _primitive("sigmoid", ops.sigmoid)
TANH = _primitive("tanh", ops.tanh)
RELU = _primitive("ReLU", ops.relu)
_NAMED = {
    ops.sigmoid: SIGMOID,
    ops.tanh: TANH,
    ops.relu: RELU,
    ops.softplus: _primitive("softplus", ops.softplus, from_output=False),
}
_CHOICES = (ops.maximum, ops.where, ops.absolute)
_LINEAR = (ops.add, ops.sub, ops.mul, ops.neg, ops.cast, ops.where)
_LONGEST = 12  # ops in one activation


class Activation(NamedTuple):
    """`result = function(source)`, entry by entry, through the nodes `inside`."""

    function: Function
    source: Node
    result: Node
    inside: list[Node]
    known: bool  # if not, it is just some nonlinear step, such as a log


def _leaky(leak: float) -> Function:
    def slope(z: Data) -> Data:
        return np.where(z > 0, 1.0, leak)

    return Function("leaky ReLU", lambda z: z * slope(z), slope, slope)


# This is what `1 / (1 + exp(-X @ w))` takes of its product.
_MIRRORED_SIGMOID = Function(
    "sigmoid",
    lambda z: SIGMOID.value(-z),
    lambda z: -SIGMOID.slope(-z),
    lambda a: -a * (1 - a),
    mirrored=True,
)


def slope_of(graph: Graph, activation: Activation, at: Data = None) -> Data:
    """The slope that the graph's own rules give the activation, or would at another input."""
    source, result = activation.source, activation.result
    values = {} if at is None else graph.rerun({source: at}, until=result)
    arrived = {result: np.ones_like(graph.data[result])}
    for node in reversed(activation.inside):
        g = arrived.get(node, 0 * arrived[result])
        for slot, share in shares_of(node, g, inputs_with(node, values), values.get(node)).items():
            parent: Node = node.parents[slot]  # type: ignore[assignment]
            arrived[parent] = arrived.get(parent, 0.0) + share
    return arrived.get(source, 0.0)


def _sources(graph: Graph) -> dict[Node, list[Node]]:
    """For each node, the nodes that it is a function of, entry by entry. The nearest are first."""
    sources: dict[Node, list[Node]] = {}
    for node in graph.nodes:
        parents, op = parents_of(node), node.op
        entrywise = op and (op.elementwise or (not op.listed and len(node.parents) == 1))
        if entrywise and all(graph.shape(parent) == graph.shape(node) for parent in parents):
            first, *others = ([parent, *sources.get(parent, ())] for parent in parents)
            sources[node] = [n for n in first if all(n in other for other in others)][:_LONGEST]
    return sources


def _between(source: Node, result: Node) -> list[Node]:
    found = [result]
    for node in found:
        found += [p for p in dict.fromkeys(parents_of(node)) if p is not source and p not in found]
    return sorted(found, key=lambda node: -node.order)


def _guesses(node: Node, z: np.ndarray, a: np.ndarray) -> list[Function]:
    masks = any(ops.dtype_of(x).kind == "b" for x in node.inputs[: len(node.parents)])
    if node.op not in _CHOICES and not masks:
        return [f for f in _NAMED.values() if f is not RELU]
    leak = a.flat[z.argmin()] / z.min() if z.min() < 0 else 0.0
    return [_leaky(leak)] if 0 < leak < 1 else [RELU]


def _recognise(graph: Graph, node: Node, sources: list[Node]) -> tuple[Function, Node] | None:
    if node.op in _NAMED:
        return _NAMED[node.op], sources[0]
    a = np.asarray(node.output)
    rounding = 256 * np.finfo(a.dtype).eps * abs(a).max()
    for guesses in (partial(_guesses, node), lambda z, a: [_MIRRORED_SIGMOID]):
        for source in sources:
            z = np.asarray(graph.data[source])
            for f in guesses(z, a):
                close = abs(f.value(z.flat[0]) - a.flat[0]) <= 1e-3  # most guesses stop here
                if close and abs(f.value(z) - a).max() <= rounding:
                    return f, source
    return None


@np.errstate(all="ignore")
def activations(graph: Graph) -> list[Activation]:
    """Every nonlinear step that treats each entry alone, oldest first."""
    found: list[Activation] = []
    for node, sources in _sources(graph).items():
        if not sources or 0 in graph.shape(node):
            continue
        assert node.op
        if match := _recognise(graph, node, sources):
            inside = _between(match[1], node)
            parts = [a for a in found[-_LONGEST:] if a.result in inside]
            # `relu(z) * 1` is that ReLU over again.
            if not any(a.known and np.allclose(a.result.output, node.output) for a in parts):
                found[-_LONGEST:] = [a for a in found[-_LONGEST:] if a.known or a not in parts]
                found.append(Activation(*match, node, inside, known=True))
        elif len(parents_of(node)) > 1 and node.op in (ops.mul, ops.where):  # as in GELU or ELU
            name = "square" if len(set(parents_of(node))) == 1 else "activation"
            found.append(_unknown(graph, name, sources[0], node))
        elif len(node.parents) == 1 and node.op not in _LINEAR:
            name = "power" if node.op is ops.power_by else node.op.name
            found.append(_unknown(graph, name, sources[0], node))
    return found


def _unknown(graph: Graph, name: str, source: Node, result: Node) -> Activation:
    function = Function(
        name,
        lambda z: graph.rerun({source: z}, until=result)[result],
        lambda z: slope_of(graph, activation, z),
    )
    activation = Activation(function, source, result, _between(source, result), known=False)
    return activation
