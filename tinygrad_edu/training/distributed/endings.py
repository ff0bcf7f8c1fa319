"""Ending a job. Left to itself, MPI lets the other ranks wait for ever for one that has gone."""

import atexit
import math
import os
import sys
import time
import traceback
from typing import Any

_GRACE = 2.0  # seconds for the other ranks to meet the same error
_give_way = getattr(os, "sched_yield", lambda: None)  # Windows has none


class Endings:
    def __init__(self, comm: Any) -> None:
        self.comm, self.failing, self.leaving = comm, comm.Dup(), comm.Dup()
        self.exchanges = 0  # that this rank has taken part in
        # A rank that leaves tells the next one how many exchanges it saw.
        self.previous = (comm.rank - 1) % comm.size
        self.goodbye = self.leaving.irecv(source=self.previous)
        self.last_exchange = math.inf
        atexit.register(self._leave)

    def wait_for(self, request: Any) -> None:
        """Finish an exchange. Between looks, Ctrl-C is heard and another rank may have the core."""
        self.exchanges += 1
        while not request.Test():
            if self.goodbye and (news := self.goodbye.test())[0]:
                self.last_exchange = news[1]
            if self.last_exchange < self.exchanges:
                self._abort(f"rank {self.previous} left while the others were still training")
            _give_way()

    def abort_unless_all_fail(self) -> None:
        if not _all_arrive(self.failing, _GRACE):
            traceback.print_exc()
            self._abort(f"rank {self.comm.rank} failed")

    def _leave(self) -> None:
        if sys.modules["mpi4py.MPI"].Is_finalized():
            return
        self.leaving.send(self.exchanges, (self.comm.rank + 1) % self.comm.size)
        failed = hasattr(sys, "last_value")  # set by an exception that nothing caught
        if not _all_arrive(self.leaving, _GRACE if failed else math.inf):
            self._abort(f"rank {self.comm.rank} failed")
        self.goodbye.wait()

    def _abort(self, reason: str) -> None:
        sys.stdout.flush()
        print(f"\n{reason}: ending the job", file=sys.stderr, flush=True)
        time.sleep(0.1)  # for mpiexec to pass that on
        self.comm.Abort(1)


def _all_arrive(comm: Any, seconds: float) -> bool:
    arrival, deadline = comm.Ibarrier(), time.monotonic() + seconds
    while not arrival.Test():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True
