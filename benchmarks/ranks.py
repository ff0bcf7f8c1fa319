"""Time `fit` on one rank and on all of them, in alternating rounds, and time the exchanges.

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
from tinygrad_edu.bench.contenders import CASES, NETWORKS
from tinygrad_edu.bench.text import duration, table
from tinygrad_edu.bench.workloads import LEARNING_RATE, WORKLOADS, Workload

from .fit import SEQUENTIAL, batches_in, dataset, loss_and_labels, network

ROUNDS, WARM_EPOCHS, TIMED_EPOCHS = 21, 2, 3
FORMS = ("sequential", "subclass", "eager")


def step_time(workload: Workload, form: str, distributed: bool) -> float:
    """Seconds for a step of one `fit`, from its median epoch once it has compiled."""
    model, (X, y), stamps = network(workload, form == "sequential"), dataset(workload), []
    optimizer = tg.optim.Adam(model.parameters(), LEARNING_RATE)
    clock = tg.optim.lr_scheduler.LambdaLR(
        optimizer, lambda _: stamps.append(time.perf_counter()) or 1.0
    )
    loss, y = loss_and_labels(y)
    options = {"distributed": distributed, "compile": form != "eager", "progress": False}
    epochs = WARM_EPOCHS + TIMED_EPOCHS
    tg.fit(model, X, y, loss, optimizer, epochs, workload.batch, schedule=clock, **options)
    return median(np.diff(stamps)[-TIMED_EPOCHS:]) / batches_in(workload)


def rest_until_all_arrive(ranks: Any) -> None:
    """A rank that waits must not take a core, or part of one, from the one being timed."""
    arrival = ranks.comm.Ibarrier()
    while not arrival.Test():
        time.sleep(0.02)


def speed_up(ranks: Any, workload: Workload, form: str, rounds: int) -> list[str]:
    """The ceiling is the speed-up with no exchanges: each rank trains alone, on its share."""
    share = replace(workload, batch=max(workload.batch // ranks.size, 1))
    alone, together, apart = [], [], []
    for _ in range(rounds):
        alone.append(math.nan if ranks.rank else step_time(workload, form, False))
        rest_until_all_arrive(ranks)
        together.append(step_time(workload, form, True))
        apart.append(max(ranks.from_each(step_time(share, form, False))))
    ratios = [np.percentile(np.divide(alone, each), [50, 25, 75]) for each in (together, apart)]
    times = [duration(median(each)) for each in (alone, together)]
    return [*times, *("{:.2f}x ({:.2f}-{:.2f})".format(*each) for each in ratios)]


def sum_time(ranks: Any, entries: int) -> float:
    array, times = np.zeros(entries, np.float32), []
    for _ in range(100):
        ranks.wait()
        start = time.perf_counter()
        ranks.total(array)
        times.append(time.perf_counter() - start)
    return median(times)


def main() -> None:
    names = [workload.name for workload in WORKLOADS if workload.kind in NETWORKS]
    parser = argparse.ArgumentParser("python -m benchmarks.ranks", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", default=["cnn"])
    parser.add_argument("--form", choices=FORMS, action="append", help="by default, all three")
    parser.add_argument("--batch", type=int, help="rows in a batch, for all the ranks together")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(names):
        parser.error(f"there is no workload {min(unknown)!r}")
    if (ranks := tg.training.world()).size == 1:
        parser.error("start it with mpiexec -n 2")

    steps, sums = [], [["one number", "4 B", duration(sum_time(ranks, 1))]]
    for name in args.workloads:
        workload = replace(CASES[name], batch=args.batch or CASES[name].batch)
        for form in args.form or FORMS:
            if form != "sequential" or workload.kind in SEQUENTIAL:
                cells = speed_up(ranks, workload, form, args.rounds)
                steps.append([name, str(workload.batch), form, *cells])
        entries = sum(weight.size for weight in workload.weights().values())
        sums.append([name, f"{4 * entries / 1000:,.0f} kB", duration(sum_time(ranks, entries))])
    if not ranks.rank:
        times = ["1 rank", f"{ranks.size} ranks", "speed-up (quartiles)", "ceiling"]
        print(table(["workload", "batch", "form", *times], steps), end="\n\n")
        print(table(["gradients", "size", "their sum"], sums))


if __name__ == "__main__":
    main()
