"""Every tape that a function has recorded, as a tree that branches where they differ.

Following a known branch costs one lookup for each op, and gives its shape for free. Only a new
branch makes terms: that is where `backward()` and `step()` are worked out, from the same rules
and formulas that eager mode runs. `tape.py` describes the keys.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..engine.graph import Node, walk
from ..ops import FLOAT64, settle
from .terms import Graph, Source, Term

Key = tuple[Any, ...]


class Entry:
    """One line of a tape."""

    __slots__ = (
        "previous", "following", "arrays", "numbers", "term", "parents", "gradients", "writes",
        "plans",
    )  # fmt: skip
    term: Term  # an op's result
    gradients: list[tuple[int, Term]]  # of `backward()`: each with its leaf's array's position

    def __init__(self, previous: "Entry | None" = None, arrays: int = 0, numbers: int = 0) -> None:
        self.previous = previous
        self.following: dict[Key, Entry] = {}
        self.arrays, self.numbers = arrays, numbers  # how many the tape has taken in so far
        self.parents: list[bool] | None = None  # of an op in the graph: which operands are tracked
        self.writes: list[tuple[Term, Source]] = []  # of `step()`: what replaces which input
        self.plans: dict[Key, Any] = {}  # for a tape that ends here, by its results

    def path(self) -> Iterator["Entry"]:
        entries: list[Entry] = [self]
        while entries[-1].previous:
            entries.append(entries[-1].previous)
        return reversed(entries)


class Trie:
    def __init__(self) -> None:
        self.root, self.graph, self.size = Entry(), Graph(), 0

    def add_op(self, tape: Any, key: Key, inputs: Sequence[Any]) -> Entry:
        op, grad, *rest = key
        count = len(inputs) - op.settings
        operands, tracked = zip(*self._operands(tape, rest[: 2 * count], inputs))
        entry = self._entry(tape)
        # A term of its own, even if an equal one exists: in the graph it is another node.
        entry.term = self.graph.make(op, list(operands), inputs[count:])
        if grad and any(tracked) and (op.rules or op.joint_rule):
            entry.parents = list(tracked)
        return tape.entry.following.setdefault(key, entry)

    @np.errstate(all="ignore")
    def add_backward(self, tape: Any, key: Key) -> Entry:
        """The backward walk, over a copy of the tape's graph with terms in place of arrays."""
        nodes: dict[int, Node] = {}
        leaves: dict[Node, int] = {}
        for earlier in tape.entry.path():
            if earlier.parents:
                term = earlier.term
                parents = [t if tracked else None for t, tracked in zip(term.args, earlier.parents)]
                for parent in parents:
                    if parent is not None and parent.serial not in nodes:
                        nodes[parent.serial] = Node()
                        leaves[nodes[parent.serial]] = parent.args[0].array
                linked = [None if parent is None else nodes[parent.serial] for parent in parents]
                nodes[term.serial] = Node(term.op, linked, term.args, term)
        root = nodes[key[1]]
        seed = self.graph.constant(settle(root.output.dtype.type(1)))
        if key[2:]:
            seed, _ = next(self._operands(tape, key[2:], [None]))
        entry = self._entry(tape)
        entry.gradients = [(leaves[node], g) for node, g in walk(root, seed) if node.op is None]
        return tape.entry.following.setdefault(key, entry)

    def add_update(self, tape: Any, key: Key, cohort: Any, numbers: Sequence[Any]) -> Entry:
        """The optimiser's formula, for each parameter. Its slots lie in the tape's last array."""
        formula, _, *rest = key
        count, (rows, row_length) = len(cohort.params), cohort.kept.shape
        used = (self._number(i) for i in range(tape.entry.numbers, len(tape.numbers)))
        given = [None if number is None else next(used) for number in numbers]
        entry, state = self._entry(tape), len(tape.arrays) - 1
        gradients = rest[count + len(numbers) :]
        for place, gradient, node, span in zip(rest, gradients, cohort.nodes, cohort.spans):
            p = self._array(tape, place)
            g = node.grad.term if gradient < 0 else self._array(tape, gradient)
            slots = [Source(state, row * row_length + span.start) for row in range(rows)]
            kept = [self.graph.input(slot, p.shape, p.dtype) for slot in slots]
            entry.writes += zip(formula(p, g, kept, *given), [p.args[0], *slots])
        return tape.entry.following.setdefault(key, entry)

    def _entry(self, tape: Any) -> Entry:
        self.size += 1
        return Entry(tape.entry, len(tape.arrays), len(tape.numbers))

    def _array(self, tape: Any, position: int) -> Term:
        array = tape.arrays[position]
        return self.graph.input(Source(position), array.shape, array.dtype)

    def _number(self, position: int) -> Term:
        return self.graph.input(Source(None, position), (), FLOAT64)

    def _operands(
        self, tape: Any, described: Sequence[Any], inputs: Sequence[Any]
    ) -> Iterator[tuple[Term, bool]]:
        """The term of each operand that the tape has just taken in, and whether it is tracked."""
        arrays, numbers = tape.entry.arrays, tape.entry.numbers
        for where, detail, data in zip(described[::2], described[1::2], inputs):
            if where is None:
                yield self._number(numbers), False
                numbers += 1
            elif type(detail) is bool:
                yield data.term, detail
            else:
                position = where if detail is None else arrays
                arrays += detail is not None
                yield self._array(tape, position), tape.owners[position] is not None
