"""SciPy's wheels bring a BLAS of their own, whose idle threads spin and starve NumPy's."""

import contextlib
import functools
import importlib.util
from pathlib import Path
from typing import Any

lazy import threadpoolctl


@functools.cache
def _scipys_blas() -> Any:
    pools = threadpoolctl.ThreadpoolController()
    paths = [pool["filepath"] for pool in pools.info()]
    return pools.select(filepath=[path for path in paths if Path(path).parent.name == "scipy.libs"])


def scipy_on_one_thread() -> Any:
    """A context for code that goes back and forth between small SciPy calls and NumPy's."""
    if importlib.util.find_spec("threadpoolctl") is None:
        return contextlib.nullcontext()
    return _scipys_blas().limit(limits=1)
