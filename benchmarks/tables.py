"""`tabular.train` beside scikit-learn on real tables, and its time and memory on large ones.

python -m benchmarks.tables quality penguins.csv:species auto-mpg.data:mpg
python -m benchmarks.tables scaling
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import linear_model, neural_network

from tinygrad_edu import tabular
from tinygrad_edu.data.tables import load_table


def peer_scores(path: str, result: tabular.Result, seed: int) -> list[float]:
    """scikit-learn's linear model and MLP, on the same split, inputs and scaled target."""
    table, target = load_table(path), result.model.target
    X, y = result.model.preprocessor.transform(table), target.encode(table.frame[target.name])
    test = table.frame.index.isin(result.test.index)
    train = ~test & table.frame[target.name].notna().to_numpy()
    if target.labels:
        linear, mlp = linear_model.LogisticRegression(max_iter=1000), neural_network.MLPClassifier
    else:
        linear, mlp = linear_model.LinearRegression(), neural_network.MLPRegressor
    with warnings.catch_warnings(action="ignore"):
        peers = [peer.fit(X[train], y[train]) for peer in (linear, mlp(random_state=seed))]
    return [peer.score(X[test], y[test]) for peer in peers]


def quality(cases: list[str], seeds: list[int]) -> None:
    print("table", "ours", "sklearn linear", "sklearn MLP", "slowest run", "chosen", sep="\t")
    for case in cases:
        path, _, target = case.rpartition(":")
        scores, seconds, chosen = [], [], []
        for seed in seeds:
            start = time.perf_counter()
            result = tabular.train(path, target, seed=seed, verbose=False)
            seconds.append(time.perf_counter() - start)
            scores.append([result.score, *peer_scores(path, result, seed)])
            chosen.append(result.model.description)
        means = [f"{mean:.4f}" for mean in np.mean(scores, axis=0)]
        print(Path(path).name, *means, f"{max(seconds):.1f} s", chosen, sep="\t", flush=True)


def write_table(path: Path, rows: int) -> None:
    """Six measurements, a category, a date, an identifier, and a target that bends."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 6)), columns=list("abcdef"))
    table["colour"] = random.choice(["red", "green", "blue"], rows)
    table["day"] = np.datetime64("2020-01-01") + random.integers(0, 1000, rows)
    table["id"] = [f"u{row}" for row in range(rows)]
    bend = np.sin(2 * table["a"]) * table["b"].abs() + (table["colour"] == "red") * table["c"]
    table["y"] = bend + random.normal(0, 0.3, rows)
    table.to_csv(path, index=False, float_format="%.4f")


def measure(*command: str) -> str:
    """A whole command's time and peak memory, start-up included."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    processor = usage.ru_utime + usage.ru_stime
    return f"{time.perf_counter() - start:.1f} s ({processor:.1f} s of CPU), {megabytes:.0f} MB"


def scaling(sizes: list[int]) -> None:
    print("rows", "read_table", "train", "predict", sep="\t")
    with tempfile.TemporaryDirectory() as folder:
        table, model = f"{folder}/table.csv", f"{folder}/model.safetensors"
        for rows in sizes:
            # In another process, since a child's peak memory starts from its parent's.
            measure("-c", f"from benchmarks.tables import *; write_table({table!r}, {rows})")
            read = measure("-c", f"from tinygrad_edu import data; data.read_table({table!r})")
            train = measure("-m", "tinygrad_edu", "train", table, "--target", "y", "-o", model)
            predict = measure("-m", "tinygrad_edu", "predict", model, table)
            print(rows, read, train, predict, sep="\t", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    runs = parser.add_subparsers(dest="run", required=True)
    options = runs.add_parser("quality")
    options.add_argument("cases", nargs="+", metavar="FILE:TARGET")
    options.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    runs.add_parser("scaling").add_argument("rows", nargs="*", type=int)
    args = parser.parse_args()
    if args.run == "quality":
        quality(args.cases, args.seeds)
    else:
        scaling(args.rows or [100_000, 300_000, 1_000_000])
