"""One call of a jitted function: its ops are written down, and run when a result is needed.

An op's key in the trie says where each operand comes from, and never what its numbers are:
    (term serial, is it tracked)     the result of an earlier op on this tape
    (position, None)                 an array that the tape has taken in already
    (shape, dtype) or ((shape,), dtype)    a new array; in a tuple if it is tracked
    (None, None)                     a Python float

This runs for every op of every call, so it is written for speed.
"""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import ref

import numpy as np
from numpy import ndarray

from .. import ops
from ..engine.backward import as_values
from ..engine.graph import FREED, LEFT_JIT, Node, walk
from ..engine.modes import using
from ..engine.storage import Pending, Updating, aligned_copy, computed, shared_among
from ..engine.value import Value, apply_now, operand_of, wrap
from ..ops import Data, Primitive, dtype_of, settle
from .plans import Plans, Turn
from .trie import Entry

# On data that is already there these cost next to nothing. Running them at once keeps a batch's
# position out of the tape, and lets labels be checked without running anything else.
AT_ONCE = {ops.identity, ops.reshape, ops.slice_, ops.cast}


class Tape:
    __slots__ = (
        "plans", "entry", "arrays", "owners", "positions", "numbers", "results", "updates",
        "is_whole", "made", "skipped",
    )  # fmt: skip

    def __init__(self, plans: Plans) -> None:
        self.plans = plans
        self.made: list[Node] = []
        self.skipped: list[tuple[Node, Data]] = []  # backward walks that served only the leaves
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
        if self.plans.gave_up or not op.pure or (may_be_free and _is_free(op, operands)):
            return self._run_now(op, args)
        key: list[Any] = [op, grad]
        inputs, parents = [], []
        for arg in operands:
            if isinstance(arg, Value):
                data, node = arg._data, arg._node
            else:
                data, node = operand_of(arg), None
            kind = type(data)
            if kind is Pending and data.tape is self:
                key.append(data.term.serial)
                key.append(node is not None)
                if node is not None and node.output is not data:
                    self.is_whole = False
            elif kind is ndarray and id(data) not in self.positions and data.flags.carray:
                self.positions[id(data)] = len(self.arrays)  # the usual case of `_take_in`
                self.arrays.append(data)
                self.owners.append(node)
                key.append(data.shape if node is None else (data.shape,))
                key.append(data.dtype)
                if node is not None and node.op is not None:
                    self.is_whole = False
            elif kind is Updating and data.cohort.tape is self:
                self.flush()  # this op reads a parameter that the tape has yet to update
                return self.record(op, args, grad)
            else:
                data = computed(arg._operand() if isinstance(arg, Value) else data)
                key += self._take_in(data, node)
            inputs.append(data)
            parents.append(node)
        if operands is not args:
            key += args[len(operands) :]
            inputs += args[len(operands) :]

        entry = self.entry.following.get(tuple(key))
        if entry is None:
            entry = self._branch(tuple(key), inputs)
        self.entry = entry
        result = Pending(self, entry.term)
        self.results.append(ref(result))
        if entry.parents is None:
            return wrap(result)
        node = Node(op, parents, inputs, result)
        self.made.append(node)
        return wrap(result, node)

    def _branch(self, key: tuple[Any, ...], inputs: list[Any]) -> Entry:
        self.plans.check_size()
        try:
            return self.plans.trie.add_op(self, key, inputs)
        except Exception:
            self.flush()  # so that a caller who carries on starts from a clean tape
            raise

    def _take_in(self, data: Data, node: Node | None = None) -> tuple[Any, Any]:
        """Make computed data an input, and return its part of the key."""
        if type(data) is float and not node:
            self.numbers.append(data)
            return None, None
        if node and node.op:
            self.is_whole = False
        name = id(data) if type(data) is ndarray else (node, np.asarray(data).tobytes())
        position = self.positions.get(name)
        if position is not None and self.owners[position] is node:
            return position, None
        array = np.asarray(data)
        if not array.flags.carray:
            array = array.copy()
        elif type(data) is ndarray or node:  # a constant's number must not shape the tape
            self.positions.setdefault(name, len(self.arrays))
        self.arrays.append(array)
        self.owners.append(node)
        return (array.shape,) if node else array.shape, array.dtype

    def _run_now(self, op: Primitive, args: tuple[Any, ...]) -> Value:
        result = apply_now(op, args)
        if result._node:
            self.made.append(result._node)
        return result

    # backward() and step()

    def backward(self, root: Node, seed: Data | None, retain_graph: bool) -> None:
        """One entry, if the whole graph is on this tape. A seed of None is the scalar 1."""
        out = root.output
        if not (self.is_whole and retain_graph and type(out) is Pending and out.tape is self):
            return self._walk(root, seed, retain_graph)
        key = ("backward", out.term.serial, *(() if seed is None else self._take_in(seed)))
        self.entry = self.entry.following.get(key) or self.plans.trie.add_backward(self, key)
        self.skipped.append((root, seed))
        additions = []
        for position, term in self.entry.gradients:
            leaf, gradient = self.owners[position], Pending(self, term)
            self.results.append(ref(gradient))
            if leaf.grad is None:
                leaf.grad = gradient
            else:
                additions.append((leaf, gradient))
        for leaf, gradient in additions:
            self._add_to(leaf, gradient)

    def _add_to(self, leaf: Node, gradient: Data) -> None:
        if leaf.grad is not None:
            gradient = self.record(ops.add, (wrap(_private(leaf.grad)), wrap(gradient)), False)._data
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
        find = self.positions.get
        places: list[Any] = [find(id(p._data)) for p in cohort.params]
        if None in places or len(set(places)) < len(places) or self.updates:
            places = self._own_arrays(cohort.params)
        key = [formula, cohort.layout, *places, *map(type, numbers)]
        for node in cohort.nodes:
            g = node.grad
            if type(g) is Pending and g.tape is self:
                key.append(g.term.serial)
            else:
                key.append(self._append(np.array(computed(g), order="C")))
        self._append(cohort.kept)
        self.numbers += [number for number in numbers if number is not None]
        self.entry = self.entry.following.get(tuple(key)) or self.plans.trie.add_update(
            self, tuple(key), cohort, numbers
        )
        self.updates.append((cohort, places))
        cohort.tape = self
        for p, placeholder in zip(cohort.params, cohort.placeholders):
            p._data = placeholder

    def _append(self, array: ndarray) -> int:
        self.arrays.append(array)
        self.owners.append(None)
        return len(self.arrays) - 1

    def _own_arrays(self, params: list[Value]) -> list[int]:
        """Give each parameter an input of its own to be written to, whatever it holds now."""
        arrays = [computed(p._operand()) for p in params]
        taken = {None, *(place for _, places in self.updates for place in places)}
        places = []
        for array in arrays:
            place: Any = self.positions.get(id(array))
            places.append(self._append(np.array(array, order="C")) if place in taken else place)
            taken.add(place)
        return places

    # Running

    def flush(self) -> None:
        """Compute every result that somebody holds, and make the optimisers' updates."""
        self._run()
        self._restart()

    def close(self) -> None:
        """Give up the graph first, so that only what the caller holds has to be stored."""
        for node in self.made:
            node.op, node.parents, node.inputs = LEFT_JIT, (), ()
            node.output = node.grad = None
        self._run()

    def _run(self) -> None:
        results = [result for weak in self.results if (result := weak()) is not None]
        if not results and not self.updates:
            return
        arrays, numbers, entry = self.arrays, self.numbers, self.entry
        del arrays[entry.arrays :], numbers[entry.numbers :]  # those of an op that was not recorded
        has_run: list[bool] = []
        with Turn.lock:
            plan = self.plans.find(entry, results)
            for _, places in self.updates:
                for place in places if plan.is_new else shared_among(arrays, places):
                    arrays[place] = aligned_copy(arrays[place])
            outputs = plan.outputs()
            try:
                plan.run((*arrays, *outputs), numbers, has_run, self.plans.timings)
            finally:
                if has_run:  # even on Ctrl-C, which Python reports just after the machine code
                    self._hand_out(results, outputs)

    def _hand_out(self, results: list[Pending], outputs: list[ndarray]) -> None:
        for result, array in zip(results, outputs):
            result.result, result.tape = array if result.shape else settle(array), None
        arrays = self.arrays
        for cohort, places in self.updates:
            cohort.tape = None
            for p, placeholder, place in zip(cohort.params, cohort.placeholders, places):
                if p._data is placeholder:
                    p._data = arrays[place] if placeholder.shape else settle(arrays[place])


def _is_free(op: Primitive, operands: Sequence[Any]) -> bool:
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
