"""One call of a jitted function: its ops are written down, and run when a result is needed.

An op's key in the trie says where each operand comes from, and never what its numbers are:
    a Term, or its serial      an earlier result on this tape: tracked, or not
    a position                 an array that the tape has taken in already
    (shape, dtype, untracked)  a new array
    None                       a Python float

This runs for every op of every call, so it is written for speed.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter, is_not
from typing import Any
from weakref import ref

import numpy as np
from numpy import ndarray

from .. import ops
from ..engine.backward import as_values
from ..engine.graph import FREED, LEFT_JIT, Node, walk
from ..engine.modes import MODE, using
from ..engine.storage import (
    ONE_HOLDER,
    Pending,
    Piece,
    Updating,
    as_operand,
    computed,
    most_references,
)
from ..engine.value import Value, apply_now, operand_of, wrap
from ..ops import Data, Primitive, dtype_of, settle
from .plans import Plans, Turn
from .terms import Term
from .trie import Entry

# On data that is already there these cost next to nothing. Running them at once keeps a batch's
# position out of the tape, and lets labels be checked without running anything else.
AT_ONCE = {ops.identity, ops.reshape, ops.slice_, ops.cast}
_data_of, is_number = attrgetter("_data"), partial(is_not, None)


class Tape:
    __slots__ = (
        "plans", "entry", "arrays", "owners", "positions", "numbers", "results", "updates",
        "is_whole", "made", "skipped", "is_one_piece", "last_results",
        # A tape can become a `Repeat` and change back, so it has room for what that needs.
        "lines", "at", "slots", "borrowers", "watched", "counts", "repeats",
    )  # fmt: skip
    lines: list[Any]
    at: int
    slots: list[int]
    borrowers: list[Any]
    watched: list[Any]
    counts: list[int]
    repeats: int

    def __init__(self, plans: Plans) -> None:
        self.plans = plans
        self.made: list[Node] = []
        self.skipped: list[tuple[Node, Data]] = []  # backward walks that served only the leaves
        self.is_one_piece = True
        self.last_results: Sequence[Term] = ()
        self._restart()

    def _restart(self) -> None:
        self.entry = self.plans.trie.root
        self.arrays: list[Any] = []  # the run-time inputs,
        self.owners: list[Any] = []  # each one's Node if it is tracked,
        self.positions: dict[Any, int] = {}  # and where they are, by id
        self.numbers: list[float] = []
        self.results: list[ref[Pending]] = []  # weak: what nobody holds need not be stored
        self.updates: list[tuple[Any, list[int]]] = []  # each cohort, and its arrays' positions
        self.is_whole = True  # every op behind its nodes is on this tape

    def record(self, op: Primitive, args: tuple[Any, ...], grad: bool) -> Value:
        operands = args[: -op.settings] if op.settings else args
        may_be_free = getattr(operands[-1], "_node", None) is None
        if self.plans.gave_up or not op.pure or (may_be_free and is_free(op, operands)):
            return self._run_now(op, args)
        key: list[Any] = [op, grad]
        inputs, parents = [], []
        for arg in operands:
            try:
                data = arg._data
                node = arg._node
            except AttributeError:
                data, node = operand_of(arg), None
            if type(data) is ndarray and id(data) not in self.positions and data.flags.carray:
                self.positions[id(data)] = len(self.arrays)  # the usual case of `_take_in`
                self.arrays.append(data)
                self.owners.append(node)
                key.append((data.shape, data.dtype, node is None))
                if node and node.op:
                    self.is_whole = False
            elif type(data) is Pending and data.tape is self:
                key.append(data.term if node else data.term.serial)
                if node and node.output is not data:
                    self.is_whole = False
            elif type(data) is Updating and data.cohort.tape is self:
                self.flush()  # this op reads a parameter that the tape has yet to update
                return self.record(op, args, grad)
            else:
                data = computed(arg._operand() if isinstance(arg, Value) else data)
                key.append(self._take_in(data, node))
            inputs.append(data)
            parents.append(node)
        if operands is not args:
            key += args[len(operands) :]
            inputs += args[len(operands) :]

        entry = self.entry.following.get(tuple(key))
        if entry is None:
            entry = self._branch(tuple(key), inputs)
        self.entry = entry
        result = self.pending(entry.term)
        if not entry.is_in_graph:
            return wrap(result)
        node = Node(op, parents, inputs, result)
        self.made.append(node)
        return wrap(result, node)

    def pending(self, term: Term) -> Pending:
        result = Pending(self, term)
        self.results.append(ref(result))
        return result

    def _branch(self, key: tuple[Any, ...], inputs: list[Any]) -> Entry:
        self.plans.check_size()
        try:
            return self.plans.trie.add_op(self, key, inputs)
        except Exception:
            self.flush()  # so that a caller who carries on starts from a clean tape
            raise

    def _take_in(self, data: Data, node: Node | None = None) -> Any:
        """Make computed data an input, and return its part of the key."""
        if type(data) is float and not node:
            self.numbers.append(data)
            return None
        if node and node.op:
            self.is_whole = False
        name = id(data) if type(data) is ndarray else (node, np.asarray(data).tobytes())
        position = self.positions.get(name)
        if position is not None and self.owners[position] is node:
            return position
        array = np.asarray(data)
        if not array.flags.carray:
            array = array.copy()
        elif type(data) is ndarray or node:  # a constant's number must not shape the tape
            self.positions.setdefault(name, len(self.arrays))
        self.arrays.append(array)
        self.owners.append(node)
        return array.shape, array.dtype, node is None

    def _run_now(self, op: Primitive, args: tuple[Any, ...]) -> Value:
        result = apply_now(op, args, MODE.get())
        if result._node:
            self.made.append(result._node)
        return result

    # backward() and step()

    def backward(self, root: Node, seed: Data | None, retain_graph: bool) -> None:
        """One entry, if the whole graph is on this tape. A seed of None is the scalar 1."""
        out = root.output
        if not (self.is_whole and retain_graph and type(out) is Pending and out.tape is self):
            return self._walk(root, seed, retain_graph)
        key = ("backward", out.term.serial, "one" if seed is None else self._take_in(seed))
        self.entry = self.entry.following.get(key) or self.plans.trie.add_backward(self, key)
        self.skipped.append((root, seed))
        additions = []
        for block, pieces in self.entry.gradients:
            whole = self.pending(block)
            for position, term, start in pieces:
                leaf = self.owners[position]
                if leaf.grad is None:
                    leaf.grad = Piece(whole, term, start)
                else:
                    additions.append((leaf, self.pending(term)))
        for leaf, gradient in additions:
            self._add_to(leaf, gradient)

    def _add_to(self, leaf: Node, gradient: Data) -> None:
        if leaf.grad is not None:
            earlier = wrap(_private(as_operand(leaf.grad)))
            gradient = self.record(ops.add, (earlier, wrap(gradient)), False)._data
        leaf.grad = _private(gradient)

    def _walk(self, root: Node, seed: Data | None, retain_graph: bool, leaves: bool = True) -> None:
        """The backward walk op by op, with each of its rules' ops recorded in turn."""
        if seed is None:
            seed = settle(dtype_of(root.output).type(1))
        found = []
        with using(grad=False), np.errstate(all="ignore"):
            for node, g in walk(root, wrap(seed), as_values):
                data = g._operand() if isinstance(g, Value) else g
                if node.op is None:
                    found.append((node, data))
                    continue
                node.grad = data
                if not retain_graph:
                    node.release(FREED)
        for leaf, gradient in found if leaves else ():
            self._add_to(leaf, gradient)

    def fill_gradients(self) -> None:
        """Somebody asks for an intermediate's `.grad`, which the one-entry walk left out."""
        while self.skipped:
            self._walk(*self.skipped.pop(0), retain_graph=True, leaves=False)

    def update(self, formula: Callable[..., Any], cohort: Any, numbers: Sequence[Any]) -> None:
        """An optimiser's step: its results will overwrite the parameters' arrays and its state."""
        if self.plans.gave_up:
            return cohort.run(formula, numbers)
        if cohort.tape:
            cohort.tape.flush()
        params = cohort.params
        if not cohort.holds_its_arrays():
            self._give_own_arrays(cohort)
        places: list[Any] = list(map(self.positions.get, map(id, map(_data_of, params))))
        if None in places:  # no op has read that parameter
            places = [self._append(a) if i is None else i for i, a in zip(places, cohort.arrays)]
        key = [formula, cohort.layout, *places, *map(type, numbers)]
        for node in cohort.nodes:
            g = node.grad
            if type(g) is Piece and g.whole.tape is self or type(g) is Pending and g.tape is self:
                key.append(g.term)
            else:
                key.append(self._append(np.array(computed(g), order="C")))
        self._append(cohort.kept)
        self.numbers += filter(is_number, numbers)
        self.entry = self.entry.following.get(tuple(key)) or self.plans.trie.add_update(
            self, tuple(key), cohort, numbers
        )
        self.updates.append((cohort, places))
        self._await(cohort)

    def _await(self, cohort: Any) -> None:
        cohort.tape = self
        for p, placeholder in zip(cohort.params, cohort.placeholders):
            p._data = placeholder

    def _append(self, array: ndarray) -> int:
        self.arrays.append(array)
        self.owners.append(None)
        return len(self.arrays) - 1

    def _give_own_arrays(self, cohort: Any) -> None:
        """Move each parameter to an array that can be written to, whatever it holds now."""
        current = [computed(p._operand()) for p in cohort.params]
        cohort.move_to_new_arrays(current)
        for p, data, array in zip(cohort.params, current, cohort.arrays):
            p._data = array
            place = self.positions.pop(id(data), None)
            if place is not None and not any(place in taken for _, taken in self.updates):
                self.arrays[place], self.positions[id(array)] = array, place

    # Running

    def flush(self) -> None:
        """Compute every result that somebody holds, and make the optimisers' updates."""
        self._run()
        self._restart()
        self.is_one_piece = False

    def close(self) -> None:
        self._release()
        self._run()

    def _release(self) -> None:
        """Give up the graph, so that only what the caller holds has to be stored."""
        for node in self.made:
            node.op, node.parents, node.inputs = LEFT_JIT, (), ()
            node.output = node.grad = None
        self.made.clear()
        self.skipped.clear()

    def _run(self, check_weights: bool = True) -> None:
        results = [result for weak in self.results if (result := weak()) is not None]
        if not results and not self.updates:
            return
        arrays, numbers, entry = self.arrays, self.numbers, self.entry
        del arrays[entry.arrays :], numbers[entry.numbers :]  # those of an op that was not recorded
        has_run: list[bool] = []
        with Turn.lock:
            plan = self.plans.find(entry, results)
            self.last_results = plan.results
            for cohort, places in self.updates if check_weights else ():
                if most_references(cohort.arrays) > ONE_HOLDER + 1:  # held beyond this tape
                    cohort.move_to_new_arrays([arrays[place] for place in places])
                    for place, array in zip(places, cohort.arrays):
                        arrays[place] = array
            outputs = plan.outputs()
            try:
                plan.run((*arrays, *outputs), numbers, has_run, self.plans.timings)
            finally:
                if has_run:  # even on Ctrl-C, which Python reports just after the machine code
                    self._hand_out(results, outputs)

    def _hand_out(self, results: list[Pending], outputs: list[ndarray]) -> None:
        for result, array in zip(results, outputs):
            result.result, result.tape = array if result.shape else settle(array), None
        for cohort, _ in self.updates:
            cohort.tape = None
            for p, placeholder, array in zip(cohort.params, cohort.placeholders, cohort.arrays):
                if p._data is placeholder:
                    p._data = array if array.ndim else settle(array)


def is_free(op: Primitive, operands: Sequence[Any]) -> bool:
    """Whether an op is on integers, or only takes a view, of untracked data that is at hand."""
    for operand in operands:
        if isinstance(operand, Value):
            if operand._node or getattr(operand._data, "tape", None):
                return False
            operand = operand._data
        if op not in AT_ONCE and dtype_of(operand).kind == "f":
            return False
    return True


def _private(gradient: Data) -> Data:
    """The user may write to a leaf's gradient array, so it is never shared."""
    return gradient.copy() if type(gradient) is ndarray else gradient
