"""A compiled tape: its kernels in order, and the memory that they work in."""

import struct
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..engine.storage import aligned_empty
from ..ops import Shape, settle
from .backend import language, machine
from .backend.processor import thread_count
from .backend.runner import runner
from .fuse import Kernel, fuse
from .jobs import Access, Buffer, Call, Number
from .loops import Loops, cycles, write_loops
from .lower import lower
from .terms import Source, Term

WORTH_THREADS = 40_000  # cycles in the whole program


class Program:
    def __init__(
        self, results: Sequence[Term], destinations: Sequence[Source], arrays: int, numbers: int
    ) -> None:
        """`arrays` counts the call's arrays, results included, and `numbers` its Python floats."""
        kernels = fuse(lower(results, destinations))
        work = sum(cycles(kernel) for kernel in kernels if isinstance(kernel, Kernel))
        threads = thread_count() if work > WORTH_THREADS else 1
        self.steps = [k if isinstance(k, Call) else write_loops(k, threads) for k in kernels]
        self.uses_threads = any(isinstance(step, Loops) and step.is_shared for step in self.steps)

        self._pack_numbers: Any = struct.Struct(f"{numbers}d").pack_into
        self._offsets, size = plan_memory(self.steps, start=8 * numbers)
        self._arena = aligned_empty((size,), np.dtype(np.uint8))
        for buffer, offset in self._offsets.items():
            if buffer.constant is not None:
                self._arena[offset : offset + buffer.constant.nbytes] = buffer.constant.view("u1")
        self._arena_slot = arrays
        self._addresses = np.full(arrays + 1, self._arena.ctypes.data, np.uint64)
        self._tables: list[np.ndarray] = []  # machine code holds their addresses
        *self._early, self._last = self._stretches(self.steps)

    def _stretches(self, steps: Sequence[Loops | Call]) -> list[Any]:
        """Each unbroken run of kernels as the address of a plan, with the NumPy calls between."""
        stretches: list[Any] = [[]]
        for step in steps:
            if isinstance(step, Call):
                stretches += [step, []]
                continue
            kernel = machine.load(step.source, partial(language.write_kernel, step.source))
            places = [self._place(buffer, offset) for buffer, offset in step.arguments]
            stretches[-1] += [kernel, self._table(places), step.is_shared]
        header = [self._addresses.ctypes.data, self._arena_slot]
        return [
            s if isinstance(s, Call) else self._table([len(s) // 3, *header, *s]) for s in stretches
        ]

    def _table(self, numbers: list[Any]) -> int:
        self._tables.append(np.array(numbers, np.int64))
        return self._tables[-1].ctypes.data

    def _place(self, buffer: Buffer, offset: int) -> tuple[int, int]:
        """Which of the addresses an entry is found from, and how many bytes on."""
        if buffer.source is None:
            return self._arena_slot, self._offsets[buffer] + offset * buffer.dtype.itemsize
        array, start = buffer.source
        return self._arena_slot if array is None else array, (
            start + offset
        ) * buffer.dtype.itemsize

    def run(self, arrays: tuple[np.ndarray, ...], numbers: list[float], done: list[bool]) -> None:
        self._pack_numbers(self._arena, 0, *numbers)
        pool = runner()
        for stretch in self._early:
            self._run_stretch(stretch, arrays)
        if self.uses_threads:
            pool.wake_helpers()
        done += [True]  # Python handles no signal between this line and the machine code
        pool.run(pool.board_address, self._last, arrays)

    def _run_stretch(self, stretch: Call | int, arrays: tuple[np.ndarray, ...]) -> None:
        if isinstance(stretch, int):
            if self.uses_threads:
                runner().wake_helpers()
            runner().run(runner().board_address, stretch, arrays)
            return
        operands = [settle(self._view(place, shape, arrays)) for place, shape in stretch.operands]
        with np.errstate(all="ignore"):
            result = stretch.op.forward(*operands, *stretch.settings)
        self._view(stretch.target, stretch.shape, arrays)[...] = result

    def _view(self, access: Access | Number, shape: Shape, arrays: Sequence[np.ndarray]) -> Any:
        if isinstance(access, Number):
            return access.value
        slot, offset = self._place(access.buffer, access.offset)
        memory = self._arena if slot == self._arena_slot else arrays[slot]
        strides = [stride * access.dtype.itemsize for stride in access.strides]
        return np.ndarray(shape, access.dtype, memory, offset, strides)

    def timed_run(self, arrays: tuple[np.ndarray, ...], numbers: list[float]) -> list[Any]:
        """Run one step at a time, and return each one's summary with the seconds that it took."""
        self._pack_numbers(self._arena, 0, *numbers)
        tables, seconds = len(self._tables), []
        for stretch in [s if isinstance(s, Call) else self._stretches([s])[0] for s in self.steps]:
            start = time.perf_counter()
            self._run_stretch(stretch, arrays)
            seconds.append(time.perf_counter() - start)
        del self._tables[tables:]
        return list(zip(self.summaries(), seconds))

    def summaries(self) -> list[str]:
        return [
            f"{step.shape}: {step.op}, in NumPy" if isinstance(step, Call) else step.summary
            for step in self.steps
        ]

    def source(self) -> str:
        first_use: dict[str, int] = {}
        parts = []
        for number, (step, summary) in enumerate(zip(self.steps, self.summaries()), 1):
            parts.append(f"# {number}. {summary}")
            if isinstance(step, Loops):
                first = first_use.setdefault(step.source, number)
                parts[-1] += f"\n{step.source}" if first == number else f" (the loops of {first})"
        return "\n\n".join(parts)


def plan_memory(steps: Sequence[Loops | Call], start: int) -> tuple[dict[Buffer, int], int]:
    """Give each temporary a place in one arena, reusing those whose last reader has run."""
    uses = [
        [b for b, _ in step.arguments]
        if isinstance(step, Loops)
        else [a.buffer for a in (step.target, *step.reads())]
        for step in steps
    ]
    last_use = {buffer: i for i, buffers in enumerate(uses) for buffer in buffers}
    offsets: dict[Buffer, int] = {}
    free: dict[int, list[int]] = defaultdict(list)  # by size; the latest is still in the cache
    end = _rounded(start)
    for i, buffers in enumerate(uses):
        sizes = {b: _rounded(b.size * b.dtype.itemsize) for b in buffers if b.source is None}
        for buffer, size in sizes.items():
            if buffer not in offsets and free[size] and buffer.constant is None:
                offsets[buffer] = free[size].pop()
            elif buffer not in offsets:
                offsets[buffer], end = end, end + size
        for buffer, size in sizes.items():
            if last_use[buffer] == i and buffer.constant is None:
                free[size].append(offsets[buffer])
    return offsets, end


def _rounded(size: int) -> int:
    """An odd number of cache lines, so that equal buffers do not compete for the same sets."""
    return (-(-size // 64) | 1) * 64
