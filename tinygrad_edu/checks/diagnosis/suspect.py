"""A likely mistake, as an edit to the backward pass of any graph and the words for it."""

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from ...engine.graph import Node
from ...ops import Data
from ...reading.graph import Edge, Flow
from .replay import Change, Place

Function = Callable[..., Data]


class Suspect(NamedTuple):
    """One mistake at one place. Those with the same `words` and `variant` may be made together."""

    kind: str
    words: str  # a clause, with a {field} for each of `fields`, and {t} for a number to fit
    fields: Mapping[str, Node | str]
    place: Place
    change: Change
    variant: Hashable = None


def becomes(function: Function) -> Change:
    """The gradient g becomes `function(g)`."""
    return lambda g, flow, t: function(g)


def with_input(edge: Edge, slot: int, data: Data | Function) -> Change:
    """The edge's own rule, given `data`, or `data(flow, t)`, for one operand."""

    def change(share: Data, flow: Flow, t: float) -> Data:
        inputs = list(edge.node.inputs)
        inputs[slot] = data(flow, t) if callable(data) else data
        return edge.share(flow.gradients[edge.node], inputs)

    return change


def with_gradient_masked(edge: Edge, mask: Data) -> Change:
    """The edge's own rule, given only some of the incoming gradient."""
    return lambda share, flow, t: edge.share(flow.gradients[edge.node] * mask)
