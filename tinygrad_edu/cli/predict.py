"""`tinygrad-edu predict MODEL FILE`"""

import argparse
import sys
from pathlib import Path

from ..atomic import atomic_write
from .table_options import TABLE_SUFFIXES, add_reading_options, given, refuse_to_overwrite
lazy from .. import tabular
lazy from ..data.tables.messages import counted
lazy from ..tabular.spreadsheet import write_csv


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="the file that `train` wrote")
    add("file", type=Path, metavar="FILE", help="a table with the model's columns, in any order")
    add("-o", "--output", "--out", type=Path, metavar="CSV", help="default: standard output")
    add("--no-inputs", action="store_true", help="leave the table's own columns out of the result")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.output:
        refuse_to_overwrite(args.output, args.file, args.model)
        if args.output.suffix.lower() in TABLE_SUFFIXES - {".csv"}:
            raise ValueError(
                f"predictions are written as CSV: name the file {args.output.stem}.csv"
            )
    model = tabular.load(args.model)
    predictions = model.predict(args.file, with_inputs=not args.no_inputs, **given(args))
    if args.output is None:
        sys.stdout.flush()
        write_csv(predictions, sys.stdout.buffer)
        return
    with atomic_write(args.output) as draft, draft.open("wb") as file:
        write_csv(predictions, file)
    print(f"Wrote {counted(len(predictions), 'prediction')} to {args.output}", file=sys.stderr)
