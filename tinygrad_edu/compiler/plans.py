"""What a jitted function has learned: its tapes, their programs, and whether compiling repays."""

import os
import threading
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ..engine.storage import ONE_HOLDER, Pending, aligned_empty, most_references
from ..ops import settle
from .terms import Source, Term, evaluate, terms_behind
from .trie import Entry, Trie
lazy from .expand import expanded
lazy from .program import Program

# Past any of these, a function runs eagerly from then on.
MOST_ENTRIES = 20_000  # in all of its tapes
MOST_TERMS = 4_000  # in one tape, backward pass and update included,
MOST_EXPANDED_TERMS = 40_000  # and with its recurrences unrolled
MOST_SCALAR_TERMS = 1_000  # which Python's floats compute about as fast as they can be recorded
FREE_PROGRAMS, RUNS_PER_PROGRAM = 16, 50  # further programs must be earned by reuse
_term_of = attrgetter("term")


class Turn:
    """Programs take turns, since they share the threads and LLVM."""

    lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(Turn, "lock", threading.RLock()))


class Plan:
    """How to run one tape: as a compiled program, or else op by op in NumPy."""

    def __init__(self, entry: Entry, results: Sequence[Term]) -> None:
        writes = [*earlier.writes for earlier in entry.path()]
        self.terms = [*results, *(term for term, _ in writes)]
        self.destinations = [Source(entry.arrays + i) for i in range(len(results))]
        self.destinations += [place for _, place in writes]
        self.program: Any = None
        self.results = list(results)
        self._outputs: list[Any] = []
        self._bases: list[Any] = []

    def outputs(self) -> list[np.ndarray]:
        """Arrays for the results: the last call's again, where nobody holds them any more."""
        outputs, bases = self._outputs, self._bases
        if not outputs:
            outputs += [aligned_empty(term.shape, term.dtype) for term in self.results]
            bases += [array.base for array in outputs]
        elif most_references(outputs) > ONE_HOLDER or most_references(bases) > ONE_HOLDER + 1:
            for i, term in enumerate(self.results):
                if (
                    most_references([outputs[i]]) > ONE_HOLDER + 1
                    or most_references([bases[i]]) > ONE_HOLDER + 2
                ):
                    outputs[i] = aligned_empty(term.shape, term.dtype)
                    bases[i] = outputs[i].base
        return outputs

    def run(
        self, arrays: tuple[np.ndarray, ...], numbers: list[float], done: list[bool], timings: Any
    ) -> None:
        """`done` gains an item once inputs may have been overwritten."""
        if self.program and timings is None:
            return self.program.run(arrays, numbers, done)
        if self.program:
            timings += self.program.timed_run(arrays, numbers)
            return done.append(True)

        def region(place: Source, term: Term) -> np.ndarray:
            assert place.array is not None
            start = place.start * term.dtype.itemsize
            return np.ndarray(term.shape, term.dtype, arrays[place.array], start)

        def read(term: Term) -> Any:
            place = term.args[0]
            return numbers[place.start] if place.array is None else settle(region(place, term))

        results = [np.array(result) for result in evaluate(self.terms, read)]
        done += [True]
        for place, term, result in zip(self.destinations, self.terms, results):
            region(place, term)[...] = result


class Plans:
    def __init__(self, force: bool) -> None:
        self.force = force
        self.gave_up = False
        self.trie = Trie()
        self.programs = self.runs = 0
        self.timings: list[tuple[str, float]] | None = None  # a list, while profiling
        self.spare: list[Any] = []  # a `Repeat` that is waiting for the next call
        self.last: Entry | None = None  # where the last tapes ended,
        self.streak, self.patience = 0, 2  # how many in a row did, and how many it takes to learn
        self.used: list[Any] = []  # the programs that the current call has run

    def check_size(self) -> None:
        self.gave_up |= self.trie.size > MOST_ENTRIES and not self.force

    def forget(self) -> None:
        """Tapes that will not be used again would only slow the garbage collector down."""
        self.trie, self.last, self.spare = Trie(), None, []

    def has_settled(self, end: Entry) -> bool:
        """Whether enough tapes in a row have ended here to expect that the next one will."""
        self.streak, self.last = (self.streak + 1) * (end is self.last), end
        if self.streak < self.patience or self.spare or self.gave_up:
            return False
        self.streak = 0
        return True

    def find(self, entry: Entry, results: Sequence[Pending]) -> Plan:
        key = tuple(map(_term_of, results))
        if not (plan := entry.plans.get(key)):
            plan = Plan(entry, [result.term for result in results])
            plan.program = self._compile(plan, entry.arrays + len(results), entry.numbers)
            entry.plans[key] = plan
        if plan.program:
            self.runs += 1
            self.used.append(plan.program)
        return plan

    def _compile(self, plan: Plan, arrays: int, numbers: int) -> Any:
        terms = terms_behind(plan.terms)
        self.gave_up |= not self.force and (
            self.programs >= FREE_PROGRAMS + self.runs // RUNS_PER_PROGRAM
            or len(terms) > MOST_TERMS
            or sum(bool(term.op) and not term.shape for term in terms) > MOST_SCALAR_TERMS
        )
        if self.gave_up:
            return None
        simple = expanded(plan.terms)
        if not self.force and len(terms_behind(simple)) > MOST_EXPANDED_TERMS:
            self.gave_up = True
            return None
        self.programs += 1
        return Program(simple, plan.destinations, arrays, numbers)
