"""Under MPICH's `mpiexec`, an exception ends the whole job even before this rank has joined it.

The launcher takes such an exit for a normal one, and the other ranks would wait for ever. It does
notice a signal. Once a rank has joined, `training/distributed/endings.py` is in charge.
"""

import atexit
import os
import signal
import sys


def _signal_failure() -> None:
    if hasattr(sys, "last_value") and "mpi4py.MPI" not in sys.modules:
        sys.stdout.flush()
        signal.raise_signal(signal.SIGTERM)


if "PMI_RANK" in os.environ:
    atexit.register(_signal_failure)
