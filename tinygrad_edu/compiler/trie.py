"""Every tape that a function has recorded, as a tree that branches where they differ.

Following a known branch costs one lookup for each op, and gives its shape for free. Only a new
branch makes terms: that is where `backward()` and `step()` are worked out, from the same rules
and formulas that eager mode runs.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..engine.graph import Node, walk
from ..ops import Primitive
from .terms import Source, Term


class Entry:
    """One line of a tape."""

    __slots__ = ("previous", "following", "sizes", "term", "node", "gradients", "writes", "plans")
    term: Term  # an op's result
    gradients: list[tuple[int, Term]]  # of `backward()`: for each leaf, by its number

    def __init__(self, previous: "Entry | None" = None, sizes: tuple[int, int] = (0, 0)) -> None:
        self.previous = previous
        self.following: dict[tuple[Any, ...], Entry] = {}
        self.sizes = sizes  # how many arrays and Python floats the tape has taken in so far
        # If the op is in the graph: its number there, the op, its arguments, its parents' numbers.
        self.node: tuple[int, Primitive, list[Any], Sequence[int | None]] | None = None
        self.writes: list[tuple[Term, Source]] = []  # of `step()`: what replaces which input
        self.plans: dict[tuple[int, ...], Any] = {}  # for a tape that ends here, by its results

    def path(self) -> Iterator["Entry"]:
        entries: list[Entry] = [self]
        while entries[-1].previous:
            entries.append(entries[-1].previous)
        return reversed(entries)


@np.errstate(all="ignore")
def gradient_terms(end: Entry, root: int, seed: Term) -> list[tuple[int, Term]]:
    """The backward walk, over a copy of the tape's graph that holds terms in place of arrays."""
    nodes: dict[int | None, Any] = {None: None}
    for entry in end.path():
        if entry.node:
            number, op, args, parents = entry.node
            for parent in parents:
                nodes.setdefault(parent, Node())
            nodes[number] = Node(op, [nodes[parent] for parent in parents], args, entry.term)
    numbers = {node: number for number, node in nodes.items() if number is not None}
    return [(numbers[node], g) for node, g in walk(nodes[root], seed) if node.op is None]


def update_terms(
    formula: Callable[..., Sequence[Term]],
    cohort: Any,
    params: list[Term],
    gradients: list[Term],
    state: int,
    numbers: list[Term | None],
) -> list[tuple[Term, Source]]:
    """An optimiser's formula for each parameter, whose slots lie in the array number `state`."""
    writes: list[tuple[Term, Source]] = []
    rows, row_length = cohort.kept.shape
    for p, gradient, span in zip(params, gradients, cohort.spans):
        places = [Source(state, row * row_length + span.start) for row in range(rows)]
        kept = [p.graph.input(place, p.shape, p.dtype) for place in places]
        writes += zip(formula(p, gradient, kept, *numbers), [p.args[0], *places])
    return writes
