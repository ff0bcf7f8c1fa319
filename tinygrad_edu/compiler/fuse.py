"""Merge jobs into kernels, so that a value is used while it is still in a register.

A kernel is one nest of loops. Its first job may be a reduction; the others are elementwise, and
run on each result as it appears. That is how a bias, an activation or an optimiser's update ends
up inside a matrix product.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..ops import Shape
from .jobs import Access, Call, Job, NeedsCopy, Reduction, reshaped, weight
from .tiling import suits_tiles

HEAVIEST_KERNEL = 200  # more would take long to compile, and run out of registers


@dataclass(eq=False)
class Kernel:
    shape: Shape
    position: int  # kernels run in this order
    jobs: dict[Job, Job] = field(default_factory=dict)  # each as it was given, and in `shape`
    weight: int = 0
    is_needed: bool = False  # by a later kernel, so it cannot move

    def is_stored(self, job: Job) -> bool:
        """Whether anything outside the kernel can see what this job computes."""
        buffer = job.target.buffer
        users = (*buffer.readers, *buffer.writers)
        return bool(buffer.source) or any(user not in self.jobs for user in users)


def fuse(jobs: list[Job | Call]) -> list[Kernel | Call]:
    clock = itertools.count()
    homes: dict[Job | Call, Kernel] = {}
    calls: dict[Kernel, Call] = {}
    for job in jobs:
        needed = {homes[need] for need in job.needs}
        home = None
        if isinstance(job, Job) and not isinstance(job.value, Reduction) and not job.target.lookup:
            home = next((k for k in _hosts(job, homes) if _join(k, job, needed)), None)
        if home is None:
            home = Kernel(job.shape, next(clock))
            if isinstance(job, Call):
                calls[home] = job
            else:
                home.jobs[job], home.weight = job, weight(job.value)
        elif any(other.position > home.position for other in needed):
            home.position = next(clock)
        for other in needed - {home}:
            other.is_needed = True
        homes[job] = home
    return [calls.get(k, k) for k in sorted(set(homes.values()), key=lambda k: k.position)]


def _hosts(job: Job, homes: dict[Job | Call, Kernel]) -> Iterator[Kernel]:
    """Kernels that write what `job` reads, latest first, and then those that read it too."""
    buffers = [access.buffer for access in job.reads()]
    writers = {homes[writer] for b in buffers for writer in b.writers if writer in homes}
    yield from sorted(writers, key=lambda kernel: -kernel.position)
    for buffer in buffers:
        if buffer.size == math.prod(job.shape) and len(buffer.readers) < 16:
            for reader in buffer.readers:
                if reader in homes and not isinstance(getattr(reader, "value", None), Reduction):
                    yield homes[reader]


def _join(kernel: Kernel, job: Job, needed: set[Kernel]) -> bool:
    """Add `job` to `kernel`, if every result stays the same."""
    if not kernel.jobs or math.prod(kernel.shape) != math.prod(job.shape):
        return False
    if kernel.weight + weight(job.value) > HEAVIEST_KERNEL:
        return False
    if kernel.is_needed and any(other.position > kernel.position for other in needed):
        return False
    first = next(iter(kernel.jobs))
    is_product = isinstance(first.value, Reduction) and len(first.value.operands) == 2
    if first.target.lookup or (is_product and not all(map(suits_tiles, job.reads()))):
        return False
    try:
        aligned = job.moved(kernel.shape, reshaped(job.shape, kernel.shape))
    except NeedsCopy:
        return False
    earlier = [kernel.jobs[need] for need in job.needs if need in kernel.jobs]
    if not all(_in_step(a.target, aligned) and _in_step(aligned.target, a) for a in earlier):
        return False
    kernel.jobs[job] = aligned
    kernel.weight += weight(job.value)
    return True


def _in_step(written: Access, job: Job) -> bool:
    """Whether `job` touches that buffer only at the very entry that is being written."""
    touched = (job.target, *job.reads())
    if any(access.lookup and access.lookup.buffer is written.buffer for access in touched):
        return False
    return all(access == written for access in touched if access.buffer is written.buffer)
