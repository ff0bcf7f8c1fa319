"""A chain of elementwise terms as one kernel. CuPy compiles it, and broadcasts its operands."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from ..compiler.expand import expanded
from ..compiler.terms import Graph, Source, Term, operand_dtypes, terms_behind
from ..ops import Primitive

# Each primitive as a CUDA expression of its operands.
_SAME_NAME = "exp expm1 log log1p sqrt sin cos tan asin acos atan sinh cosh tanh erf floor ceil"
OF_FLOATS = {
    **{name: name + "({0})" for name in _SAME_NAME.split()},
    "div": "{0} / {1}",
    "power": "pow({0}, {1})",
    "atan2": "atan2({0}, {1})",
    "round": "rint({0})",
    "isfinite": "isfinite({0})",
}
OF_ANY_DTYPE = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "neg": "-{0}",
    "abs": "{0} <= 0 ? 0 - {0} : {0}",
    "relu": "{0} <= 0 ? 0 : {0}",
    "sign": "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}",
    "maximum": "{0} > {1} || {0} != {0} ? {0} : {1}",
    "minimum": "{0} < {1} || {0} != {0} ? {0} : {1}",
    "where": "{0} ? {1} : {2}",
    "cast": "{0}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "logical_and": "{0} && {1}",
    "logical_or": "{0} || {1}",
    "logical_not": "!{0}",
}
_WHOLE = {1: "char", 2: "short", 4: "int", 8: "long long"}


def expression(term: Term) -> str | None:
    """A term's entry in the tables above, if it has one."""
    if not (term.op and term.op.elementwise):
        return None
    of_floats = all(dtype.kind == "f" for dtype in operand_dtypes(term))
    return OF_ANY_DTYPE.get(term.op.name) or (OF_FLOATS.get(term.op.name) if of_floats else None)


def is_literal(term: Term) -> bool:
    return term.is_constant and not term.shape


def _type(dtype: np.dtype) -> str:
    if dtype.kind in "iu":
        return f"{'un' * (dtype.kind == 'u')}signed {_WHOLE[dtype.itemsize]}"
    return {"?": "bool", "d": "double"}.get(dtype.char, "float")  # float16 is worked out in float


def _converted(text: str, dtype: np.dtype) -> str:
    return f"float(float16(float({text})))" if dtype == np.float16 else f"({_type(dtype)})({text})"


def _literal(term: Term) -> str:
    number = np.asarray(term.args[0]).item()
    if not isinstance(number, float):
        return f"{int(number)}LL"
    if math.isfinite(number):
        return repr(number)
    return f"__longlong_as_double({np.float64(number).view(np.int64)}LL)"


def source(inputs: Sequence[Term], members: Sequence[Term], outputs: Sequence[Term]) -> str:
    """The lines that compute `members`, in order, from x0, x1... and store y0, y1..."""
    names = {term.serial: f"v{i}" for i, term in enumerate([*inputs, *members])}
    lines = [f"{_type(term.dtype)} v{i} = x{i};" for i, term in enumerate(inputs)]
    for term in members:
        operands = [
            _converted(names.get(operand.serial) or _literal(operand), dtype)
            for operand, dtype in zip(term.operands, operand_dtypes(term))
        ]
        value = _converted(str(expression(term)).format(*operands), term.dtype)
        lines.append(f"{_type(term.dtype)} {names[term.serial]} = {value};")
    lines += [f"y{i} = {names[term.serial]};" for i, term in enumerate(outputs)]
    return "\n".join(lines)


def kernel(inputs: Sequence[Term], members: Sequence[Term], outputs: Sequence[Term]) -> Any:
    """A function from the inputs' arrays to a tuple of the outputs'."""
    takes = ", ".join(f"{term.dtype} x{i}" for i, term in enumerate(inputs))
    gives = ", ".join(f"{term.dtype} y{i}" for i, term in enumerate(outputs))
    return _compiled(takes, gives, source(inputs, members, outputs))


@functools.cache
def _compiled(takes: str, gives: str, lines: str) -> Any:
    return cupy.ElementwiseKernel(takes, gives, lines, "elementwise", return_tuple=True)


def kernel_for_op(op: Primitive, operands: Sequence[Any], settings: tuple[Any, ...]) -> Any:
    """One op's kernel, for operands of any shape; or None, if it cannot have one."""
    return _kernel_for_op(op, tuple([(x.dtype, x.ndim > 0) for x in operands]), settings)


@functools.lru_cache(maxsize=4096)
def _kernel_for_op(op: Primitive, kinds: tuple[Any, ...], settings: tuple[Any, ...]) -> Any:
    graph = Graph()
    given = [graph.input(Source(i), (1,) * axes, dtype) for i, (dtype, axes) in enumerate(kinds)]
    (result,) = expanded([graph.apply(op, [*given, *settings])])
    members = [term for term in terms_behind([result]) if term.op]
    if not all(map(expression, members)):
        return None
    inputs = [result.graph.input(term.args[0], term.shape, term.dtype) for term in given]
    return kernel(inputs, members, [result])
