"""The list of jobs as it grows: what each must wait for, and how new buffers are laid out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops import Shape
from .jobs import (
    Access,
    Buffer,
    Call,
    Expr,
    Job,
    Reduction,
    accesses,
    dense_strides,
    footprint,
    mapped,
    reordered,
)


class Worklist:
    def __init__(self) -> None:
        self.jobs: list[Job | Call] = []
        self.lanes: dict[Shape, int] = {}  # the innermost axis of products' results, by shape

    def add(self, job: Job | Call, after: Sequence[Job | Call] = ()) -> Job | Call:
        buffers = dict.fromkeys(access.buffer for access in job.reads())
        job.needs = [*after, *(writer for buffer in buffers for writer in buffer.writers)]
        for buffer in buffers:
            buffer.readers.append(job)
        job.target.buffer.writers.append(job)
        self.jobs.append(job)
        return job

    def write(
        self, target: Access, shape: Shape, value: Any, after: Sequence[Job | Call] = ()
    ) -> Job | Call:
        """Add a job, with its loops in the order that the target lies in memory."""
        axes = [axis for axis, size in enumerate(shape) if size > 1]
        axes.sort(key=lambda axis: -abs(target.strides[axis]) or -math.inf)
        job = Job(tuple(shape[axis] for axis in axes), mapped(target, reordered(axes)), value)
        if isinstance(value, Reduction):
            axes = [*axes, *range(len(shape), len(shape) + len(value.shape))]
        job.value = mapped(value, reordered(axes))
        return self.add(job, after)

    def store(self, expr: Expr, shape: Shape, order: Sequence[int] | None = None) -> Access:
        """Compute `expr` into a new buffer, by default laid out like the largest that it reads."""
        target = temporary(shape, expr.dtype, layout_of(expr, shape) if order is None else order)
        self.write(target, shape, expr)
        return target


def temporary(shape: Shape, dtype: np.dtype, order: Sequence[int] | None = None) -> Access:
    return Access(Buffer(math.prod(shape), dtype), dense_strides(shape, order))


def layout_of(expr: Expr | Reduction, shape: Shape) -> list[int]:
    """The axes from outermost to innermost, in the largest array that `expr` reads."""
    order = list(range(len(shape)))
    largest = max(accesses(expr), key=lambda access: footprint(access, shape), default=None)
    if largest:
        stepping = [axis for axis in order if largest.strides[axis]]
        for place, axis in zip(stepping, sorted(stepping, key=lambda a: -abs(largest.strides[a]))):
            order[place] = axis
    return order
