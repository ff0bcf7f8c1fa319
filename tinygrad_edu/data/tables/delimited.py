"""Split text into cells, by a separator that is given or inferred."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import aligned
from .cells import is_value, is_word
from .grid import Grid, Row, collect
from .messages import TableError, on_lines

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SPELLED_OUT = {"\\t": "\t", "tab": "\t", "space": " "}
_ONE_COLUMN = "\x1f"  # a separator that no line holds
# Padding, the marks at either end of files that were joined, and what copying from a page leaves.
_INVISIBLE = "\0\x1a\ufeff\u200b\u200e\u200f"
_SAMPLE_LINES = 200


def split_text(text: str, separator: str | None, notes: list[str]) -> Grid:
    for character in _INVISIBLE:
        text = text.replace(character, "")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if declared := re.fullmatch(r'"?sep=(.)"?\W*', lines[0]):  # Excel's way to name the separator
        separator, lines[0] = separator or declared[1], ""
    if separator is None:
        separator = _guess_separator(_sample(lines))
        if separator not in (",", _ONE_COLUMN):
            notes.append(f"columns are separated by {_SEPARATORS[separator]}")
    separator = _SPELLED_OUT.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise TableError(f"--separator is one character, 'tab' or 'space', not {separator!r}")
    if separator in (" ", _ONE_COLUMN) and (spans := _aligned_spans(lines)):
        return collect(aligned.cut(lines, spans), " ")
    return collect(_rows(lines, separator, notes), separator)


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = [line.replace("\t", " ").replace("\xa0", " ").strip() for line in lines]
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(lines: list[str], separator: str, notes: list[str]) -> Iterator[Row]:
    """The rows, with a check on those of several lines: a stray quote swallows what follows it."""
    reader, start, suspects = _reader(lines, separator), 0, []
    try:
        for row in reader:
            if reader.line_num > start + 1:
                spanned = lines[start : reader.line_num]
                next(_reader(spanned, separator, strict=True))
                if all(line.count(separator) == len(row) - 1 > 0 for line in spanned):
                    suspects.append(start + 1)
            yield start + 1, row
            start = reader.line_num
    except csv.Error:
        raise TableError(
            f"line {start + 1} opens a quote that is never closed, "
            f"or has a cell of over {csv.field_size_limit():,} characters"
        ) from None
    if suspects:
        notes.append(
            f"a quote on {on_lines(np.array(suspects))} joins lines that look like rows of their "
            "own into one: if they are, take the quote out"
        )


def _trial_rows(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(_reader(lines, separator))
    except csv.Error:  # if this is the right separator, `_rows` will name the line
        return [line.split(separator) for line in lines]


def _sample(lines: list[str]) -> list[str]:
    """The first lines, but for empty ones, comments and rules."""
    wanted = (line for line in lines if line.strip("-+= \t") and not line.startswith("# "))
    return list(itertools.islice(wanted, _SAMPLE_LINES))


def _guess_separator(sample: list[str]) -> str:
    """The one that gives most lines the same width, and among equals, uncovers most numbers."""
    if _is_one_column_of_values(sample):
        return _ONE_COLUMN
    scores = {separator: _score(sample, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    evenness, uncovered = scores[best]
    if not evenness:
        return _ONE_COLUMN
    # The comma in every "Smith, John" cuts evenly too, but the header lacks it and numbers abound.
    only_in_cells = best not in sample[0] and not uncovered and len(sample[0].split()) > 4
    characters = sum(len(word) for line in sample[:30] for word in line.split())
    _, uncovered_by_spaces = scores[" "]
    return " " if only_in_cells and uncovered_by_spaces > characters / 8 else best


def _is_one_column_of_values(sample: list[str]) -> bool:
    """One name, and numbers below it: any commas in those are decimal ones."""
    if len(sample) < 3 or not is_word(sample[0]) or re.search(r"[\t;|, ]", sample[0]):
        return False
    return not any(is_word(line.strip('" ')) for line in sample[1:])


def _score(sample: list[str], separator: str) -> tuple[float, int]:
    """The share of rows with the usual width, and the characters in cells that are values."""
    rows = _trial_rows(sample, separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if 2 * widths.total() <= len(rows):
        return 0, 0
    evenness = max(widths.values()) / len(rows)
    uncovered = sum(len(cell) for row in rows[:30] for cell in row[:30] if is_value(cell))
    if separator == " " and not uncovered and evenness < 1:
        return 0, 0  # words are separated by spaces too, so spaces alone do not make a table
    return evenness, uncovered


def _aligned_spans(lines: list[str]) -> list[slice] | None:
    """Where the columns are, if they line up and empty cells or inner spaces defeat splitting."""
    table = aligned.gapped_lines(lines)
    if len(table) < 2 or 2 * len(_sample(table)) < len(_sample(lines)):
        return None
    if len(set(map(len, _trial_rows(table, " ")))) == 1:
        return None
    spans = aligned.spans(table)
    most_cells = max(len(re.split(r"\s\s+", line.strip())) for line in table[:_SAMPLE_LINES])
    return spans if len(spans) >= most_cells else None
