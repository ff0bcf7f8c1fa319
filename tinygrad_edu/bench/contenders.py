"""What a contender is, and our two: compiled and eager."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

import tinygrad_edu as tg

from .networks import Step, build, fed, scalar_step, training_step
from .operations import OPERATIONS, Operation, Toolkit
from .workloads import LEARNING_RATE, WORKLOADS, Workload

Case = Workload | Operation
CASES: dict[str, Case] = {w.name: w for w in WORKLOADS}
CASES |= {operation.name: operation for operation in OPERATIONS}
NETWORKS = ("mlp", "cnn", "gpt", "gru")


class Contender(NamedTuple):
    """One way to run cases. Only its own process imports it."""

    name: str
    prepare: str  # "module:function", from a case to a call that takes no arguments
    kinds: tuple[str, ...]  # of the cases that it can run
    libraries: tuple[str, ...]
    quick: bool = True  # whether --quick includes it
    environment: Mapping[str, str] = {}  # variables for its process, unless they are set

    def installed(self) -> bool:
        return all(map(find_spec, self.libraries))


OURS = [
    Contender("jit", f"{__name__}:compiled", (*NETWORKS, "scalar", "jittable"), ("llvmlite",)),
    Contender("eager", f"{__name__}:eager", (*NETWORKS, "scalar", "jittable", "plain"), ()),
]


def our_step(workload: Workload) -> tuple[Step, list[Any]]:
    """A workload's step, and the arguments for each of its batches."""
    if workload.kind == "scalar":
        return scalar_step(tg.Value, workload), [()]
    model = build(tg, workload)
    step = training_step(tg, model, tg.optim.Adam(model.parameters(), LEARNING_RATE))
    return step, [(tg.tensor(x), tg.tensor(y)) for x, y in workload.data()]


def eager(case: Case, jit: Callable[[Any], Any] = lambda function: function) -> Callable[[], Any]:
    if isinstance(case, Workload):
        step, batches = our_step(case)
        return fed(jit(step), batches)
    kit = Toolkit(
        tg,
        tg.data,
        jacobian=lambda function, x: tg.jacobian(function)(x),
        hessian=lambda function, x: tg.hessian(function)(x),
        gradcheck=lambda function, x: tg.gradcheck(function, x).ok,
        save=tg.save,
        load=tg.load,
        jit=jit,
    )
    return case.prepare(kit)


def compiled(case: Case) -> Callable[[], Any]:
    return eager(case, tg.jit)
