"""Results as Markdown tables."""

from collections.abc import Callable
from statistics import median
from typing import Any

from .results import Entries, Results, ratio
from .text import duration, table

Entry = dict[str, Any]


def report(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    cases = {name: case["entries"] for name, case in results["cases"].items()}
    training = {n: cases[n] for n in cases if results["cases"][n]["suite"] != "operations"}
    operations = {name: cases[name] for name in cases if name not in training}
    parts = [f"{results['machine']}. {versions}."]
    ratios = "Ratios above 1 are in our favour: the median over the rounds (lowest-highest)."
    if training:
        parts += [f"Time for one step. {ratios}", _table(training, _time, ("jit", "eager"))]
        parts += ["First call (jit: cold / from its disk cache).", _table(training, _first_call)]
        parts += ["Peak memory of the process.", _table(training, _memory)]
    if operations:
        parts += [f"Time for one call. {ratios}", _table(operations, _time, ("jit", "eager"))]
    return "\n\n".join(parts + failures(results))


def failures(results: Results) -> list[str]:
    return [
        f"{contender} failed on {name}: {entry['error']}"
        for name, case in results["cases"].items()
        for contender, entry in case["entries"].items()
        if "error" in entry
    ]


def _table(
    cases: dict[str, Entries], cell: Callable[[Entry], str], compared: tuple[str, ...] = ()
) -> str:
    names = list(dict.fromkeys(name for entries in cases.values() for name in entries))
    compared = tuple(ours for ours in compared if any(ratio(e, ours) for e in cases.values()))
    rows = [
        [case]
        + [_ratio(entries, ours) for ours in compared]
        + ["" if n not in entries else "failed" if "error" in entries[n] else cell(entries[n])
           for n in names]
        for case, entries in cases.items()
    ]  # fmt: skip
    return table(["", *(f"{ours} ratio" for ours in compared), *names], rows)


def _ratio(entries: Entries, ours: str) -> str:
    found = ratio(entries, ours)
    if not found:
        return ""
    return f"{found.median:.2f}x {found.against} ({found.low:.2f}-{found.high:.2f})"


def _time(entry: Entry) -> str:
    return duration(median(entry["rounds"]))


def _first_call(entry: Entry) -> str:
    times = (entry["first_call"], entry.get("warm_first_call"))
    return " / ".join(duration(seconds) for seconds in times if seconds)


def _memory(entry: Entry) -> str:
    return f"{entry['peak_memory'] / 1e6:.0f} MB" if entry["peak_memory"] else ""
