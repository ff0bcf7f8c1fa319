"""Write a kernel as Python loops over vectors. `step.source()` shows them.

`backend.language` defines the words that they use. Nothing of the user's, not even a name, ends
up in this source: only numbers and the names of primitives.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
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
from .writer import PANEL, Writer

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
    return KernelWriter(kernel, threads if cycles(kernel) > WORTH_SHARING else 1).write()


class KernelWriter(Writer):
    def __init__(self, kernel: Kernel, threads: int) -> None:
        self.threads = threads
        self.stored = [kernel.is_stored(job) for job in kernel.jobs]
        self.jobs, self.shape = _with_merged_axes(list(kernel.jobs.values()), kernel.shape)
        first = self.jobs[0]
        self.reduction = first.value if isinstance(first.value, Reduction) else None
        over = self.reduction.shape if self.reduction else ()
        super().__init__(self.shape + over, len(self.shape))
        lanes = tiling.lanes_of(first.target.dtype if self.reduction else _widest(self.jobs))
        self.lanes = min(lanes, 1 << (max(self.sizes[self.rank - 1 :]) - 1).bit_length())
        self.scratch = Buffer(0, first.target.dtype)  # for `_pack`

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
        names = [*_names(job.value) for job in self.jobs]
        over = f" over {self.reduction.shape}" if self.reduction else ""
        return f"{self.shape}{over}: {' '.join(dict.fromkeys(names)) or 'copy'}"

    # The three kinds of kernel

    def _elementwise(self) -> None:
        last, target = self.rank - 1, self.jobs[0].target
        light = sum(weight(job.value) for job in self.jobs) < 16
        width = self.lanes * (4 if self.shape[last] <= 4 * self.lanes else 2 if light else 1)
        if target.lookup:  # rows may repeat, so they are added one at a time, in order
            self.threads, width = 1, 1 if target.lookup.strides[last] else width
        elif crosswise := self._crosswise():
            return self._in_squares(*crosswise)
        self._for_each_vector(width, lambda width: self._finish(width, None))

    def _crosswise(self) -> tuple[int, list[Access]] | None:
        """An axis along which some operands lie in a row, although the result does not."""
        last = self.rank - 1
        reads = dict.fromkeys(a for job in self.jobs for a in job.reads() if not a.lookup)
        for axis in range(last):
            found = [a for a in reads if a.strides[axis] == 1 and abs(a.strides[last]) > 1]
            found = [
                a
                for a in found
                if a.dtype.kind == "f" and not any(a.buffer is j.target.buffer for j in self.jobs)
            ]
            if found and min(self.shape[axis], self.shape[last]) >= max(self.lanes // 2, 4):
                return axis, found
        return None

    def _in_squares(self, axis: int, crosswise: list[Access]) -> None:
        """Work on squares of lanes by lanes, and transpose those operands in registers."""
        last, side = self.rank - 1, min(self.lanes, self.shape[axis])
        self._share(
            {**dict.fromkeys(range(last), 1), axis: side, last: self.lanes}, range(self.rank)
        )

        def square(width: int) -> None:
            for i, access in enumerate(crosswise):
                self.line(f"square{i} = Local({access.dtype}, {side * self.lanes})")
                source = f"{self.array(access)}.at({self.address(access)})"
                self.line(
                    f"transpose({source}, {access.strides[last]}, {width}, {side}, square{i})"
                )
            with self.loop_within(axis, "row", start, side):
                for i, access in enumerate(crosswise):
                    self.written[access] = self.name(
                        f"square{i}.load(row * {self.lanes}, {self.lanes})"
                    )
                self._finish(width, None)

        with self.loops([other for other in range(last) if other != axis]), self.loop(axis, side):
            start = self._step_back(axis, side)
            self.tiles(last, self.lanes, square)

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
        self.scratch.size = size * self.threads
        self.line(f"panel = {self.array(Access(self.scratch, ()))}.at(thread * {size})")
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
                place = self.place(job.target, last, width)
                self.line(f"{self.array(job.target)}.store({place[0]}, {value}, {place[1]})")
        self.written.clear()

    def _for_each_vector(self, width: int, body: Callable[[int], None]) -> None:
        last = self.rank - 1
        self._share({**dict.fromkeys(range(last), 1), last: width}, range(self.rank))
        with self.loops(range(last)):
            self.tiles(last, width, body)

    def _share(self, steps: dict[int, int], preferred: Sequence[int]) -> None:
        if self.threads > 1:
            counts = {axis: ceil_div(self.shape[axis], steps[axis]) for axis in preferred}
            self.shared = tiling.shared_axis(counts, self.threads)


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
