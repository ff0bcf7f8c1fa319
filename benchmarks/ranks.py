"""Time `fit` on single-threaded ranks against one of them alone, and the exchange between them.

OMP_NUM_THREADS=1 mpiexec -n 2 python -m benchmarks.ranks [WORKLOAD ...]
"""

import argparse
import math
import time
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.bench.contenders import CASES
from tinygrad_edu.bench.networks import build
from tinygrad_edu.bench.text import duration, table
from tinygrad_edu.bench.workloads import LEARNING_RATE, Workload

from .fit import batches_in, dataset, loss_and_labels

ROUNDS, WARM_EPOCHS, TIMED_EPOCHS = 15, 2, 5


def step_time(workload: Workload, distributed: bool, compile: bool) -> float:
    """Seconds for a step of one `fit`, from its median epoch once it has compiled."""
    model, (X, y), stamps = build(tg, workload), dataset(workload), []
    optimizer = tg.optim.Adam(model.parameters(), LEARNING_RATE)
    clock = tg.optim.lr_scheduler.LambdaLR(
        optimizer, lambda _: stamps.append(time.perf_counter()) or 1.0
    )
    loss, y = loss_and_labels(y)
    options = {"schedule": clock, "distributed": distributed, "compile": compile, "progress": False}
    tg.fit(model, X, y, loss, optimizer, WARM_EPOCHS + TIMED_EPOCHS, workload.batch, **options)
    return median(np.diff(stamps)[-TIMED_EPOCHS:]) / batches_in(workload)


def rest_until_all_arrive(ranks: Any) -> None:
    """A rank that waits must not take a core, or part of one, from the one being timed."""
    arrival = ranks.comm.Ibarrier()
    while not arrival.Test():
        time.sleep(0.02)


def sum_time(ranks: Any, entries: int) -> float:
    array, times = np.zeros(entries, np.float32), []
    for _ in range(50):
        ranks.wait()
        start = time.perf_counter()
        ranks.total(array)
        times.append(time.perf_counter() - start)
    return median(times)


def measure(ranks: Any, workload: Workload, compile: bool) -> list[str]:
    alone, together = [], []
    for _ in range(ROUNDS):
        alone.append(math.nan if ranks.rank else step_time(workload, False, compile))
        rest_until_all_arrive(ranks)
        together.append(step_time(workload, True, compile))
    ratios = np.divide(alone, together)
    entries = sum(weight.size for weight in workload.weights().values())
    return [
        workload.name,
        str(workload.batch),
        duration(median(alone)),
        duration(median(together)),
        f"{np.median(ratios):.2f}x ({ratios.min():.2f}-{ratios.max():.2f})",
        f"{4 * entries / 1000:,.0f} kB",
        duration(sum_time(ranks, entries)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ranks", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", default=["cnn"])
    parser.add_argument("--eager", action="store_true", help="do not compile")
    parser.add_argument("--batch", type=int, help="rows in a batch, for all the ranks together")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(CASES):
        parser.error(f"there is no workload {min(unknown)!r}")
    if (ranks := tg.training.world()).size == 1:
        parser.error("start it with mpiexec -n 2")
    workloads = [replace(CASES[n], batch=args.batch or CASES[n].batch) for n in args.workloads]
    rows = [measure(ranks, workload, not args.eager) for workload in workloads]
    latency = sum_time(ranks, 1)
    if not ranks.rank:
        header = [
            "workload",
            "batch",
            "1 rank",
            f"{ranks.size} ranks",
            "speed-up",
            "gradients",
            "their sum",
        ]
        print(table(header, rows), f"\nThe sum of one number takes {duration(latency)}.")


if __name__ == "__main__":
    main()
