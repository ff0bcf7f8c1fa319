"""`explain`: the backward pass of any graph, step by step."""

from functools import cached_property
from typing import Any

from ..engine.graph import Node
from ..engine.value import Value
from ..reading.graph import Graph
from ..reading.names import Names
from ..reading.variables import Variables
from .paths import Why, why
from .source import Source
from .steps import Step, step_at

_LEGEND = (
    "The backward pass, from the loss to the leaves. dx is the gradient of the loss with respect "
    "to x.\nEach step multiplies the incoming gradient by its op's local rule."
)


class Explanation:
    """It prints as the steps of the backward pass. It reads no `.grad`, and changes none."""

    def __init__(self, names: Names, max_steps: int) -> None:
        self._names, self._max_steps = names, max_steps
        self._nodes = names.graph.nodes[::-1]

    @cached_property
    def steps(self) -> list[Step]:
        """One for each node, from the loss backward."""
        return [step_at(self._names, node) for node in self._nodes]

    def why(self, value: Value | str, entry: Any = None) -> Why:
        """Where one entry's gradient comes from: the paths to it, confirmed by a nudge.

        `value` is a Value in the graph, or its name. `entry` defaults to the largest gradient.
        """
        return why(self._names, self._node(value), entry)

    def _node(self, value: Value | str) -> Node:
        if isinstance(value, str):
            return self._names.find(value)
        if not isinstance(value, Value) or value._node not in self._names.graph.uses:
            raise ValueError(
                "why: the loss was not computed from this, or it is not a tracked Value"
            )
        return value._node

    @cached_property
    def _source(self) -> Source:
        return Source(self._names)

    def source(self) -> str:
        """Both passes in plain NumPy: a function `backward`, which returns `(loss, gradients)`."""
        return self._source.text

    @property
    def inputs(self) -> dict[str, Any]:
        """Copies of this graph's leaves and data, for `backward(**inputs)`."""
        return self._source.inputs()

    def __repr__(self) -> str:
        shown = self._nodes[: self._max_steps]
        parts = [f"{i:>2}. {step_at(self._names, node)}" for i, node in enumerate(shown, 1)]
        if more := len(self._nodes) - len(shown):
            parts.append(f"... and {more:,} more steps: raise max_steps, or read .steps")
        return "\n\n".join([_LEGEND, *parts])


def explain(loss: Value, *, max_steps: int = 60) -> Explanation:
    """The backward pass from a scalar `loss`, with names, shapes and numbers. Print it.

    The rules that it shows are those that `backward()` runs. Values go by their `name`, their
    place in a Module, or the caller's variable for them.
    """
    if max_steps < 1:
        raise ValueError(f"explain: max_steps must be 1 or more, but got {max_steps}")
    return Explanation(Names(Graph(loss), Variables.of_caller()), max_steps)
