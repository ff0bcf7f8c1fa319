"""`tinygrad-edu train FILE --target COLUMN`"""

import argparse
import contextlib
import re
from pathlib import Path

from ..atomic import atomic_write
from ..extras import require
from .table_options import REPEATED, TABLE_SUFFIXES, add_reading_options, given, refuse_to_overwrite
lazy from .. import tabular
lazy from ..tabular.model import FORMAT

_TRAINING = ("task", "model", "degree", "hidden", "l2", "drop", "keep", "test", "seed", "budget")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a CSV, TSV, aligned or xlsx table")
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add(
        "-o",
        "--output",
        "--out",
        type=Path,
        metavar="MODEL",
        help="default: FILE-COLUMN.safetensors",
    )
    report = parser.add_mutually_exclusive_group().add_argument
    report("--report", type=Path, metavar="PAGE", help="default: the model's name, with .html")
    report("--no-report", action="store_true", help="write the model alone")
    add("--task", choices=["classification", "regression"], help="default: inferred")
    add("--drop", **REPEATED, metavar="COLUMN", help="columns to leave out")
    add("--keep", **REPEATED, metavar="COLUMN", help="use these though they look like identifiers")
    add = parser.add_argument_group("the search").add_argument
    add("--model", choices=["linear", "polynomial", "mlp"], help="default: the best of the three")
    add("--degree", type=int, help="of the polynomial")
    add("--hidden", type=int, nargs="+", metavar="WIDTH", help="the MLP's hidden layers")
    add("--l2", type=float, metavar="LAMBDA", help="the penalty on the weights")
    add("--test", type=float, metavar="SHARE", help="the share of rows held out (default: 0.2)")
    add("--seed", type=int, help="for the split and the first weights (default: 0)")
    add("--budget", type=float, metavar="SECONDS", help="start no candidate later (default: 30)")
    add_reading_options(parser)


def _refuse_if_foreign(path: Path, signature: str, option: str) -> None:
    """A name that the user did not choose may replace only what an earlier run wrote."""
    if path.is_file():
        with path.open("rb") as file:
            if signature.encode() not in file.read(4096):
                raise ValueError(f"{path} exists, and `train` did not write it: give {option}")


def _paths(args: argparse.Namespace) -> tuple[Path, Path | None]:
    """Where the model and the report go, once it is clear that they would destroy nothing."""
    column = re.sub(r"\W+", "_", args.target)[:40]
    output = args.output or Path(f"{args.file.stem}-{column}.safetensors")
    report = None if args.no_report else args.report or output.with_suffix(".html")
    refuse_to_overwrite(output, args.file)
    if not args.output:
        _refuse_if_foreign(output, FORMAT, "--output")
    if report:
        refuse_to_overwrite(report, args.file, output)
        if not args.report:
            _refuse_if_foreign(report, 'content="tinygrad-edu train"', "--report")
    for path in filter(None, (output, report)):
        if path.suffix.lower() in TABLE_SUFFIXES:
            raise ValueError(f"{path} is a table's name, and `train` writes a model and a page")
    return output, report


def run(args: argparse.Namespace) -> None:
    output, report = _paths(args)
    if report:
        require("matplotlib", "plot")
    # Both drafts open first: a bad path fails before the training, and a failure leaves neither.
    with contextlib.ExitStack() as drafts:
        model_draft = drafts.enter_context(atomic_write(output))
        report_draft = report and drafts.enter_context(atomic_write(report))
        result = tabular.train(args.file, args.target, **given(args, *_TRAINING))
        result.model.save(model_draft)
        if report_draft:
            result.save_report(report_draft)
    print(result, end="\n\n")
    if report:
        print(result.advice, result.advice_terms(), sep="\n", end="\n\n")
    print(f"Wrote {output}" + (f" and {report}" if report else ""))
