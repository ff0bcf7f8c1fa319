"""Time an epoch of `fit`, with its shuffling and batching, beside the same loop in the peers.

python -m benchmarks.fit [--quick] [WORKLOAD ...]
"""

import argparse
import itertools
import threading
from collections.abc import Callable
from dataclasses import replace
from queue import SimpleQueue
from statistics import median
from typing import Any

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.bench import runner
from tinygrad_edu.bench.contenders import CASES, NETWORKS, Contender
from tinygrad_edu.bench.networks import build, training_step
from tinygrad_edu.bench.results import ratio
from tinygrad_edu.bench.text import duration, table
from tinygrad_edu.bench.workloads import LEARNING_RATE, WORKLOADS, Workload

Epoch = Callable[[], float | None]


def batches_in(workload: Workload) -> int:
    is_light = workload.kind == "mlp" and max(workload.sizes[1:]) < 500
    return 1 if workload.batches == 1 else 100 if is_light else 10


def dataset(workload: Workload) -> tuple[np.ndarray, np.ndarray]:
    inputs, labels = zip(*replace(workload, batches=batches_in(workload)).data())
    X = np.concatenate(inputs)
    return X, np.concatenate(labels).reshape(len(X), -1)


def ours(workload: Workload) -> Epoch:
    """One long `fit`, in a thread that waits after each epoch for its next turn."""
    turns, losses = SimpleQueue[None](), SimpleQueue[float | None]()
    model, latest = build(tg, workload), []
    optimizer = tg.optim.Adam(model.parameters(), LEARNING_RATE)

    def loss(outputs: Any, labels: Any) -> Any:
        latest[:] = [tg.nn.functional.cross_entropy(outputs, labels.reshape(-1))]
        return latest[0]

    def pause(epoch: int) -> float:
        if epoch:
            losses.put(latest[0].item() if epoch == 1 else None)
            turns.get()
        return 1.0

    def train() -> None:
        schedule = tg.optim.lr_scheduler.LambdaLR(optimizer, pause)
        options = {"epochs": 10**7, "batch_size": workload.batch, "progress": False}
        tg.manual_seed(0)
        turns.get()
        try:
            tg.fit(model, X, y, loss, optimizer, schedule=schedule, **options)
        finally:
            losses.put(np.nan)

    def epoch() -> float | None:
        turns.put(None)
        return losses.get()

    X, y = dataset(workload)
    threading.Thread(target=train, daemon=True).start()
    return epoch


def by_hand(workload: Workload, train: Callable[..., float], X: Any, y: Any) -> Epoch:
    """The same order of rows as `fit` has, gathered by NumPy: faster than any peer's loader."""
    random, count = np.random.default_rng(0), itertools.count()

    def epoch() -> float | None:
        if len(X) == workload.batch:
            loss = train(X, y.ravel())
        else:
            for rows in random.permutation(len(X)).reshape(-1, workload.batch):
                loss = train(X.take(rows, axis=0), y.take(rows, axis=0).ravel())
        return None if next(count) else loss  # to compare; later, rounding drives them apart

    return epoch


def channels_last(X: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(X.transpose(0, 2, 3, 1)) if X.ndim == 4 else X


def with_torch(workload: Workload) -> Epoch:
    import torch

    model = build(torch, workload).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    step = training_step(torch, model, optimizer)

    def train(x: np.ndarray, labels: np.ndarray) -> float:
        x = x.transpose(0, 3, 1, 2) if x.ndim == 4 else x
        return step(torch.from_numpy(x), torch.from_numpy(labels)).item()

    X, y = dataset(workload)
    return by_hand(workload, train, channels_last(X), y)


def with_jax(workload: Workload) -> Epoch:
    import jax

    from .with_jax import trainer

    X, y = dataset(workload)
    X = jax.device_put(X) if len(X) == workload.batch else channels_last(X)
    return by_hand(workload, trainer(workload), X, y.astype(np.int32))


CONTENDERS = [
    Contender("jit", "benchmarks.fit:ours", NETWORKS, ("llvmlite",)),
    Contender("torch", "benchmarks.fit:with_torch", NETWORKS, ("torch",)),
    Contender("jax", "benchmarks.fit:with_jax", NETWORKS, ("jax", "optax")),
]


def main() -> None:
    names = [workload.name for workload in WORKLOADS if workload.kind in NETWORKS]
    parser = argparse.ArgumentParser("python -m benchmarks.fit", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(names))
    parser.add_argument("-q", "--quick", action="store_true", help="fewer rounds")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(names):
        parser.error(f"there is no workload {min(unknown)!r}")
    cases = [CASES[n] for n in args.workloads or names if args.workloads or "odd" not in n]
    contenders = [contender for contender in CONTENDERS if contender.installed()]
    plan = (runner.QUICK if args.quick else runner.FULL)._replace(warm_start=False)

    rows = []
    for case, entries in runner.run(cases, contenders, plan):
        times = [e.get("error") or duration(median(e["rounds"])) for e in entries.values()]
        found = ratio(entries, "jit")
        versus = f"{found.median:.2f}x ({found.low:.2f}-{found.high:.2f})" if found else ""
        rows.append([case.name, str(batches_in(case)), *times, versus])
    columns = [contender.name.replace("jit", "fit") for contender in contenders]
    print(table(["workload", "steps", *columns, "against the faster peer"], rows))


if __name__ == "__main__":
    main()
