"""A shortcut for graphs of single numbers, as in micrograd. It changes no result.

Such a graph spends its time on Python's objects and not on arithmetic. So the commonest node, an
op on two tracked floats, keeps its operands in slots, where a `Node` would make two tuples.
"""

from collections.abc import Sequence
from typing import Any

from ..ops import Data, Primitive
from .graph import EVERY_NODE, Lift, Node, next_order, pull_back


class PairNode(Node):
    __slots__ = ("left", "right", "a", "b")
    left: Any
    right: Any

    def __init__(self, op: Primitive, left: Node, right: Node, a: float, b: float, out: float):
        self.op, self.output, self.order = op, out, next_order()
        self.left, self.right = left, right
        self.a, self.b = a, b
        self.grad = self.name = self.modules = None

    @property
    def parents(self) -> Sequence[Node]:  # type: ignore[override]
        return (self.left, self.right) if self.left else ()

    @property
    def inputs(self) -> Sequence[float]:  # type: ignore[override]
        return (self.a, self.b) if self.left else ()

    def release(self, reason: Primitive) -> None:
        self.op = reason
        self.left = self.right = self.output = None

    def pull_back(self, g: Data, lift: Lift | None, last: int) -> Sequence[tuple[Node, Data]]:
        if type(g) is float and self.left and not lift and last == EVERY_NODE:
            (first, second), a, b = self.op.rules, self.a, self.b  # type: ignore[union-attr]
            try:
                for_a, for_b = first(g, self.output, a, b), second(g, self.output, a, b)  # type: ignore[misc]
                if for_a - for_a == for_b - for_b:  # both are finite
                    return (self.left, for_a), (self.right, for_b)
            except ArithmeticError:
                pass
        return pull_back(self, g, lift, last)
