"""A tape that expects a call to do just what the last few did, and only checks that it does.

For a small network, writing the tape takes longer than running it. A training step makes the
same ops on the same weights every time, so this keeps the tape, with its nodes and its pending
results, and compares each op with the next line of a script. At the first difference it drops the
lines that it has not reached, and carries on as a plain `Tape`.
"""

from collections.abc import Callable, Sequence
from sys import getrefcount
from typing import Any
from weakref import ref

import numpy as np

from ..engine.graph import Node, next_order
from ..engine.storage import Pending
from ..engine.value import Value, operand_of, wrap
from ..ops import Data, Primitive
from .script import Line, Script
from .tape import Tape, is_free, is_number
from .terms import Term


class Repeat(Tape):
    __slots__ = ()

    @staticmethod
    def learn(tape: Any) -> None:
        """Make a tape that has just run, in one piece, expect the same again."""
        script = Script(tape, set(tape.last_results))
        if not script.is_sound:
            return
        weights = [*cohort.arrays for cohort, _ in tape.updates]
        # Anybody else who comes to hold one of these will show in its reference count. A weight's
        # Value holds it now, but will not when the counts are compared.
        tape.watched = script.unheld + weights
        by_values = [type(x) is np.ndarray and x.base is not None for x in tape.watched]
        tape.lines, tape.slots = script.lines, script.slots
        tape.borrowers = [line for line in script.ops.values() if line.alike]
        del script, weights
        tape.counts = [n - held for n, held in zip(list(map(getrefcount, tape.watched)), by_values)]
        tape.__class__, tape.repeats = Repeat, 0
        tape._rewind()

    def _rewind(self) -> None:
        self.at, self.made, self.results = 0, [], []
        for position in self.slots:
            self.arrays[position] = None
        self.plans.spare.append(self)

    def _diverge(self) -> None:
        reached = self.lines[: self.at]
        self.entry = entry = reached[-1].entry if reached else self.plans.trie.root
        del self.arrays[entry.arrays :], self.owners[entry.arrays :], self.numbers[entry.numbers :]
        del self.updates[sum(bool(line.entry.writes) for line in reached) :]
        self.positions = {id(array): i for i, array in reversed(list(enumerate(self.arrays)))}
        self.made += [line.node for line in reached if line.node]
        kept = [line.result for line in reached if type(line.result) is Pending]
        kept += [*line.result for line in reached if line.kind == "backward"]
        kept += [result for weak in self.results if (result := weak())]
        self.results = [ref(result) for result in sorted(set(kept), key=lambda r: -r.term.serial)]
        self.lines = self.watched = self.borrowers = []
        if self.repeats < 8:  # learning costs more than a few repeats save
            self.plans.patience *= 2
        self.__class__ = Tape  # type: ignore[assignment]

    def record(self, op: Primitive, args: tuple[Any, ...], grad: bool) -> Value:
        line = self.lines[self.at]
        if line.kind is op and line.detail is grad and line.length == len(args):
            try:
                for i, data, node in line.same:
                    arg = args[i]
                    if arg._data is not data or arg._node is not node:
                        break
                else:
                    if (not op.settings or args[-op.settings :] == line.settings) and (
                        not line.alike or self._accept(line, args)
                    ):
                        self.at += 1
                        return self._new(line) if line.escapes else wrap(line.result, line.node)
            except AttributeError:  # plain data, where a Value was expected
                pass
        if op.pure and is_free(op, args[: len(args) - op.settings]):
            return self._run_now(op, args)
        self._diverge()
        return self.record(op, args, grad)

    def _new(self, line: Line) -> Value:
        result = self.pending(line.entry.term)
        if not line.entry.is_in_graph:
            return wrap(result)
        node = Node(line.kind, line.parents, line.inputs, result)
        node.order = line.order
        self.made.append(node)
        return wrap(result, node)

    def _accept(self, line: Line, args: tuple[Any, ...]) -> bool:
        """Take in the operands that change from call to call, if they are like the last ones."""
        for i, term, is_tracked, slot in line.alike:
            data, node = args[i], None
            if isinstance(data, Value):
                data, node = data._data, data._node
            else:
                data = operand_of(data)
            if type(data) is Pending:
                if data.tape is self and data.term is term and bool(node) is is_tracked:
                    if node and node.output is not data:
                        return False
                    line.inputs[i], line.parents[i] = data, node
                    continue
                if data.tape:
                    return False
                data = data.result
            if node:
                return False
            line.inputs[i] = data
            if slot is None:
                if not self._accept_other(term, data):
                    return False
            elif not isinstance(data, _NUMPY) or data.shape != term.shape:
                return False
            elif data.dtype == term.dtype and data.flags.c_contiguous:
                self.arrays[slot] = data if term.shape else np.asarray(data)
            else:
                return False
        return True

    def _accept_other(self, term: Term, data: Data) -> bool:
        """A Python float, or an array that an earlier line has taken in."""
        if term.op:
            return False
        position, start = term.args[0]
        if position is None and type(data) is float:
            self.numbers[start] = data
            return True
        return position is not None and data is self.arrays[position]

    def backward(self, root: Node, seed: Data | None, retain_graph: bool) -> None:
        line, out = self.lines[self.at], root.output
        is_here = type(out) is Pending and out.tape is self
        if line.kind == "backward" and is_here and out.term is line.detail:
            for leaf, _ in line.same:
                if leaf.grad is not None or seed is not None or not retain_graph:
                    break
            else:
                for whole in line.result:
                    whole.tape, whole.result = self, None
                    if line.escapes:
                        self.results.append(ref(whole))
                for leaf, piece in line.same:
                    leaf.grad = piece
                self.skipped.append((root, None))
                self.at += 1
                return None
        self._diverge()
        return self.backward(root, seed, retain_graph)

    def update(self, formula: Callable[..., Any], cohort: Any, numbers: Sequence[Any]) -> None:
        line = self.lines[self.at]
        if (
            line.kind is formula
            and line.detail is cohort
            and line.settings == [*map(type, numbers)]
        ):
            for p, array, node, expected in line.same:
                g = node.grad
                if p._data is not array or (
                    g is not expected
                    and not (type(g) is Pending and g.tape is self and g.term is expected)
                ):
                    break
            else:
                span = slice(line.entry.previous.numbers, line.entry.numbers)
                self.numbers[span] = filter(is_number, numbers)
                self.at += 1
                return self._await(cohort)
        self._diverge()
        return self.update(formula, cohort, numbers)

    def flush(self) -> None:
        self._diverge()
        self.flush()

    def close(self) -> None:
        for node in self.made:
            node.order = next_order()  # it shared its order with the line's earlier results
        self._release()
        for line in self.borrowers:
            for i, _, _, _ in line.alike:
                line.inputs[i] = line.parents[i] = None
        is_at_end = self.lines[self.at].kind is None
        if not is_at_end or list(map(getrefcount, self.watched)) != self.counts:
            self._diverge()
            return self.close()
        self._run(check_weights=False)
        self.repeats += 1
        self._rewind()


_NUMPY = (np.ndarray, np.generic)
