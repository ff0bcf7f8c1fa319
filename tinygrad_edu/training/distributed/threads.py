"""Ranks on one machine share its cores. Each would otherwise start a thread for every core."""

import os
import socket

from ...extras import require

Cores = tuple[str, set[int]]  # a machine, and those of its cores that a process may use


def cores_here() -> Cores:
    if hasattr(os, "sched_getaffinity"):
        return socket.gethostname(), os.sched_getaffinity(0)
    return socket.gethostname(), set(range(os.cpu_count() or 1))


def share_cores(ranks: list[Cores]) -> None:
    """Limit NumPy's and the compiler's threads to this rank's part, unless the user has chosen."""
    machine, cores = cores_here()
    sharing = sum(bool(cores & theirs) for name, theirs in ranks if name == machine)
    if sharing > 1 and "OMP_NUM_THREADS" not in os.environ:
        threads = max(len(cores) // sharing, 1)
        os.environ.setdefault("TINYGRAD_EDU_THREADS", str(min(threads, 8)))
        require("threadpoolctl", "mpi").threadpool_limits(threads)
