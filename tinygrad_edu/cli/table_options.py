"""What `train` and `predict` share: the options for reading a table, and care for its file."""

import argparse
import os
from pathlib import Path
from typing import Any

TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".parquet"}
REPEATED: dict[str, Any] = {"action": "extend", "nargs": "+"}
_READING: dict[str, dict[str, Any]] = {
    "separator": {"metavar": "CHAR", "help": "one character, 'tab' or 'space'"},
    "decimal": {"metavar": "MARK", "help": "'.' or ',', for numbers such as 1,234"},
    "dayfirst": {"action": argparse.BooleanOptionalAction, "help": "is 01/02/2024 in February?"},
    "header": {"type": int, "metavar": "LINE", "help": "the line of the names, or 0 for none"},
    "footer": {"type": int, "metavar": "ROWS", "help": "how many rows to leave off the end"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "encoding": {"metavar": "NAME", "help": "such as utf-8, cp1251 or shift_jis"},
    "missing": {**REPEATED, "metavar": "CELL", "help": "further cells that mean 'no value'"},
    "text": {**REPEATED, "metavar": "COLUMN", "help": "columns to keep as written: categories"},
}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table (each is inferred if not given)")
    for name, settings in _READING.items():
        group.add_argument(f"--{name}", **settings)


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The reading options and the `names` that the user gave."""
    return {name: value for name in (*_READING, *names) if (value := vars(args)[name]) is not None}


def refuse_to_overwrite(output: Path, *others: Path) -> None:
    for other in others:
        both_exist = output.exists() and other.exists()
        if os.path.samefile(output, other) if both_exist else output.resolve() == other.resolve():
            raise ValueError(f"writing {output} would overwrite {other}: choose another name")
