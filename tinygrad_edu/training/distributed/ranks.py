"""The processes of an MPI job, and what they do together. All must make the same calls in turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from ...engine.custom import define_op
from ...extras import require
from .endings import Endings
from .threads import cores_here, share_cores

SUM = "sum over ranks"


class Alone:
    """A job of one process, which has nobody to talk to."""

    rank, size = 0, 1

    def from_first[T](self, item: T) -> T:
        """Rank 0's `item`."""
        return item

    def from_each[T](self, item: T) -> list[T]:
        """Every rank's `item`, in the order of the ranks."""
        return [item]

    def total(self, array: np.ndarray) -> np.ndarray:
        """The sum of every rank's `array`."""
        return array

    def any(self, *flags: bool) -> tuple[bool, ...]:
        """For each flag, whether some rank has it set."""
        return flags

    def wait(self) -> None:
        """Return once every rank has come this far."""

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """An exception that every rank meets is raised as usual. Any other ends the job."""
        yield

    def check_same(self, where: str, setup: dict[str, Any]) -> None:
        first, *others = self.from_each(setup)
        for rank, other in enumerate(others, 1):
            if names := [name for name in first if other.get(name) != first[name]]:
                raise ValueError(
                    f"{where}: rank {rank} differs from rank 0 in {' and '.join(names)}: give "
                    "every rank the same model, options and whole data, and seed whatever draws "
                    "or splits the data"
                )


class Ranks(Alone):
    def __init__(self, MPI: Any) -> None:
        self.MPI, self.comm = MPI, MPI.COMM_WORLD.Dup()  # apart from the user's own messages
        self.rank, self.size = self.comm.rank, self.comm.size
        self.endings = Endings(self.comm)
        # Every rank uses the sum, so each addend's gradient is the sum of the ranks' gradients.
        self.sum = define_op(SUM, self.total, lambda g, out, x: self.sum(g))

    def from_first[T](self, item: T) -> T:
        self.wait()
        first = self.comm.bcast(item)
        return first if self.rank else item

    def from_each[T](self, item: T) -> list[T]:
        self.wait()
        return self.comm.allgather(item)

    def total(self, array: np.ndarray) -> np.ndarray:
        is_narrow = array.itemsize < 4  # MPI cannot add booleans or half floats
        total = array.astype(np.float32 if is_narrow else array.dtype, order="C")
        self.endings.wait_for(self.comm.Iallreduce(self.MPI.IN_PLACE, total))
        return total.astype(array.dtype, copy=False)

    def any(self, *flags: bool) -> tuple[bool, ...]:
        return tuple(map(bool, self.total(np.array(flags, np.int32)).tolist()))

    def wait(self) -> None:
        self.endings.wait_for(self.comm.Ibarrier())

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.endings.abort_unless_all_fail()
            raise


@cache
def world() -> Alone:
    """Join the processes that `mpiexec` started. The result has this one's `rank`, and `size`."""
    MPI = require("mpi4py.MPI", "mpi")
    if MPI.COMM_WORLD.size == 1:
        return Alone()
    ranks = Ranks(MPI)
    share_cores(ranks.from_each(cores_here()))
    return ranks
