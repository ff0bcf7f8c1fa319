"""`tinygrad-edu bench`. `python -m benchmarks` is the same command, with peers to compare."""

import argparse
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from tqdm import tqdm

import tinygrad_edu as tg

from ..bench import profile, runner
from ..bench.chart import draw_chart
from ..bench.contenders import CASES, OURS, Case, Contender, our_step
from ..bench.report import failures, report
from ..bench.results import new_results, write_results
from ..bench.workloads import Workload
from ..extras import install_hint, require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "cases",
        nargs="*",
        default=["standard"],
        metavar="CASE",
        help="names, patterns like 'infer-*', or suites: standard (default), untuned, operations",
    )
    add("-c", "--contenders", metavar="A,B", help="who runs, such as jit,eager (default: all)")
    add("-q", "--quick", action="store_true", help="fewer rounds, and the main contenders only")
    add("--list", action="store_true", help="list the cases")
    add("--profile", action="store_true", help="show where a workload's time goes")
    add("--json", type=Path, metavar="FILE", help="write every measurement here")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios here, as .png or .svg")


def run(args: argparse.Namespace, peers: Sequence[Contender] = ()) -> int | None:
    if args.list:
        for case in CASES.values():
            print(f"{case.suite:12}{case.name:22}{case.description}")
        return None
    cases, contenders = _cases(args.cases), _contenders(args, [*OURS, *peers])
    if args.profile:
        _profile(cases, contenders)
        return None
    if args.chart:  # fail now, and not after the run
        require("matplotlib", "plot")
    for path in filter(None, (args.json, args.chart)):
        path.parent.mkdir(parents=True, exist_ok=True)
    results = new_results(library for contender in contenders for library in contender.libraries)
    measured = runner.run(cases, contenders, runner.QUICK if args.quick else runner.FULL)
    for case, entries in tqdm(measured, total=len(cases), leave=False, disable=None):
        about = {"suite": case.suite, "description": case.description}
        results["cases"][case.name] = {**about, "entries": entries}
        if args.json:  # after each case, so that an interrupted run keeps what it has
            write_results(results, args.json)
    print(report(results))
    if args.chart:
        draw_chart(results, args.chart)
    return 1 if failures(results) else None


def _cases(patterns: Sequence[str]) -> list[Case]:
    chosen: dict[str, Case] = {}
    for pattern in patterns:
        found = {
            name: case
            for name, case in CASES.items()
            if pattern in (case.suite, name.partition("/")[0]) or fnmatchcase(name, pattern)
        }
        if not found:
            raise ValueError(f"there is no case {pattern!r}: see --list")
        chosen |= found
    return list(chosen.values())


def _contenders(args: argparse.Namespace, known: Sequence[Contender]) -> list[Contender]:
    installed = {contender.name: contender for contender in known if contender.installed()}
    if not args.contenders:
        if "jit" not in installed:
            print(f"jit is left out: {install_hint('fast')}", file=sys.stderr)
        return [contender for contender in installed.values() if contender.quick or not args.quick]
    names = dict.fromkeys(args.contenders.split(","))
    if missing := names.keys() - installed.keys():
        raise ValueError(f"{min(missing)!r} is not among those installed: {', '.join(installed)}")
    return [installed[name] for name in names]


def _profile(cases: Sequence[Case], contenders: Sequence[Contender]) -> None:
    for case in cases:
        if not isinstance(case, Workload):
            raise ValueError(f"--profile is for training workloads, and {case.name} is not one")
        for name in (contender.name for contender in contenders if contender in OURS):
            step, batches = our_step(case)
            print(f"{case.name}, {name}\n")
            print(profile(tg.jit(step) if name == "jit" else step, *batches[0]), end="\n\n")
