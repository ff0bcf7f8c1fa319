"""Write a CSV in which text stays text: a spreadsheet runs a cell such as =A1 as a formula."""

import re
from typing import Any, BinaryIO

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].|[\t\r]", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"[-+][\d.,]+([eE][-+]?\d+)?")


def _defused(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def write_csv(frame: pd.DataFrame, file: BinaryIO) -> None:
    columns = [
        column.map(_defused) if column.dtype.kind == "O" else column for _, column in frame.items()
    ]
    header = [_defused(name) for name in frame]
    pd.concat(columns, axis=1).to_csv(
        file, header=header, index=False, lineterminator="\n", encoding="utf-8"
    )
