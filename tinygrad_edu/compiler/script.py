"""A finished tape, written out again as the lines that `repeat.py` expects of the next call."""

from typing import Any

from ..engine.graph import Node
from ..engine.storage import Pending, Piece
from .tape import Tape
from .terms import Term
from .trie import Entry


class Line:
    """One op, `backward()` or `step()`."""

    __slots__ = (
        "entry", "kind", "detail", "length", "settings", "same", "alike", "inputs", "parents",
        "escapes", "order", "result", "node",
    )  # fmt: skip
    detail: Any  # an op's grad mode, the root's term for `backward()`, the cohort for `step()`
    length: int
    settings: Any
    inputs: list[Any]
    parents: list[Any]
    escapes: bool  # the caller keeps the result, so each call needs a new one
    order: int

    def __init__(self, entry: Any, kind: Any) -> None:
        self.entry = entry
        self.kind = kind  # the primitive, "backward", the optimiser's formula, or None at the end
        self.same: list[Any] = []  # what must be the very same objects on every call
        self.alike: list[
            tuple[int, Term, bool, int | None]
        ] = []  # operands that need only be alike
        self.result: Any = None
        self.node: Any = None


class Script:
    def __init__(self, tape: Tape, escaping: set[Term]) -> None:
        self.tape, self.escaping = tape, escaping
        self.ops: dict[int, Line] = {}  # by their terms' serials
        self.pieces: dict[Node, Piece] = {}
        self.slots: list[int] = []  # the positions of the arrays that each call brings anew
        self.unheld: list[Any] = []  # what no caller is expected to hold when a call ends
        self.is_sound = True
        updates = iter(tape.updates)
        self.lines = []
        for entry in list(tape.entry.path())[1:]:
            if entry.key[0] == "backward":
                self.lines.append(self._backward(entry))
            elif entry.writes:
                self.lines.append(self._update(entry, *next(updates)))
            else:
                self.lines.append(self._op(entry))
        self.lines.append(Line(None, None))

    def _op(self, entry: Entry) -> Line:
        assert entry.previous
        term, line = entry.term, Line(entry, entry.key[0])
        count = len(entry.tracked)
        line.detail, line.length, line.settings = entry.key[1], len(term.args), term.args[count:]
        line.inputs, line.parents = [*[None] * count, *line.settings], [None] * count
        for i, (operand, is_tracked) in enumerate(zip(term.operands, entry.tracked)):
            maker = self.ops.get(operand.serial)
            if maker and not maker.escapes:
                line.inputs[i], line.parents[i] = maker.result, maker.node if is_tracked else None
            elif is_tracked and not operand.op:
                position = operand.args[0].array
                line.inputs[i], line.parents[i] = (
                    self.tape.arrays[position],
                    self.tape.owners[position],
                )
            else:
                slot = operand.args[0].array if type(entry.key[2 + i]) is tuple else None
                self.slots += [] if slot is None else [slot]
                line.alike.append((i, operand, is_tracked, slot))
                continue
            line.same.append((i, line.inputs[i], line.parents[i]))
        node = Node(term.op, line.parents, line.inputs)
        line.escapes, line.order = term in self.escaping, node.order
        if not line.escapes:
            line.result = node.output = Pending(self.tape, term)
            line.node = node if entry.is_in_graph else None
            self.unheld += filter(None, (line.result, line.node))
        self.ops[term.serial] = line
        return line

    def _backward(self, entry: Entry) -> Line:
        line = Line(entry, "backward")
        line.detail, line.result = self.ops[entry.key[1]].entry.term, []
        for block, pieces in entry.gradients:
            line.result.append(whole := Pending(None, block))
            for position, term, start in pieces:
                line.same.append((self.tape.owners[position], Piece(whole, term, start)))
        self.pieces |= line.same
        line.escapes = any(block in self.escaping for block, _ in entry.gradients)
        self.unheld += [] if line.escapes else [piece for _, piece in line.same]
        self.is_sound &= entry.key[2] == "one" and len(dict(line.same)) == len(line.same)
        return line

    def _update(self, entry: Entry, cohort: Any, places: list[int]) -> Line:
        line, count = Line(entry, entry.key[0]), len(places)
        line.detail, line.settings = cohort, list(entry.key[2 + count : -count])
        for p, array, node, term in zip(
            cohort.params, cohort.arrays, cohort.nodes, entry.key[-count:]
        ):
            piece = self.pieces.get(node)
            line.same.append((p, array, node, piece if piece and piece.term is term else term))
            self.is_sound &= type(term) is Term and p._data is array
        self.is_sound &= not set(places) & set(self.slots)
        return line
