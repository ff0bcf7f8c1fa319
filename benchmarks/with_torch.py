"""PyTorch, on the very code that we run, with fused Adam and channels-last images."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from tinygrad_edu.bench.contenders import Case
from tinygrad_edu.bench.networks import build, fed, training_step
from tinygrad_edu.bench.operations import Operation, Toolkit
from tinygrad_edu.bench.workloads import LEARNING_RATE, Workload

TOOLKIT = Toolkit(
    torch,
    torch.utils.data,
    jacobian=partial(torch.autograd.functional.jacobian, vectorize=True),
    hessian=partial(torch.autograd.functional.hessian, vectorize=True),
    gradcheck=torch.autograd.gradcheck,
    save=torch.save,
    load=torch.load,
)


def _training(workload: Workload, wrap: Callable[[Any], Any]) -> Callable[[], float]:
    model = build(torch, workload)
    batches = [(torch.tensor(x), torch.tensor(y)) for x, y in workload.data()]
    if workload.kind == "cnn":
        model = model.to(memory_format=torch.channels_last)
        batches = [(x.to(memory_format=torch.channels_last), y) for x, y in batches]
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    return fed(training_step(torch, wrap(model), optimizer), batches)


def eager(case: Case) -> Callable[[], Any]:
    return case.prepare(TOOLKIT) if isinstance(case, Operation) else _training(case, lambda m: m)


def compiled(workload: Workload) -> Callable[[], float]:
    return _training(workload, torch.compile)
