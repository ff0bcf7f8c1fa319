"""A tape on the GPU. Its kernels are recorded once, as a CUDA graph, and one call replays them."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

import cupy
import numpy as np

from ..compiler.terms import Source, Term, terms_behind
from ..ops import cat
from .array import CudaArray, upload
from .schedule import Step, schedule
from .transfer import Transfer


class GraphProgram:
    """It is called as the compiler's `Program` is."""

    def __init__(
        self, results: Sequence[Term], destinations: Sequence[Source], arrays: int, numbers: int
    ) -> None:
        deliveries = [*_pieces(*pair) for pair in zip(results, destinations)]
        self._results = [term for term, _ in deliveries]
        self._written: set[Any] = {place.array for place in destinations}
        self.steps = schedule(self._results)
        self._last_use = {x.serial: i for i, step in enumerate(self.steps) for x in step.inputs}
        self._last_use |= {term.serial: len(self.steps) for term in self._results}

        # All that a call sends: where its arrays are, and then its Python floats.
        self._message = np.zeros(arrays + numbers, np.int64)
        self._received = cupy.empty(arrays + numbers, np.int64)
        floats = self._received[arrays:].view(np.float64)
        self._leaves: dict[int, Any] = {}
        inputs = []
        for term in terms_behind(self._results):
            if term.is_constant and term.serial in self._last_use:
                self._leaves[term.serial] = upload(term.args[0]).raw
            elif term.op or term.is_constant:
                continue
            elif term.args[0].array is None:
                self._leaves[term.serial] = floats[term.args[0].start, ...]
            else:
                self._leaves[term.serial] = cupy.empty(term.shape, term.dtype)
                inputs.append((term, term.args[0]))
        self._load, self._deliver = _transfer(inputs, False), _transfer(deliveries, True)
        self._load.point_at([self._leaves[term.serial] for term, _ in inputs])
        self._can_record = not any(step.on_host for step in self.steps)
        self._graph: Any = None
        self._runs = 0

    @staticmethod
    def outputs(results: Sequence[Term]) -> list[Any]:
        return [
            CudaArray(cupy.empty(t.shape, t.dtype)) if t.is_cuda else np.empty(t.shape, t.dtype)
            for t in results
        ]

    def run(
        self, arrays: Sequence[Any], numbers: list[float], done: list[bool], timings: Any = None
    ) -> None:
        on_gpu = [x if type(x) is CudaArray else upload(x) for x in arrays]
        message = self._message
        message[: len(arrays)] = [x.raw.data.ptr for x in on_gpu]
        message[len(arrays) :].view(np.float64)[:] = numbers
        self._received.data.copy_from_host_async(message.ctypes.data, message.nbytes)
        # The first run has compiled the kernels, and a tape that runs once is not worth recording.
        if self._runs and self._can_record and timings is None:
            self._graph = self._graph or self._record()
            done += [True]
            self._graph.launch()
        else:
            self._graph = None  # it would deliver from the arrays of this run
            self._deliver.point_at(self._compute(timings))
            done += [True]
            self._deliver(self._received)
        self._runs += 1
        for i in self._written:
            if on_gpu[i] is not arrays[i]:
                arrays[i][...] = cupy.asnumpy(on_gpu[i].raw)

    def timed_run(self, arrays: Sequence[Any], numbers: list[float]) -> list[Any]:
        """Run one step at a time, and return each one's summary with the seconds that it took."""
        timings: list[Any] = []
        self.run(arrays, numbers, [], timings)
        return timings

    def _record(self) -> Any:
        # The graph goes on using memory that is freed here, so nobody else may be given that.
        self._pool, stream = cupy.cuda.MemoryPool(), cupy.cuda.Stream(non_blocking=True)
        with cupy.cuda.using_allocator(self._pool.malloc), stream:
            stream.begin_capture()
            try:
                results = self._compute()
                self._deliver(self._received)
            finally:
                graph = stream.end_capture()
        self._deliver.point_at(results)
        return graph

    def _compute(self, timings: Any = None) -> list[Any]:
        self._load(self._received)
        values = dict(self._leaves)
        for i, step in enumerate(self.steps):
            arrays = [values[x.serial] for x in step.inputs]
            outputs = step.run(*arrays) if timings is None else _timed(step, arrays, timings)
            values |= zip([term.serial for term in step.outputs], outputs)
            for x in step.inputs:
                if self._last_use[x.serial] == i:
                    values.pop(x.serial, None)  # its memory can be used again
        return [values[t.serial].astype(t.dtype, "C", copy=False) for t in self._results]

    def source(self) -> str:
        steps = enumerate((step for step in self.steps if not step.is_view), 1)
        return "\n\n".join(f"# {i}. {step.summary}\n{step.source}".strip() for i, step in steps)


def _pieces(term: Term, place: Source) -> Iterator[tuple[Term, Source]]:
    """Gradients that are to lie end to end can go there one by one."""
    if (
        term.op is not cat
        or len(term.shape) > 1
        or any(x.dtype != term.dtype for x in term.operands)
    ):
        yield term, place
        return
    for part in term.operands:
        yield part, place
        place = place._replace(start=place.start + part.shape[0])


def _transfer(pairs: Sequence[tuple[Term, Any]], outward: bool) -> Transfer:
    places = [
        (array, start * term.dtype.itemsize, math.prod(term.shape) * term.dtype.itemsize)
        for term, (array, start) in pairs
    ]
    return Transfer(places, outward)


def _timed(step: Step, arrays: list[Any], timings: list[Any]) -> Sequence[Any]:
    cupy.cuda.runtime.deviceSynchronize()
    start = time.perf_counter()
    outputs = step.run(*arrays)
    cupy.cuda.runtime.deviceSynchronize()
    if not step.is_view:
        timings.append((step.summary, time.perf_counter() - start))
    return outputs
