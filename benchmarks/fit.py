"""Time an epoch of `fit`, with its shuffling and batching, beside the same loop in the peers.

python -m benchmarks.fit [--quick] [WORKLOAD ...]
"""

import argparse
import itertools
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from statistics import median
from typing import Any

import numpy as np
lazy import jax
lazy import torch

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu.bench import runner
from tinygrad_edu.bench.contenders import CASES, NETWORKS, Contender
from tinygrad_edu.bench.networks import build, training_step
from tinygrad_edu.bench.results import Entries, ratio
from tinygrad_edu.bench.text import duration, table
from tinygrad_edu.bench.workloads import LEARNING_RATE, WORKLOADS, Workload

lazy from .with_jax import trainer

Epoch = Callable[[], float | None]
SEQUENTIAL = ("mlp", "cnn")  # the kinds that can be written as an nn.Sequential
CHECKED_EPOCH = 1  # losses must agree after it; later, rounding parts even PyTorch's and JAX's


def batches_in(workload: Workload) -> int:
    is_light = workload.kind == "mlp" and max(workload.sizes[1:]) < 500
    return 1 if workload.batches == 1 else 100 if is_light else 10


def dataset(workload: Workload) -> tuple[np.ndarray, np.ndarray]:
    inputs, labels = zip(*replace(workload, batches=batches_in(workload)).data())
    X = np.concatenate(inputs)
    return X, np.concatenate(labels).reshape(len(X), -1)


def loss_and_labels(y: np.ndarray) -> tuple[Callable[..., Any], np.ndarray]:
    def of_sequences(outputs: Any, labels: Any) -> Any:
        return F.cross_entropy(outputs, labels.reshape(-1))

    return (F.cross_entropy, y.ravel()) if y.shape[1] == 1 else (of_sequences, y)


def network(workload: Workload, sequential: bool) -> tg.nn.Module:
    """The workload's Module subclass, or its layers in a Sequential, whose Python `fit` skips."""
    model, nn = build(tg, workload), tg.nn
    if not sequential:
        return model
    if workload.kind == "cnn":
        blocks = [each for conv in model.convs for each in (conv, nn.ReLU(), nn.MaxPool2d(2))]
        return nn.Sequential(*blocks, nn.Flatten(), model.head)
    return nn.Sequential(*[each for layer in model.layers for each in (layer, nn.ReLU())][:-1])


def ours(workload: Workload, sequential: bool = False) -> Epoch:
    """One long `fit`, in a thread that waits after each epoch for its next turn."""
    turns, losses = SimpleQueue[None](), SimpleQueue[float | None]()
    model, (X, y) = network(workload, sequential), dataset(workload)
    optimizer = tg.optim.Adam(model.parameters(), LEARNING_RATE)

    def pause(epoch: int) -> float:
        first = slice(workload.batch)
        if epoch:
            losses.put(loss(model(X[first]), y[first]).item() if epoch == CHECKED_EPOCH else None)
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
        if (result := losses.get()) is np.nan:
            raise RuntimeError("fit failed")
        return result

    loss, y = loss_and_labels(y)
    threading.Thread(target=train, daemon=True).start()
    return epoch


ours_as_sequential = partial(ours, sequential=True)


def by_hand(workload: Workload, train: Callable[..., float], X: Any, y: Any) -> Epoch:
    """The same order of rows as `fit` has, gathered by NumPy: faster than PyTorch's loader."""
    random, count, size = np.random.default_rng(0), itertools.count(1), workload.batch

    def epoch() -> float | None:
        if len(X) == size:
            train(X, y.ravel())
        else:
            for rows in random.permutation(len(X)).reshape(-1, size):
                train(X.take(rows, axis=0), y.take(rows, axis=0).ravel())
        return train(X[:size], y[:size].ravel()) if next(count) == CHECKED_EPOCH else None

    return epoch


def channels_last(X: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(X.transpose(0, 2, 3, 1)) if X.ndim == 4 else X


def with_torch(workload: Workload) -> Epoch:
    model = build(torch, workload).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    step = training_step(torch, model, optimizer)

    def train(x: np.ndarray, labels: np.ndarray) -> float:
        x = x.transpose(0, 3, 1, 2) if x.ndim == 4 else x
        return step(torch.from_numpy(x), torch.from_numpy(labels)).item()

    X, y = dataset(workload)
    return by_hand(workload, train, channels_last(X), y)


def with_jax(workload: Workload) -> Epoch:
    X, y = dataset(workload)
    X = jax.device_put(X) if len(X) == workload.batch else channels_last(X)
    return by_hand(workload, trainer(workload), X, y.astype(np.int32))


CONTENDERS = [
    Contender("sequential", "benchmarks.fit:ours_as_sequential", SEQUENTIAL, ()),
    Contender("subclass", "benchmarks.fit:ours", NETWORKS, ()),
    Contender("torch", "benchmarks.fit:with_torch", NETWORKS, ("torch",)),
    Contender("jax", "benchmarks.fit:with_jax", NETWORKS, ("jax", "optax")),
]


def cell(entries: Entries, name: str) -> str:
    if "rounds" not in (entry := entries.get(name, {})):
        return entry.get("error", "")
    peers = {peer: entries[peer] for peer in ("torch", "jax") if peer in entries}
    found = None if name in peers else ratio({**peers, "jit": entry}, "jit")
    versus = f", {found.median:.1f}x ({found.low:.1f}-{found.high:.1f})" if found else ""
    return duration(median(entry["rounds"])) + versus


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
        cells = [cell(entries, contender.name) for contender in contenders]
        rows.append([case.name, str(batches_in(case)), *cells])
    print("Time for one epoch, and how many times as fast as the faster peer (lowest-highest).\n")
    print(table(["workload", "steps", *(contender.name for contender in contenders)], rows))


if __name__ == "__main__":
    main()
