"""Time the training workloads on the GPU, in full float32, beside PyTorch and JAX there."""

import argparse
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

lazy import torch

import tinygrad_edu as tg
from tinygrad_edu.bench import runner
from tinygrad_edu.bench.contenders import CASES, NETWORKS, Contender
from tinygrad_edu.bench.networks import Step, build, fed, training_step
from tinygrad_edu.bench.report import report
from tinygrad_edu.bench.results import new_results, write_results
from tinygrad_edu.bench.workloads import LEARNING_RATE, WORKLOADS, Workload

Call = Callable[[], float]


def _training(lib: Any, workload: Workload, wrap: Callable[[Step], Step], **options: Any) -> Call:
    model = build(lib, workload).to("cuda")
    step = training_step(lib, model, lib.optim.Adam(model.parameters(), LEARNING_RATE, **options))
    batches = [[lib.tensor(x, device="cuda") for x in batch] for batch in workload.data()]
    return fed(wrap(step), batches)


def eager(workload: Workload) -> Call:
    return _training(tg, workload, lambda step: step)


def compiled(workload: Workload) -> Call:
    return _training(tg, workload, tg.jit)


def with_torch(workload: Workload, graphed: bool = False) -> Call:
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
    wrap = _as_cuda_graph if graphed else lambda step: step
    return _training(torch, workload, wrap, fused=True, capturable=graphed)


def with_torch_graph(workload: Workload) -> Call:
    return with_torch(workload, graphed=True)


def _as_cuda_graph(step: Step) -> Step:
    """PyTorch's whole step recorded by hand, after three calls on the recording stream."""
    graph, stream, calls, kept = torch.cuda.CUDAGraph(), torch.cuda.Stream(), count(), []

    def replayed(*batch: Any) -> Any:
        if (call := next(calls)) < 3:
            with torch.cuda.stream(stream):
                return step(*batch).detach().cpu()
        if call == 3:
            inputs = [x.clone() for x in batch]
            with torch.cuda.graph(graph, stream=stream):
                kept.extend([*inputs, step(*inputs)])
        for static, given in zip(kept, batch):
            static.copy_(given)
        graph.replay()
        return kept[-1]

    return replayed


CONTENDERS = [
    Contender("jit", "benchmarks.gpu:compiled", NETWORKS, ("llvmlite",)),
    Contender("eager", "benchmarks.gpu:eager", NETWORKS, ()),
    Contender("torch", "benchmarks.gpu:with_torch", NETWORKS, ("torch",)),
    Contender("torch graph", "benchmarks.gpu:with_torch_graph", NETWORKS, ("torch",)),
    Contender(
        "jax",
        "benchmarks.with_jax:prepare",
        NETWORKS,
        ("jax", "optax"),
        environment={
            "JAX_PLATFORMS": "cuda",
            "JAX_DEFAULT_MATMUL_PRECISION": "float32",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        },
    ),
]


def main() -> None:
    usual = [w.name for w in WORKLOADS if w.kind in NETWORKS and w.suite == "standard"]
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", default=usual)
    parser.add_argument("--json", type=Path, help="write every measurement to this file")
    args = parser.parse_args()
    if unknown := set(args.workloads) - {w.name for w in WORKLOADS if w.kind in NETWORKS}:
        parser.error(f"there is no workload {min(unknown)!r}")
    if not tg.cuda.is_available():
        parser.error("it needs an NVIDIA GPU, and the cuda extra")
    contenders = [contender for contender in CONTENDERS if contender.installed()]
    results = new_results(library for contender in contenders for library in contender.libraries)
    for case, entries in runner.run([CASES[n] for n in args.workloads], contenders, runner.QUICK):
        results["cases"][case.name] = {"suite": case.suite, "entries": entries}
        if args.json:
            write_results(results, args.json)
    print(report(results))


if __name__ == "__main__":
    main()
