"""`gradient_flow`: how large the activations and gradients are, layer by layer."""

import math
from dataclasses import dataclass

import numpy as np

from ..engine.graph import Node
from ..engine.value import Value
from ..reading.activations import Activation
from ..reading.graph import Graph
from ..reading.names import Names
from ..reading.sizes import typical
from ..reading.text import listed, table
from ..reading.variables import Variables

_TROUBLE = 100  # this many times smaller or larger at the first layer than at the last


@dataclass
class Layer:
    """Sizes are root mean squares. `flat` is the share of an activation's entries with no slope."""

    name: str
    activation: float
    gradient: float
    flat: float | None


@dataclass(repr=False)
class GradientFlow:
    layers: list[Layer]  # from the input to the loss

    @property
    def verdict(self) -> str:
        """One of "vanishing", "exploding" and "healthy"."""
        first, last = self.layers[0].gradient, self.layers[-1].gradient
        if not all(math.isfinite(layer.gradient) for layer in self.layers):
            return "exploding"
        if first <= last / _TROUBLE:
            return "vanishing"
        return "exploding" if first > last * _TROUBLE else "healthy"

    def _summary(self) -> str:
        first, last = self.layers[0], self.layers[-1]
        sizes = f"{last.gradient:.2g} at {last.name} to {first.gradient:.2g} at {first.name}"
        return {
            "healthy": f"The gradient keeps its scale: from {sizes}.",
            "vanishing": f"The gradient vanishes, from {sizes}, so the first layers barely learn. "
            "Try ReLU, a larger initialisation such as Kaiming's, norm layers or skip connections.",
            "exploding": f"The gradient explodes, from {sizes}. Try a smaller initialisation, "
            "norm layers or gradient clipping.",
        }[self.verdict]

    def __repr__(self) -> str:
        logs = [math.log10(x.gradient) if 0 < x.gradient < math.inf else None for x in self.layers]
        finite = [log for log in logs if log is not None] or [0.0]
        low = min(min(finite), max(finite) - 3)
        rows = [("layer", "activation", "flat", "gradient", "(log scale)")]
        for layer, log in zip(self.layers, logs):
            bar = 0 if log is None else 1 + round(23 * (log - low) / (max(finite) - low))
            flat = "" if layer.flat is None else f"{layer.flat:.0%}"
            rows.append(
                (layer.name, f"{layer.activation:.2e}", flat, f"{layer.gradient:.2e}", "#" * bar)
            )
        lines = [*table(rows), "", self._summary()]
        if stuck := [layer.name for layer in self.layers if (layer.flat or 0) > 0.9]:
            lines.append(
                f"Over 90% of {listed(stuck)} is saturated or dead, and passes no gradient."
            )
        return "\n".join(lines)


def _flat_share(graph: Graph, activation: Activation | None) -> float | None:
    if activation is None:
        return None
    return float(np.mean(abs(activation.function.slope(graph.data[activation.source])) < 0.01))


def _layers(names: Names) -> dict[Node, str]:
    """The results of the innermost Modules; or else the activations; or else what has a name."""
    graph = names.graph
    found = {
        call.result: names.module(call.module)
        for call in names.calls
        if next(call.module.children(), None) is None and graph.shape(call.result)
    }
    found = {a.result: names.describe(a.result) for a in names.activations if a.known} | found
    named = {node: name for node, name in names.given.items() if node.op and node is not graph.root}
    return found if len(found) > 1 else named | found


@np.errstate(all="ignore")
def gradient_flow(loss: Value) -> GradientFlow:
    """The size of each layer's result and of its gradient, to show where gradients vanish or
    explode. Print it."""
    names = Names(graph := Graph(loss), Variables.of_caller())
    labels, activations = _layers(names), {a.result: a for a in names.activations if a.known}
    if not labels:
        raise ValueError(
            'gradient_flow found no layers: mark each layer\'s result with .named("...")'
        )
    layers = []
    for node in sorted(labels, key=lambda node: -node.order):
        size, gradient = typical(graph.data[node]), typical(graph.flow.gradients[node])
        layers.append(
            Layer(labels[node], size, gradient, _flat_share(graph, activations.get(node)))
        )
    return GradientFlow(layers)
