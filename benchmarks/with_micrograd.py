"""micrograd, on the very code that we run."""

from collections.abc import Callable

from micrograd.engine import Value

from tinygrad_edu.bench.networks import scalar_step
from tinygrad_edu.bench.workloads import Workload


def prepare(workload: Workload) -> Callable[[], float]:
    step = scalar_step(Value, workload)
    return lambda: step().data
