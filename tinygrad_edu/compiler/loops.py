"""Write a kernel as Python loops over vectors. `step.source()` shows them.

`backend.language` defines the words that they use. Nothing of the user's, not even a name, ends
up in this source: only numbers and the names of primitives.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from ..ops import Shape
from . import tiling
from .fuse import Kernel
from .jobs import (
    Access,
    Buffer,
    Calc,
    Expr,
    Job,
    Number,
    Reduction,
    accesses,
    dense_strides,
    footprint,
    mapped,
    merged_axes,
    product_of,
    reordered,
    weight,
)
from .tiling import ceil_div

SYMBOLS = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "less": "<", "less_equal": "<=",
    "equal": "==", "not_equal": "!=", "logical_and": "&", "logical_or": "|",
}  # fmt: skip
WORTH_SHARING = 3000  # cycles; handing work to another thread takes a few hundred


class Loops(NamedTuple):
    source: str
    arguments: list[tuple[Buffer, int]]  # each a buffer, and an offset into it
    is_shared: bool  # between threads
    summary: str


def cycles(kernel: Kernel) -> float:
    first = next(iter(kernel.jobs))
    size, lanes = math.prod(kernel.shape), tiling.lanes_of(first.target.dtype)
    vectors = size / min((kernel.shape or (1,))[-1], lanes)
    if not isinstance(first.value, Reduction):
        return vectors * (kernel.weight + 2) / 2
    each = 0.5 if len(first.value.operands) == 2 else weight(first.value)
    return vectors * (kernel.weight / 2 + each * math.prod(first.value.shape))


def write_loops(kernel: Kernel, threads: int) -> Loops:
    return Writer(kernel, threads if cycles(kernel) > WORTH_SHARING else 1).write()


class Writer:
    def __init__(self, kernel: Kernel, threads: int) -> None:
        self.threads = threads
        self.stored = [kernel.is_stored(job) for job in kernel.jobs]
        self.jobs, self.shape = _with_merged_axes(list(kernel.jobs.values()), kernel.shape)
        first = self.jobs[0]
        self.reduction = first.value if isinstance(first.value, Reduction) else None
        self.rank = len(self.shape)
        self.sizes = self.shape + (self.reduction.shape if self.reduction else ())
        self.lanes = tiling.lanes_of(first.target.dtype if self.reduction else _widest(self.jobs))
        self.lanes = min(self.lanes, 1 << (max(self.sizes[self.rank - 1 :]) - 1).bit_length())

        self.lines: list[str] = []
        self.head: list[str] = []  # what no loop changes
        self.depth = 1
        self.arguments: dict[tuple[Buffer, int], str] = {}
        self.index = dict.fromkeys(range(len(self.sizes)), "0")
        self.shared: int | None = None
        self.known: dict[str, str] = {}  # the name of each expression computed so far
        self.fixed: dict[str, str] = {}  # and of each in the head
        self.written: dict[Access, str] = {}
        self.names = (f"v{i}" for i in itertools.count())

    def write(self) -> Loops:
        if self.reduction is None:
            self._elementwise()
        elif len(self.reduction.operands) == 2:
            self._product(self.reduction)
        else:
            self._reduction(self.reduction)
        arguments = ", ".join(f"{name}: {b.dtype}" for (b, _), name in self.arguments.items())
        lines = [f"@vectors_of({self.lanes})", f"def kernel({arguments}):", *self.head, *self.lines]
        return Loops(
            "\n".join(lines), list(self.arguments), self.shared is not None, self._summary()
        )

    def _summary(self) -> str:
        names = [name for job in self.jobs for name in _names(job.value)]
        over = f" over {self.reduction.shape}" if self.reduction else ""
        return f"{self.shape}{over}: {' '.join(dict.fromkeys(names)) or 'copy'}"

    # The three kinds of kernel

    def _elementwise(self) -> None:
        last, target = self.rank - 1, self.jobs[0].target
        light = sum(weight(job.value) for job in self.jobs) < 16
        width = self.lanes * (4 if self.shape[last] <= 4 * self.lanes else 2 if light else 1)
        if target.lookup:  # rows may repeat, so they are added one at a time, in order
            self.threads, width = 1, 1 if target.lookup.strides[last] else width
        self._for_each_vector(width, lambda width: self._finish(width, None))

    def _reduction(self, reduction: Reduction) -> None:
        last, inner, body = self.rank - 1, len(self.sizes) - 1, reduction.operands[0]
        largest = max(accesses(body), key=lambda a: footprint(a, self.sizes), default=None)
        across = largest and abs(largest.strides[last]) == 1 and largest.strides[inner] != 1

        def reduce_across(width: int) -> None:
            self._finish(width, self._accumulate(reduction.kind, body, width))

        def reduce_along(width: int) -> None:
            self.line(f"results = Local({body.dtype}, {self.lanes})")
            with self.loop_within(last, "row", "0", width):
                span = min(4, ceil_div(self.sizes[inner], self.lanes)) * self.lanes
                self.line(
                    f"total = Total({reduction.kind}, {body.dtype}, {min(span, self.sizes[inner])})"
                )
                with self.loops(range(self.rank, inner)):
                    self.tiles(
                        inner,
                        span,
                        lambda n: self.line(f"total.include({self.value(body, inner, n)}, {n})"),
                    )
                self.line("results.store(row, total.of_all_lanes(), 1)")
            self._finish(width, self.name(f"results.load(0, {width})"))

        if across:
            self._for_each_vector(4 * self.lanes, reduce_across)
        else:
            enough = ceil_div(self.shape[last], self.threads) if self.rank == 1 else self.lanes
            self._for_each_vector(min(self.lanes, enough), reduce_along)

    def _product(self, reduction: Reduction) -> None:
        last, dtype = self.rank - 1, reduction.operands[0].dtype
        vector, scalar = tiling.factors_along(last, reduction)  # type: ignore[misc]
        tile = tiling.product_tile(self.shape, vector, self.lanes)
        batch = [axis for axis in range(last) if vector.strides[axis]]
        rows = [axis for axis in range(last) if axis not in batch]
        steps = {**dict.fromkeys(range(last), 1), **tile.rows, last: tile.width}
        # Each thread should read its own part of the larger factor.
        by_rows = footprint(scalar, self.shape) >= footprint(vector, self.shape)
        self._share(steps, [*batch, *rows, last] if by_rows else [*batch, last, *rows])
        depth, inner = math.prod(reduction.shape), len(self.sizes) - 1
        reuse = math.prod(ceil_div(self.shape[axis], steps[axis]) for axis in rows)
        scattered = abs(vector.strides[inner]) > 2 * tile.width and depth > 32 and reuse > 3
        packs = vector.strides[last] != 1 or scattered
        offsets = [
            sum(scalar.strides[axis] * i for axis, i in zip(tile.rows, row))
            for row in itertools.product(*map(range, tile.rows.values()))
        ]

        def columns(width: int) -> None:
            padded = ceil_div(width, self.lanes) * self.lanes
            right = self._pack(vector, width, depth * tile.width) if packs else vector
            with ExitStack() as stack:
                for axis in rows:
                    stack.enter_context(self.loop(axis, steps[axis]))
                starts = {axis: self._step_back(axis, size) for axis, size in tile.rows.items()}
                self.line(f"tile = Tile({dtype}, {len(offsets)}, {width})")
                with self.loops(range(self.rank, len(self.sizes))):
                    column = f"{self.array(scalar)}.column({self.address(scalar)}, {offsets})"
                    row = self.value(right, last, padded if packs else width)
                    self.line(f"tile.add_outer_product({column}, {row})")
                self.line("results = tile.to_memory()")
                position = []
                for (axis, size), stride in zip(
                    tile.rows.items(), dense_strides(tuple(tile.rows.values()))
                ):
                    stack.enter_context(self.loop_within(axis, f"r{axis}", starts[axis], size))
                    position.append(f"r{axis} * {stride * padded}")
                self._finish_row(reduction, " + ".join(position) or "0", width, padded)

        with self.loops(batch):
            self.tiles(last, tile.width, columns)

    def _step_back(self, axis: int, size: int) -> str:
        """Move a last, partial tile back inside the array. Return the first row that is new."""
        if self.shape[axis] % size == 0:
            return "0"
        index = self.index[axis]
        self.index[axis] = f"top{axis}"
        self.line(f"top{axis} = least({index}, {self.shape[axis] - size})")
        return f"{index} - top{axis}"

    def _pack(self, vector: Access, width: int, size: int) -> Access:
        """Copy the columns that the next tiles will all use to where they can be read in order."""
        last, inner = self.rank - 1, len(self.sizes) - 1
        padded = ceil_div(width, self.lanes) * self.lanes
        self.line(f"panel = {self.array(self._scratch(size * self.threads))}.at(thread * {size})")
        strides = dense_strides((*self.sizes[self.rank :], padded))[:-1]
        panel = Access(PANEL, (0,) * last + (1,) + strides)
        with self.loops(range(self.rank, inner)):
            if vector.strides[last] != 1 and vector.strides[inner] == 1:
                self.line(
                    f"transpose({self.array(vector)}.at({self.address(vector)}), "
                    f"{vector.strides[last]}, {width}, {self.sizes[inner]}, "
                    f"panel.at({self.address(panel)}))"
                )
            else:
                with self.loop(inner):
                    row = self.value(vector, last, width)
                    self.line(f"panel.store({self.address(panel)}, {row}, {padded})")
        return panel

    def _scratch(self, size: int) -> Access:
        if not hasattr(self, "scratch"):
            self.scratch = Access(Buffer(size, self.jobs[0].target.dtype), ())
        return self.scratch

    def _finish_row(self, reduction: Reduction, position: str, width: int, padded: int) -> None:
        if reduction.incoming is not None:
            self.line("# Rare: redo the row, so that a zero gradient times NaN counts as zero.")
            with self.block(f"with when(has_nan(results.load({position}, {padded})))"):
                total = self._accumulate("add", product_of(reduction), width)
                self.line(f"results.store({position}, {total}, {padded})")
        self._finish(width, self.name(f"results.load({position}, {padded})"))

    def _accumulate(self, kind: str, body: Expr, width: int) -> str:
        self.line(f"total = Total({kind}, {body.dtype}, {width})")
        with self.loops(range(self.rank, len(self.sizes))):
            self.line(f"total.include({self.value(body, self.rank - 1, width)})")
        return self.name("total.by_lane()")

    def _finish(self, width: int, reduced: str | None) -> None:
        """Run the elementwise jobs on `width` entries, and store what others will read."""
        last = self.rank - 1
        for job, is_stored in zip(self.jobs, self.stored):
            value = (
                reduced if isinstance(job.value, Reduction) else self.value(job.value, last, width)
            )
            assert value
            self.written[job.target] = value
            if is_stored:
                place = self._place(job.target, last, width)
                self.line(f"{self.array(job.target)}.store({place[0]}, {value}, {place[1]})")
        self.written.clear()

    # Loops

    def _for_each_vector(self, width: int, body: Callable[[int], None]) -> None:
        last = self.rank - 1
        self._share({**dict.fromkeys(range(last), 1), last: width}, range(self.rank))
        with self.loops(range(last)):
            self.tiles(last, width, body)

    def _share(self, steps: dict[int, int], preferred: Sequence[int]) -> None:
        if self.threads > 1:
            counts = {axis: ceil_div(self.shape[axis], steps[axis]) for axis in preferred}
            self.shared = tiling.shared_axis(counts, self.threads)

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.line(f"{opening}:")
        outside = dict(self.known), dict(self.index)
        self.depth += 1
        yield
        self.depth -= 1
        self.known, self.index = outside

    @contextmanager
    def loop(self, axis: int, step: int = 1) -> Iterator[None]:
        if step >= self.sizes[axis]:
            yield
            return
        name = f"i{axis}" if axis < self.rank else f"k{axis - self.rank}"
        kind = "my_share" if axis == self.shared else "range"
        steps = f"0, {self.sizes[axis]}, {step}" if step > 1 else self.sizes[axis]
        with self.block(f"for {name} in {kind}({steps})"):
            self.index[axis] = name
            yield

    @contextmanager
    def loops(self, axes: Sequence[int]) -> Iterator[None]:
        with ExitStack() as stack:
            for axis in axes:
                stack.enter_context(self.loop(axis))
            yield

    @contextmanager
    def loop_within(self, axis: int, name: str, start: str, stop: int) -> Iterator[None]:
        with self.block(f"for {name} in range({start}, {stop})"):
            self.index[axis] = name if self.index[axis] == "0" else f"({self.index[axis]} + {name})"
            yield

    def tiles(self, axis: int, width: int, body: Callable[[int], None]) -> None:
        """Run `body(width)` along an axis, and a narrower one on what is left at its end."""
        size = self.sizes[axis]
        left_over = size % width
        with self.loop(axis, width):
            if size <= width or not left_over:
                return body(min(size, width))
            for test, count in (("<", width), ("==", left_over)):
                with self.block(f"with when({self.index[axis]} {test} {size - left_over})"):
                    body(count)

    # Expressions

    def array(self, access: Access) -> str:
        if access.buffer is PANEL:
            return "panel"
        return self.arguments.setdefault((access.buffer, access.offset), f"a{len(self.arguments)}")

    def address(self, access: Access) -> str:
        strides = access.strides
        if access.buffer is PANEL:  # it holds only the current columns
            strides = (0,) * self.rank + strides[self.rank :]
        steps = [(self.index[axis], n) for axis, n in enumerate(strides) if n]
        return " + ".join(i if n == 1 else f"{i} * {n}" for i, n in steps if i != "0") or "0"

    def _place(self, access: Access, axis: int, width: int) -> tuple[str, str]:
        """An access's first position, and the arguments that say where its other lanes lie."""
        address, stride, lookup = self.address(access), access.strides[axis], access.lookup
        if lookup and lookup.strides[axis] and width > 1:
            positions = f"{self.value(lookup, axis, width)} * {access.lookup_stride}"
            return address, f"{width}, {stride}, plus={positions}"
        if lookup:
            row = f"{self.array(lookup)}.index({self.address(lookup)})"
            address = f"{address} + {row} * {access.lookup_stride}"
        return address, f"{width}" if stride == 1 or width == 1 else f"{width}, {stride}"

    def name(self, text: str) -> str:
        self.line(f"{(name := next(self.names))} = {text}")
        return name

    def value(self, expr: Expr, axis: int, width: int) -> str:
        """Compute `width` entries of an expression along an axis, and return their name."""
        if isinstance(expr, Number):
            return f"{expr.dtype}({expr.value})"
        if isinstance(expr, Access):
            if expr in self.written:
                return self.written[expr]
            text = "{}.load({}, {})".format(self.array(expr), *self._place(expr, axis, width))
            if is_fixed := not any(expr.strides) and not expr.lookup:
                text = f"{self.array(expr)}.load(0, 1)"
        else:
            args = [self.value(arg, axis, width) for arg in expr.args]
            text = f"{expr.dtype if expr.name == 'cast' else expr.name}({', '.join(args)})"
            if expr.name in SYMBOLS:
                text = f" {SYMBOLS[expr.name]} ".join(args)
            is_fixed = all(arg in self.fixed.values() or "(" in arg for arg in args)
        if is_fixed:
            if text not in self.fixed:
                self.fixed[text] = next(self.names)
                self.head.append(f"    {self.fixed[text]} = {text}")
            return self.fixed[text]
        if text not in self.known:
            self.known[text] = self.name(text)
        return self.known[text]


PANEL: Any = object()  # stands for the buffer that `_pack` fills


def _with_merged_axes(jobs: list[Job], shape: Shape) -> tuple[list[Job], Shape]:
    """The jobs in as few loops as possible, but at least one."""
    if not shape:
        return [j.moved((1,), lambda a: a._replace(strides=(0, *a.strides))) for j in jobs], (1,)
    rank = len(shape)
    every = [access.strides for job in jobs for access in (job.target, *job.reads())]
    shape, kept = merged_axes(shape, every)
    merged = []
    for job in jobs:
        value = job.value
        over: list[int] = []
        if isinstance(value, Reduction):
            sizes, over = merged_axes(value.shape, [a.strides[rank:] for a in accesses(value)])
            value = value._replace(shape=sizes)
        value = mapped(value, reordered([*kept, *(rank + axis for axis in over)]))
        merged.append(Job(shape, mapped(job.target, reordered(kept)), value))
    return merged, shape


def _widest(jobs: list[Job]) -> Any:
    dtypes = [a.dtype for job in jobs for a in (job.target, *job.reads()) if any(a.strides)]
    floats = [dtype for dtype in dtypes if dtype.kind == "f"]
    return max(floats or dtypes or [jobs[0].target.dtype], key=lambda dtype: dtype.itemsize)


def _names(expr: Expr | Reduction) -> Iterator[str]:
    if isinstance(expr, Calc):
        for arg in expr.args:
            yield from _names(arg)
        yield expr.name
    elif isinstance(expr, Reduction):
        yield from _names(expr.operands[0])
        yield "matmul" if len(expr.operands) == 2 else f"reduce-{expr.kind}"
