"""One call of a jitted function: its ops are written down, and run when a result is needed.

This runs for every op of every call, so it is written for speed.
"""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import ref

import numpy as np

from .. import ops
from ..engine.backward import as_values
from ..engine.graph import FREED, LEFT_JIT, Node, walk
from ..engine.modes import using
from ..engine.storage import Pending, aligned_copy, computed, is_alone
from ..engine.value import Value, run, wrap
from ..ops import FLOAT64, Data, Primitive, dtype_of, settle
from .plans import Plans, Turn
from .terms import Source, Term
from .trie import Entry, gradient_terms, update_terms

# On data that is already there these cost next to nothing. Running them at once keeps a batch's
# position out of the tape, and lets labels be checked without running anything else.
AT_ONCE = {ops.identity, ops.reshape, ops.slice_, ops.cast}
ndarray = np.ndarray


class Tape:
    __slots__ = (
        "plans", "entry", "arrays", "numbers", "positions", "nodes", "results", "updates",
        "is_whole", "made", "skipped",
    )  # fmt: skip

    def __init__(self, plans: Plans) -> None:
        self.plans = plans
        self.made: list[Node] = []
        self.skipped: list[tuple[Node, Data]] = []  # backward walks that served only the leaves
        self._restart()

    def _restart(self) -> None:
        self.entry = self.plans.root
        self.arrays: list[Any] = []  # the run-time inputs
        self.numbers: list[float] = []
        self.positions: dict[int, int] = {}  # of the arrays, by id
        self.nodes: dict[Node, int] = {}  # numbered as they appear
        self.results: list[ref[Pending]] = []  # weak: what nobody holds need not be stored
        self.updates: list[tuple[Any, list[int]]] = []  # each cohort, and its arrays' positions
        self.is_whole = True  # every op behind these nodes is on this tape

    def record(self, op: Primitive, inputs: list[Any], parents: list[Any], tracked: bool) -> Value:
        if not op.pure or self.plans.gave_up or not tracked and _runs_at_once(op, inputs, parents):
            return self._run_now(op, inputs, parents, tracked)
        key: list[Any] = [op, *inputs[len(parents) :]] if op.settings else [op]
        nodes = self.nodes
        for data, parent in zip(inputs, parents):
            if type(data) is Pending and data.tape is self and data.result is None:
                key.append(data.term.serial)
            else:
                key.append(self._take_in(data))
            if tracked and type(parent) is Node:
                if parent not in nodes:
                    nodes[parent] = len(nodes)
                    if parent.op:
                        self.is_whole = False
                key.append(nodes[parent])
            else:
                key.append(None)
        self.entry = self.entry.following.get(tuple(key)) or self._new_op(key, inputs, tracked)
        result = Pending(self, self.entry.term)
        self.results.append(ref(result))
        if not tracked:
            return wrap(result)
        node = Node(op, parents, inputs, result)
        nodes[node] = len(nodes)
        self.made.append(node)
        return wrap(result, node)

    def _take_in(self, data: Data) -> Any:
        """Make data an input. Return what the trie must know of it: never the numbers."""
        if type(data) is not ndarray:
            if type(data := computed(data)) is float:
                self.numbers.append(data)
                return None
            data = np.asarray(data)
        if id(data) in self.positions:
            return self.positions[id(data)]
        if not data.flags.c_contiguous:
            data = data.copy()
        self.positions[id(data)] = len(self.arrays)
        self.arrays.append(data)
        return data.shape, data.dtype

    def _run_now(
        self, op: Primitive, inputs: list[Any], parents: list[Any], tracked: bool
    ) -> Value:
        inputs = [computed(data) for data in inputs]
        out = run(op, inputs)
        if not tracked:
            return wrap(out)
        self.made.append(Node(op, parents, inputs, out))
        return wrap(out, self.made[-1])

    # New branches of the trie

    def _terms(self, described: Sequence[Any], operands: Sequence[Data]) -> list[Term]:
        """The terms of the operands that were last taken in."""
        arrays, numbers = self.entry.sizes
        terms = []
        for description, data in zip(described, operands):
            if description is None:
                terms.append(self.plans.graph.input(Source(None, numbers), (), FLOAT64))
                numbers += 1
            elif type(description) is tuple:
                terms.append(self._array_term(arrays))
                arrays += 1
            else:
                terms.append(data.term if description < 0 else self._array_term(description))
        return terms

    def _array_term(self, position: int) -> Term:
        array = self.arrays[position]
        return self.plans.graph.input(Source(position), array.shape, array.dtype)

    def _new_entry(self) -> Entry:
        self.plans.count_entry()
        return Entry(self.entry, (len(self.arrays), len(self.numbers)))

    def _new_op(self, key: list[Any], inputs: list[Any], tracked: bool) -> Entry:
        op = key[0]
        settings, rest = key[1 : 1 + op.settings], key[1 + op.settings :]
        args = [*self._terms(rest[::2], inputs), *settings]
        entry = self._new_entry()
        try:
            entry.term = self.plans.graph.apply(op, args)
        except Exception:
            self.flush()  # so that a caller who carries on starts from a clean tape
            raise
        if tracked:
            entry.node = (len(self.nodes), op, args, rest[1::2])
        return self.entry.following.setdefault(tuple(key), entry)

    # backward() and step()

    def backward(self, root: Node, seed: Data | None, retain_graph: bool) -> None:
        """One entry, if the whole graph is on this tape. A seed of None is the scalar 1."""
        if not (self.is_whole and retain_graph and root.op and root in self.nodes):
            return self._walk(root, seed, retain_graph)
        key: tuple[Any, ...] = ("backward", self.nodes[root])
        if seed is not None:
            key += (self._take_in(seed),)
        if not (entry := self.entry.following.get(key)):
            entry, one = self._new_entry(), _one(root)
            start = (
                self.plans.graph.constant(one) if seed is None else self._terms(key[2:], [seed])[0]
            )
            entry.gradients = gradient_terms(self.entry, key[1], start)
            entry = self.entry.following.setdefault(key, entry)
        self.entry = entry
        self.skipped.append((root, seed))
        nodes, additions = list(self.nodes), []
        for number, term in entry.gradients:
            gradient = Pending(self, term)
            self.results.append(ref(gradient))
            if nodes[number].grad is None:
                nodes[number].grad = gradient
            else:
                additions.append((nodes[number], gradient))
        for leaf, gradient in additions:
            self._add_to(leaf, gradient)

    def _add_to(self, leaf: Node, gradient: Data) -> None:
        if leaf.grad is not None:
            operands = [_private(leaf.grad), gradient]
            gradient = self.record(ops.add, operands, [None, None], False)._data
        leaf.grad = _private(gradient)

    def _walk(self, root: Node, seed: Data | None, retain_graph: bool, leaves: bool = True) -> None:
        """The backward walk op by op, with each of its rules' ops recorded in turn."""
        found = []
        with using(grad=False), np.errstate(all="ignore"):
            for node, g in walk(root, wrap(_one(root) if seed is None else seed), as_values):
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
        if self.plans.gave_up:
            return cohort.run(formula, numbers)
        if cohort.tape:
            cohort.tape.flush()
        places: list[Any] = [self.positions.get(id(p._data)) for p in cohort.params]
        described: list[Any] = places.copy()
        if None in places or len(set(places)) < len(places) or self.updates:
            places, described = self._own_arrays(cohort.params)
        for node in cohort.nodes:
            g = node.grad
            is_here = type(g) is Pending and g.tape is self and g.result is None
            described.append(g.term.serial if is_here else self._take_in(_private(computed(g))))
        described.append(self._take_in(cohort.kept))
        self.numbers += [number for number in numbers if number is not None]
        key = (formula, *described, *[number is None for number in numbers])
        if not (entry := self.entry.following.get(key)):
            count, used = len(places), len(numbers) - key[-len(numbers) :].count(True)
            gradients = [node.grad for node in cohort.nodes]
            terms = self._terms(
                described + [None] * used, [None] * count + gradients + [None] * (used + 1)
            )
            given = iter(terms[2 * count + 1 :])
            inputs = [None if number is None else next(given) for number in numbers]
            entry, state = self._new_entry(), self.positions[id(cohort.kept)]
            entry.writes = update_terms(
                formula, cohort, terms[:count], terms[count:], state, inputs
            )
            entry = self.entry.following.setdefault(key, entry)
        self.entry = entry
        self.updates.append((cohort, places))
        cohort.tape = self
        for p, placeholder in zip(cohort.params, cohort.placeholders):
            p._data = placeholder

    def _own_arrays(self, params: list[Value]) -> tuple[list[int], list[Any]]:
        """Give each parameter an input of its own to be written to, whatever it holds now."""
        arrays = [np.asarray(computed(p._operand())) for p in params]
        taken = {place for _, places in self.updates for place in places}
        places, described = [], []
        for array in arrays:
            if self.positions.get(id(array)) in taken or not array.flags.c_contiguous:
                array = array.copy()
            described.append(self._take_in(array))
            places.append(self.positions[id(array)])
            taken.add(places[-1])
        return places, described

    # Running

    def flush(self) -> None:
        """Compute every result that somebody holds, and make the optimisers' updates."""
        results = [result for weak in self.results if (result := weak()) is not None]
        if not results and not self.updates:
            return self._restart()
        arrays, numbers = self.arrays, self.numbers
        del arrays[self.entry.sizes[0] :], numbers[self.entry.sizes[1] :]  # of an op that failed
        has_run: list[bool] = []
        with Turn.lock:
            plan = self.plans.find(self.entry, [result.term for result in results])
            for _, places in self.updates:
                for place in places:
                    if plan.is_new or not is_alone(arrays, place):
                        arrays[place] = aligned_copy(arrays[place])
            outputs = plan.outputs()
            try:
                if self.plans.timings is None or not plan.program:
                    plan.run((*arrays, *outputs), numbers, has_run)
                else:
                    self.plans.timings += plan.program.timed_run((*arrays, *outputs), numbers)
                    has_run.append(True)
            finally:
                if has_run:  # even on Ctrl-C, which Python reports just after the machine code
                    self._hand_out(results, outputs)

    def _hand_out(self, results: list[Pending], outputs: list[np.ndarray]) -> None:
        for result, array in zip(results, outputs):
            result.result = array if array.ndim else settle(array)
        arrays = self.arrays
        for cohort, places in self.updates:
            cohort.tape = None
            for p, placeholder, place in zip(cohort.params, cohort.placeholders, places):
                if p._data is placeholder:
                    p._data = arrays[place] if placeholder.shape else settle(arrays[place])
        self._restart()

    def close(self) -> None:
        """Give up the graph first, so that only what the caller holds has to be stored."""
        for node in self.made:
            node.op, node.parents, node.inputs = LEFT_JIT, (), ()
            node.output = node.grad = None
        self.made, self.skipped = [], []
        self.flush()


def _runs_at_once(op: Primitive, inputs: list[Any], parents: list[Any]) -> bool:
    operands = inputs[: len(parents)]
    if any(type(data) is Pending and data.result is None for data in operands):
        return False
    return op in AT_ONCE or all(dtype_of(data).kind != "f" for data in operands)


def _private(gradient: Data) -> Data:
    """The user may write to a leaf's gradient array, so it is never shared."""
    return gradient.copy() if type(gradient) is ndarray else gradient


def _one(root: Node) -> Data:
    return settle(dtype_of(root.output).type(1))
