"""Every tape that a function has recorded, as a tree that branches where they differ.

Following a known branch costs one lookup for each op, and gives its shape for free. Only a new
branch makes terms: that is where `backward()` and `step()` are worked out, from the same rules
and formulas that eager mode runs. `tape.py` describes the keys.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..engine.graph import Node, walk
from ..engine.storage import Pending
from ..ops import FLOAT64, cat, reshape, settle
from .terms import Graph, Source, Term

Key = tuple[Any, ...]


class Entry:
    """One line of a tape."""

    __slots__ = (
        "previous", "key", "following", "arrays", "numbers", "term", "tracked", "is_in_graph",
        "gradients", "writes", "plans",
    )  # fmt: skip
    key: Key  # what leads here from the previous entry
    tracked: Sequence[bool]  # for each of an op's operands
    term: Term  # an op's result
    # Of `backward()`: blocks of gradients, each with (its leaf's array, the gradient, its start).
    gradients: list[tuple[Term, list[tuple[int, Term, int]]]]

    def __init__(self, previous: Entry | None = None, arrays: int = 0, numbers: int = 0) -> None:
        self.previous = previous
        self.following: dict[Key, Entry] = {}
        self.arrays, self.numbers = arrays, numbers  # how many the tape has taken in so far
        self.is_in_graph = False
        self.writes: list[tuple[Term, Source]] = []  # of `step()`: what replaces which input
        self.plans: dict[Key, Any] = {}  # for a tape that ends here, by its results

    def path(self) -> Iterator[Entry]:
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
        operands, tracked = zip(*self._operands(tape, rest[:count], inputs))
        entry = self._entry(tape, key)
        # A term of its own, even if an equal one exists: in the graph it is another node.
        entry.term = self.graph.make(op, list(operands), inputs[count:])
        entry.tracked = tracked
        entry.is_in_graph = grad and any(tracked) and bool(op.rules or op.joint_rule)
        return tape.entry.following.setdefault(key, entry)

    @np.errstate(all="ignore")
    def add_backward(self, tape: Any, key: Key) -> Entry:
        """The backward walk, over a copy of the tape's graph with terms in place of arrays."""
        nodes: dict[int, Node] = {}
        leaves: dict[Node, int] = {}
        for earlier in tape.entry.path():
            if earlier.is_in_graph:
                term = earlier.term
                parents = [t if tracked else None for t, tracked in zip(term.args, earlier.tracked)]
                for parent in parents:
                    if parent is not None and parent.serial not in nodes:
                        nodes[parent.serial] = Node()
                        leaves[nodes[parent.serial]] = parent.args[0].array
                linked = [None if parent is None else nodes[parent.serial] for parent in parents]
                nodes[term.serial] = Node(term.op, linked, term.args, term)
        root = nodes[key[1]]
        seed = self.graph.constant(settle(root.output.dtype.type(1)))
        if key[2] != "one":
            seed, _ = next(self._operands(tape, key[2:], [None]))
        entry = self._entry(tape, key)
        entry.gradients = _in_blocks([(leaves[n], g) for n, g in walk(root, seed) if n.op is None])
        return tape.entry.following.setdefault(key, entry)

    def add_update(self, tape: Any, key: Key, cohort: Any, numbers: Sequence[Any]) -> Entry:
        """The optimiser's formula, for each parameter. Its slots lie in the tape's last array."""
        formula, _, *rest = key
        count, (rows, row_length) = len(cohort.params), cohort.kept.shape
        used = (self._number(i) for i in range(tape.entry.numbers, len(tape.numbers)))
        given = [None if number is None else next(used) for number in numbers]
        entry, state = self._entry(tape, key), len(tape.arrays) - 1
        gradients = rest[count + len(numbers) :]
        for place, gradient, span in zip(rest, gradients, cohort.spans):
            p = self._array(tape, place)
            g = gradient if type(gradient) is Term else self._array(tape, gradient)
            slots = [Source(state, row * row_length + span.start) for row in range(rows)]
            kept = [self.graph.input(slot, p.shape, p.dtype) for slot in slots]
            entry.writes += zip(formula(p, g, kept, *given), [p.args[0], *slots])
        return tape.entry.following.setdefault(key, entry)

    def _entry(self, tape: Any, key: Key) -> Entry:
        self.size += 1
        entry = Entry(tape.entry, len(tape.arrays), len(tape.numbers))
        entry.key = key
        return entry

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
        for description, data in zip(described, inputs):
            if description is None:
                yield self._number(numbers), False
                numbers += 1
            elif type(data) is Pending:
                yield data.term, type(description) is Term
            else:
                is_new = type(description) is tuple
                position = arrays if is_new else description
                arrays += is_new
                yield self._array(tape, position), tape.owners[position] is not None


def _in_blocks(gradients: list[tuple[int, Term]]) -> list[Any]:
    """Lay gradients end to end, so that a call has one result to look after for each dtype."""
    pieces, sizes = defaultdict(list), Counter[np.dtype]()
    for position, g in sorted(gradients, key=lambda pair: math.prod(pair[1].shape) % 16 > 0):
        pieces[g.dtype].append((position, g, sizes[g.dtype]))
        sizes[g.dtype] += math.prod(g.shape)
    return [(cat(*[reshape(g, (-1,)) for _, g, _ in block], 0), block) for block in pieces.values()]
