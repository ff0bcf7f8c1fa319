"""Turn terms into jobs.

Each term becomes an expression over memory. An expression is stored only when it must be: when
it is used twice, is about to be repeated by a broadcast, or is needed as a plain array.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops import Key, Shape, along
from .jobs import (
    Access,
    Buffer,
    Calc,
    Call,
    Expr,
    Job,
    NeedsCopy,
    Number,
    Reduction,
    broadcast,
    dense_strides,
    mapped,
    reordered,
    reshaped,
    sliced,
    weight,
)
from .patches import Patches
from .reductions import reduce
from .terms import Source, Term, terms_behind
from .worklist import Worklist, temporary

BOOL = np.dtype(bool)
FLOATS = {"float32", "float64"}
NUMBERS = FLOATS | {"int32", "int64"}
COMPARISONS = {"less", "less_equal", "equal", "not_equal"}
# The elementwise primitives that have vector code, and the dtypes that it works in.
ELEMENTWISE = {
    **dict.fromkeys(["add", "sub", "mul", "neg", "maximum", "minimum", "relu"], NUMBERS),
    **dict.fromkeys(["div", "sqrt", "abs", "sign", "floor", "ceil", "round", "isfinite"], FLOATS),
    **dict.fromkeys(["exp", "expm1", "log", "log1p", "tanh"], FLOATS),
    **dict.fromkeys(COMPARISONS, NUMBERS),
    **dict.fromkeys(["logical_and", "logical_or", "logical_not"], {"bool"}),
    "where": NUMBERS | {"bool"},
    "cast": NUMBERS | {"bool"},
    "erf": {"float32"},
}
REDUCTIONS = {"sum": "add", "amax": "maximum", "amin": "minimum"}
HEAVIEST_EXPRESSION = 60


def lower(results: Sequence[Term], destinations: Sequence[Source]) -> list[Job | Call]:
    """Jobs that leave each result at its destination, which may be where an input was."""
    lowering = Lowering()
    terms = terms_behind(results)
    uses = Counter(operand.serial for term in terms for operand in term.operands)
    uses.update(term.serial for term in results)
    for term in terms:
        expr = lowering.lower(term)
        is_cheap = isinstance(expr, Calc) and math.prod(term.shape) == 1 and weight(expr) < 4
        if isinstance(expr, Calc | Patches) and not is_cheap:
            too_long = isinstance(expr, Calc) and weight(expr) > HEAVIEST_EXPRESSION
            if uses[term.serial] > 1 or too_long:
                expr = lowering.store(expr, term.shape)
        lowering.exprs[term.serial] = expr
    lowering.deliver(results, destinations)
    return lowering.work.jobs


class Lowering:
    def __init__(self) -> None:
        self.work = Worklist()
        self.exprs: dict[int, Expr | Patches] = {}
        self.inputs: dict[Source, Buffer] = {}

    def lower(self, term: Term) -> Expr | Patches:
        if 0 in term.shape:
            return Number(0, term.dtype)
        if term.op is None:
            return self._leaf(term)
        name, lowered = term.op.name, None
        if name in ELEMENTWISE:
            lowered = self._elementwise(term)
        elif name in REDUCTIONS:
            lowered = self._reduction(term, *term.args)
        elif hasattr(self, f"_lower_{name}"):
            lowered = getattr(self, f"_lower_{name}")(term, *term.args)
        return self._call(term) if lowered is None else lowered

    def store(self, expr: Expr | Patches, shape: Shape) -> Access:
        if isinstance(expr, Patches):
            return expr.store(self.work, shape)
        return self.work.store(expr, shape)

    def expr(self, term: Term) -> Expr:
        if isinstance(expr := self.exprs[term.serial], Patches):
            expr = self.exprs[term.serial] = self.store(expr, term.shape)
        return expr

    def array(self, term: Term) -> Access:
        """A term as plain strided memory."""
        expr = self.expr(term)
        if not isinstance(expr, Access) or expr.lookup:
            expr = self.exprs[term.serial] = self.store(expr, term.shape)
        return expr

    def spread(self, term: Term, shape: Shape) -> Expr:
        """A term broadcast to `shape`, stored first if it would otherwise be computed again."""
        expr = self.expr(term)
        if isinstance(expr, Calc) and 1 < math.prod(term.shape) < math.prod(shape):
            expr = self.array(term)
        return mapped(expr, broadcast(len(shape)))

    def deliver(self, results: Sequence[Term], destinations: Sequence[Source]) -> None:
        overwrites = []
        for term, source in zip(results, destinations):
            if 0 in term.shape:
                continue
            buffer = self.inputs.get(source) or Buffer(math.prod(term.shape), term.dtype, source)
            target = Access(buffer, dense_strides(term.shape))
            lowered = self.exprs[term.serial]
            if source not in self.inputs and isinstance(lowered, Patches):
                lowered.store(self.work, term.shape, target)
            elif source not in self.inputs:
                self.work.write(target, term.shape, lowered)
            else:
                expr = self.expr(term)
                fresh = isinstance(expr, Access) and expr.buffer.source is None
                overwrites.append((target, term, expr if fresh else self.store(expr, term.shape)))
        # An input is overwritten only after its last reader, and after all that could still fail.
        calls = [job for job in self.work.jobs if isinstance(job, Call)]
        for target, term, expr in overwrites:
            self.work.write(target, term.shape, expr, [*target.buffer.readers, *calls])

    # One method for each kind of term

    def _leaf(self, term: Term) -> Expr:
        size, strides = math.prod(term.shape), dense_strides(term.shape)
        if not term.is_constant:
            source = term.args[0]
            return Access(self.inputs.setdefault(source, Buffer(size, term.dtype, source)), strides)
        array = np.asarray(term.args[0]).ravel()
        if size == 1 and term.dtype.name in NUMBERS | {"bool"}:
            return Number(array.item(), term.dtype)
        return Access(Buffer(size, term.dtype, constant=array), strides)

    def _call(self, term: Term) -> Expr:
        assert term.op
        operands = [
            (
                Number(t.example(), t.dtype) if t.is_constant or 0 in t.shape else self.array(t),
                t.shape,
            )
            for t in term.operands
        ]
        target = temporary(term.shape, term.dtype)
        self.work.add(Call(term.op, operands, term.args[len(operands) :], term.shape, target))
        return target

    def _elementwise(self, term: Term) -> Expr | Patches | None:
        assert term.op
        name, operands = term.op.name, term.operands
        parts: list[Any] = [self.exprs[operand.serial] for operand in operands]
        patched = [
            isinstance(part, Patches) and (operand.shape, operand.dtype) == (term.shape, term.dtype)
            for part, operand in zip(parts, operands)
        ]
        if name == "add" and all(patched):
            return Patches(parts[0].pieces + parts[1].pieces, term.dtype)
        if name == "where" and patched[1] and isinstance(parts[2], Number) and not parts[2].value:
            return parts[1].masked(self.spread(operands[0], term.shape))

        dtype = term.dtype
        if name in COMPARISONS or name == "isfinite":
            dtype = np.result_type(*(t.dtype if t.shape else t.example() for t in operands))
        dtypes = [BOOL if name == "where" and i == 0 else dtype for i in range(len(operands))]
        if dtype.name not in ELEMENTWISE[name] or not all(map(_converts, operands, dtypes)):
            return None
        args = tuple(converted(self.spread(t, term.shape), to) for t, to in zip(operands, dtypes))
        return args[0] if name == "cast" else Calc(name, args, term.dtype)

    def _lower_reshape(self, term: Term, x: Term, _: Shape) -> Expr:
        move = reshaped(x.shape, term.shape)
        try:
            return mapped(self.expr(x), move)
        except NeedsCopy:
            return move(self.work.store(self.expr(x), x.shape, range(len(x.shape))))

    def _lower_permute(self, term: Term, x: Term, order: Shape) -> Expr:
        return mapped(self.expr(x), reordered(order))

    def _lower_broadcast_to(self, term: Term, x: Term, _: Shape) -> Expr:
        return self.spread(x, term.shape)

    def _lower_slice(self, term: Term, x: Term, key: Key) -> Expr:
        return mapped(self.expr(x), sliced(key))

    def _lower_windows(self, term: Term, x: Term, axes: Sequence[tuple[int, int, int]]) -> Expr:
        array = self.array(x)
        strides = [array.strides[axis] * step * (size > 1) for size, axis, step in axes]
        return array._replace(strides=tuple(strides))

    def _lower_unslice(self, term: Term, x: Term, key: Key, _: Shape) -> Patches:
        return Patches(() if 0 in x.shape else ((key, x.shape, self.expr(x)),), term.dtype)

    def _lower_cat(self, term: Term, *args: Any) -> Patches | None:
        *parts, axis = args
        if any(part.dtype != term.dtype for part in parts):
            return None
        pieces, start = [], 0
        for part in parts:
            span = range(start, start := start + part.shape[axis])
            if span:
                pieces.append((along(term.shape, axis, span), part.shape, self.expr(part)))
        return Patches(tuple(pieces), term.dtype)

    def _lower_take(self, term: Term, x: Term, index: Term) -> Expr | None:
        if index.dtype != np.int64:
            return None
        rows = self.array(x)
        strides = (0,) * len(index.shape) + rows.strides[1:]
        return Access(rows.buffer, strides, rows.offset, self._lookup(index, term), rows.strides[0])

    def _lower_scatter_add(self, term: Term, rows: Term, index: Term, _: int) -> Expr | None:
        if 0 in rows.shape or term.dtype.name not in FLOATS or index.dtype != np.int64:
            return None
        whole = self.store(Number(0, term.dtype), term.shape)
        strides = (0,) * len(index.shape) + whole.strides[1:]
        target = Access(whole.buffer, strides, 0, self._lookup(index, rows), whole.strides[0])
        self.work.write(target, rows.shape, Calc("add", (target, self.expr(rows)), term.dtype))
        return whole

    def _lookup(self, index: Term, rows: Term) -> Access:
        positions = self.array(index)
        padding = (0,) * (len(rows.shape) - len(index.shape))
        return positions._replace(strides=positions.strides + padding)

    def _reduction(self, term: Term, x: Term, axes: Shape, _: bool) -> Expr | None:
        assert term.op
        if term.dtype.name not in NUMBERS or not _converts(x, term.dtype):
            return None
        if 0 in x.shape:
            return Number(0, term.dtype)
        kept = [axis for axis in range(len(x.shape)) if axis not in axes]
        body = mapped(converted(self.expr(x), term.dtype), reordered([*kept, *axes]))
        shape, over = (tuple(x.shape[axis] for axis in group) for group in (kept, axes))
        result = reduce(self.work, shape, Reduction(REDUCTIONS[term.op.name], over, (body,)))
        return mapped(result, reshaped(shape, term.shape))

    def _lower_contract(self, term: Term, a: Term, b: Term, count: int, incoming: Any) -> Expr:
        full = np.broadcast_shapes(a.shape, b.shape)
        if 0 in full:
            return Number(0, term.dtype)
        factors = tuple(broadcast(len(full))(self.array(factor)) for factor in (a, b))
        return reduce(
            self.work, term.shape, Reduction("add", full[len(term.shape) :], factors, incoming)
        )


def _converts(term: Term, dtype: np.dtype) -> bool:
    """Whether vector code gives NumPy's result for this cast. It would not from NaN to int."""
    if term.dtype.kind == "f":
        return term.dtype.name in FLOATS and dtype.kind != "i"
    return True


def converted(expr: Expr, dtype: np.dtype) -> Expr:
    if isinstance(expr, Number):
        with np.errstate(all="ignore"):
            return Number(np.asarray(expr.value, expr.dtype).astype(dtype).item(), dtype)
    return expr if expr.dtype == dtype else Calc("cast", (expr,), dtype)
