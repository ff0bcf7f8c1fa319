"""Terms: arrays known only by shape, dtype and the ops that make them."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.value import run
from ..ops import Data, Primitive, Shape, dtype_of, settle, shape_of
from ..ops.operators import Symbolic

# Negative, so that a tape's key cannot mistake a term for an input's position.
_next_serial = itertools.count(-1, -1).__next__


class Source(NamedTuple):
    """Where an input lies at run time."""

    array: int | None  # its position among the call's arrays; None for the call's Python floats
    start: int = 0  # its first entry there


class Term(Symbolic):
    """`op(*args)`. Without an op, `args` holds one Source (an input) or raw data (a constant)."""

    __slots__ = ("graph", "op", "args", "shape", "dtype", "serial")

    def __init__(
        self, graph: Graph, op: Primitive | None, args: Any, shape: Shape, dtype: np.dtype
    ) -> None:
        self.graph, self.op, self.args, self.shape, self.dtype = graph, op, args, shape, dtype
        self.serial = _next_serial()

    @property
    def operands(self) -> Sequence[Term]:
        return self.args[: len(self.args) - self.op.settings] if self.op else ()

    @property
    def is_constant(self) -> bool:
        return self.op is None and type(self.args[0]) is not Source

    def example(self) -> Data:
        """Raw data that NumPy would treat as it treats the real thing."""
        return self.args[0] if self.is_constant else settle(np.zeros(self.shape, self.dtype))

    def _apply(self, op: Primitive, args: tuple[Any, ...]) -> Term:
        return self.graph.apply(op, args)


class Graph:
    """Makes terms, and never the same one twice."""

    def __init__(self) -> None:
        self.terms: dict[Any, Term] = {}
        self.results: dict[Any, tuple[Shape, np.dtype]] = {}

    def input(self, source: Source, shape: Shape, dtype: np.dtype) -> Term:
        key = (source, shape, dtype)
        return self.terms.setdefault(key, Term(self, None, (source,), shape, dtype))

    def constant(self, data: Data) -> Term:
        array = np.asarray(data)
        key = (type(data), array.shape, array.dtype, array.tobytes())
        return self.terms.setdefault(key, Term(self, None, (data,), array.shape, array.dtype))

    def apply(self, op: Primitive, args: Sequence[Any]) -> Term:
        count = len(args) - op.settings
        operands = [arg if type(arg) is Term else self.constant(arg) for arg in args[:count]]
        key = (op, *[operand.serial for operand in operands], *args[count:])
        if key not in self.terms:
            self.terms[key] = self.make(op, operands, args[count:])
        return self.terms[key]

    def make(self, op: Primitive, operands: list[Term], settings: Sequence[Any]) -> Term:
        # Running the op on zeros gives its shape and dtype, or the error that eager mode gives.
        kinds = [t.serial if t.is_constant else (t.shape, t.dtype) for t in operands]
        key = (op, *kinds, *settings)
        if key not in self.results:
            out = run(op, [*[operand.example() for operand in operands], *settings])
            self.results[key] = shape_of(out), dtype_of(out)
        return Term(self, op, (*operands, *settings), *self.results[key])


def terms_behind(results: Iterable[Term]) -> list[Term]:
    """Every term that `results` need, each after its operands."""
    stack = list(results)
    found = {term.serial: term for term in stack}
    while stack:
        for operand in stack.pop().operands:
            if operand.serial not in found:
                found[operand.serial] = operand
                stack.append(operand)
    return [found[serial] for serial in sorted(found, reverse=True)]


@np.errstate(all="ignore")
def evaluate(results: Sequence[Term], read: Callable[[Term], Data]) -> list[Data]:
    """Run the ops behind `results` on what `read` gives for each input: arrays, or other terms."""
    values: dict[int, Data] = {}
    for term in terms_behind(results):
        if term.op:
            operands = [values[operand.serial] for operand in term.operands]
            values[term.serial] = term.op(*operands, *term.args[len(operands) :])
        else:
            values[term.serial] = term.args[0] if term.is_constant else read(term)
    return [values[term.serial] for term in results]
