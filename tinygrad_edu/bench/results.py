"""A run's measurements: their file, and the ratios that follow from them."""

import json
import os
import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from ..atomic import FilePath, atomic_write

FORMAT_VERSION = 1
Entries = dict[str, dict[str, Any]]  # what was measured on one case, by contender
Results = dict[str, Any]


def new_results(libraries: Iterable[str]) -> Results:
    return {
        "benchmark_format": FORMAT_VERSION,
        "machine": f"{_processor()}, {os.cpu_count()} cores, {platform.system()}",
        "versions": {
            "Python": platform.python_version(),
            **{name: metadata.version(name) for name in ("numpy", *libraries)},
        },
        "cases": {},  # by name: its suite, description and entries
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def write_results(results: Results, path: FilePath) -> None:
    with atomic_write(path) as draft:
        draft.write_text(json.dumps(results, indent=1) + "\n")


def read_results(path: FilePath) -> Results:
    results = json.loads(Path(path).read_bytes())
    if not isinstance(results, dict) or results.get("benchmark_format") != FORMAT_VERSION:
        raise ValueError(f"{path} does not hold benchmark results of format {FORMAT_VERSION}")
    return results


def working(entries: Entries) -> Entries:
    return {name: entry for name, entry in entries.items() if "error" not in entry}


def reference_of(entries: Entries) -> str | None:
    """Whose results the others must match: PyTorch's, or those of the next best that ran."""
    ran = working(entries)
    return next((name for name in ("torch", "micrograd", "eager", *ran) if name in ran), None)


class Ratio(NamedTuple):
    """How many times as fast we are as `against`: the median over the rounds, and the extremes."""

    against: str
    median: float
    low: float
    high: float


def ratio(entries: Entries, ours: str) -> Ratio | None:
    """jit against the fastest peer, or eager against the reference. Without peers, the latter."""
    rounds = {name: entry["rounds"] for name, entry in working(entries).items()}
    peers = [name for name in rounds if name not in ("jit", "eager")]
    against = reference_of(entries)
    if peers and (ours == "jit" or against == "eager"):
        against = min(peers, key=lambda name: median(rounds[name]))
    if ours not in rounds or not against or against == ours:
        return None
    each = [theirs / own for theirs, own in zip(rounds[against], rounds[ours])]
    return Ratio(against, median(each), min(each), max(each))
