"""The order in which a tape's terms run on the GPU. Elementwise ones of a shape share a kernel."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..compiler.terms import Term, terms_behind
from ..ops import Shape
from . import elementwise
from .array import CudaArray, in_numpy
from .kernels import KERNELS, VIEWS

LONGEST_CHAIN = 48  # a kernel can take only so many arguments


class Step(NamedTuple):
    run: Callable[..., Sequence[Any]]  # from CuPy's arrays to CuPy's arrays
    inputs: Sequence[Term]
    outputs: Sequence[Term]
    summary: str
    source: str = ""
    is_view: bool = False
    on_host: bool = False


def schedule(results: Sequence[Term]) -> list[Step]:
    chains = _chains(results)
    home = {term.serial: i for i, chain in enumerate(chains) for term in chain}
    stored = {term.serial for term in results}
    for i, chain in enumerate(chains):
        stored |= {x.serial for term in chain for x in term.operands if home.get(x.serial) != i}
    return [
        _fused(chain, stored) if elementwise.expression(chain[0]) else _single(chain[0])
        for chain in chains
    ]


def _chains(results: Sequence[Term]) -> list[list[Term]]:
    """A chain grows until something outside it needs one of its results."""
    done: list[list[Term]] = []
    growing: dict[Shape, dict[int, Term]] = {}

    def finish(shape: Shape) -> None:
        done.append(list(growing.pop(shape).values()))

    for term in terms_behind(results):
        joins = elementwise.expression(term)
        for x in term.operands:
            if x.serial in growing.get(x.shape, ()) and not (joins and x.shape == term.shape):
                finish(x.shape)
        if joins:
            growing.setdefault(term.shape, {})[term.serial] = term
            if len(growing[term.shape]) == LONGEST_CHAIN:
                finish(term.shape)
        elif term.op:
            done.append([term])
    for shape in list(growing):
        finish(shape)
    return done


def _fused(chain: list[Term], stored: set[int]) -> Step:
    own = {term.serial for term in chain}
    read = {x.serial: x for term in chain for x in term.operands if x.serial not in own}
    inputs = [x for x in read.values() if not elementwise.is_literal(x)]
    outputs = [term for term in chain if term.serial in stored]
    summary = f"{chain[0].shape}: {' '.join(str(term.op) for term in chain)}"
    kernel = elementwise.kernel(inputs, chain, outputs)
    return Step(kernel, inputs, outputs, summary, elementwise.source(inputs, chain, outputs))


def _single(term: Term) -> Step:
    op, settings = term.op, term.args[len(term.operands) :]
    assert op
    kernel = KERNELS.get(op.name)

    def run(*arrays: Any) -> list[Any]:
        if kernel:
            return [kernel(*arrays, *settings)]
        return [in_numpy(op, [*map(CudaArray, arrays), *settings]).raw]

    summary = f"{term.shape}: {op}" + ("" if kernel else ", in NumPy")
    return Step(run, term.operands, [term], summary, is_view=op.name in VIEWS, on_host=not kernel)
