"""Run cases: a process for each contender, a check that they agree, then turns in short rounds."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .contenders import Case, Contender
from .results import Entries, reference_of
from .workloads import Workload

TOLERANCE = 1e-4  # relative, on each loss or result


class Plan(NamedTuple):
    rounds: int
    seconds: float  # of one contender's turn in a round
    warm_start: bool  # also time jit's first call with its disk cache filled


FULL, QUICK = Plan(9, 0.2, True), Plan(5, 0.1, False)


class Failed(Exception):
    """A contender could not run a case."""


class Process:
    """A worker, with a folder in `parent` for its files and its cache of compiled code."""

    def __init__(self, contender: Contender, parent: str) -> None:
        (folder := Path(parent, contender.name)).mkdir(exist_ok=True)
        environment = {
            **contender.environment,
            **os.environ,
            "TINYGRAD_EDU_CACHE": str(folder / "cache"),
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        self.child: Any = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the runner, which then ends its workers
        )

    def ask(self, *request: Any) -> Any:
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=self.child.stdin, flush=True)
        if not (line := self.child.stdout.readline()):
            raise Failed(f"its process ended with status {self.child.wait()}")
        if "error" in (reply := json.loads(line)):
            raise Failed(reply["error"])
        return reply["answer"]

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.communicate()


def run(
    cases: Sequence[Case], contenders: Sequence[Contender], plan: Plan
) -> Iterator[tuple[Case, Entries]]:
    """Each case with its measurements. A workload gets new processes; operations share theirs."""
    groups: list[list[Case]] = [[case] for case in cases if isinstance(case, Workload)]
    groups.append([case for case in cases if not isinstance(case, Workload)])
    for group in groups:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            processes: dict[str, Process] = {}
            for case in group:
                entries: Entries = {}
                for contender in (c for c in contenders if case.kind in c.kinds):
                    name = contender.name
                    if name not in processes:
                        processes[name] = stack.enter_context(Process(contender, folder))
                    entries[name] = _prepare(processes[name], contender, case)
                    if name == "jit" and plan.warm_start and isinstance(case, Workload):
                        with Process(contender, folder) as second:
                            warm = _prepare(second, contender, case)
                        entries[name]["warm_first_call"] = warm.get("first_call")
                _check_agreement(entries)
                _take_turns(case, processes, entries, plan)
                yield case, entries


def _prepare(process: Process, contender: Contender, case: Case) -> dict[str, Any]:
    try:
        return process.ask("prepare", contender.prepare, case.name)
    except Failed as failure:
        return {"error": str(failure)}


def _check_agreement(entries: Entries) -> None:
    """Mark those whose results are not the reference's, so that they are not timed."""
    if reference := reference_of(entries):
        want: list[float] = entries[reference]["results"]
        for entry in entries.values():
            got = entry.get("results", want)
            if len(got) != len(want) or not np.allclose(got, want, TOLERANCE, 0):
                entry["error"] = f"its results differ from {reference}'s: {got} against {want}"


def _take_turns(case: Case, processes: dict[str, Process], entries: Entries, plan: Plan) -> None:
    names, training = list(entries), isinstance(case, Workload)
    for number in range(plan.rounds + 1):
        for name in names[::-1] if number % 2 else names:  # so that a drift favours nobody
            entry, process = entries[name], processes[name]
            if "error" in entry:
                continue
            try:
                if number < plan.rounds:
                    seconds = process.ask("measure", plan.seconds / (1 if training else 10))
                    entry.setdefault("rounds", []).append(seconds)
                elif training:
                    entry["peak_memory"] = process.ask("peak_memory")
            except Failed as failure:
                entry["error"] = str(failure)
