"""Split a text file into cells: by a separator, or where its columns line up."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import charset_normalizer
import numpy as np

from .cells import is_value, is_word
from .grid import Grid, Row, collect
from .text import TableError

# The library judges a sample by how much it looks like prose, and by that test a UTF-8 column of
# prices in £ is Korean. With a sample of one byte, it judges by which encodings are valid.
_GUESS: dict[str, Any] = {
    "cp_isolation": ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "cp950"],
    "steps": 1,
    "chunk_size": 1,
}
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_NO_SEPARATOR = "\x1f"
_SAMPLE_LINES = 200


def decode(content: bytes, encoding: str | None, notes: list[str]) -> str:
    if encoding is not None:
        try:
            return content.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise TableError(f"cannot read the file with --encoding {encoding}: {error}") from None
    match = charset_normalizer.from_bytes(content, **_GUESS).best()
    if match is None:
        raise TableError(
            "the file is binary, not a CSV, TSV or xlsx table; if it is text, give its --encoding"
        )
    if match.encoding.startswith("cp"):
        notes.append(f"guessed the encoding {match.encoding}; if names look wrong, give --encoding")
    return str(match)


def split_text(text: str, separator: str | None, notes: list[str]) -> Grid:
    text = text.removeprefix("\ufeff").replace("\0", "")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if declared := re.fullmatch(r'"?sep=(.)"?\W*', lines[0]):  # Excel's way to name the separator
        separator, lines[0] = separator or declared[1], ""
    if separator is not None:
        separator = {"\\t": "\t", "tab": "\t", "space": " "}.get(separator, separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise TableError(f"--separator is one character, 'tab' or 'space', not {separator!r}")
    else:
        separator = _guess_separator(lines)
        if separator not in (",", _NO_SEPARATOR):
            notes.append(f"columns are separated by {_SEPARATORS[separator]}")
    if separator in (" ", _NO_SEPARATOR) and (spans := _aligned_spans(lines)):
        return collect(_cut(lines, spans), " ")
    return collect(_split(lines, separator), separator)


def _split(lines: list[str], separator: str, check: bool = True) -> Iterator[Row]:
    def reader(source: list[str], strict: bool) -> Iterator[list[str]]:
        spaced = (line.replace("\t", " ").strip() for line in source)
        ended = (line + "\n" for line in (spaced if separator == " " else source))
        return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)

    rows, start = reader(lines, strict=False), 0
    try:
        for row in rows:
            end = rows.line_num  # type: ignore[attr-defined]
            if check and end - start > 1:  # a stray quote would swallow the rows after it
                list(reader(lines[start:end], strict=True))
            yield start + 1, row
            start = end
    except csv.Error:
        if check:
            raise TableError(
                f"line {start + 1} opens a quote that is never closed, "
                f"or has a cell of over {csv.field_size_limit():,} characters"
            ) from None


def _sample(lines: list[str]) -> list[str]:
    wanted = (line for line in lines if line.strip() and not line.startswith("# "))
    return list(itertools.islice(wanted, _SAMPLE_LINES))


def _guess_separator(lines: list[str]) -> str:
    """The one that gives most lines the same width, and among equals, uncovers most numbers."""
    sample = _sample(lines)
    if len(sample) > 2 and is_word(sample[0]) and not re.search(r"[\t;|, ]", sample[0]):
        one_column = not any(is_word(line.strip('" ')) for line in sample[1:])
        if one_column:  # any commas in it are decimal ones
            return _NO_SEPARATOR

    def score(separator: str) -> tuple[float, int]:
        rows = [row for _, row in _split(sample, separator, check=False)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if 2 * widths.total() <= len(rows):
            return 0, 0
        even = max(widths.values()) / len(rows)
        uncovered = sum(len(cell) for row in rows[:30] for cell in row[:30] if is_value(cell))
        # Words are separated by spaces too, so spaces alone do not make a table.
        return (0, 0) if separator == " " and not uncovered and even < 1 else (even, uncovered)

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if not scores[best][0]:
        return _NO_SEPARATOR
    # The comma in every "Smith, John" cuts evenly too, but the header lacks it and numbers abound.
    in_names = best not in sample[0] and not scores[best][1] and len(sample[0].split()) > 4
    characters = sum(len(word) for line in sample[:30] for word in line.split())
    return " " if in_names and scores[" "][1] > characters / 8 else best


def _aligned_spans(lines: list[str]) -> list[slice] | None:
    """Where the columns are, if they line up and empty cells or inner spaces defeat splitting."""
    table = [line.expandtabs() for line in lines if re.search(r"\S(\s\s|\t)\s*\S", line)]
    table = [line for line in table if re.search(r"\w", line)]  # not the rule under a header
    if len(table) < 2 or 2 * len(_sample(table)) < len(_sample(lines)):
        return None
    if len({len(row) for _, row in _split(table, " ", check=False)}) == 1:
        return None
    used = np.zeros(max(map(len, table)) + 1, dtype=bool)
    for shape in {re.sub(r"\S", "x", line) for line in table[1:]}:
        used[: len(shape)] |= np.array(list(shape)) == "x"
    in_body = used.copy()
    used[: len(table[0])] |= np.array(list(table[0])) != " "
    starts = [0]
    for run in list(re.finditer(b"\x01+", used.tobytes()))[1:]:
        # One space is no gap if it is inside a name, or inside text that the header spans.
        start, end = run.span()
        both_hold_data = in_body[starts[-1] : start].any() and in_body[start:end].any()
        if not used[start - 2] or (both_hold_data and table[0][start:end].strip()):
            starts.append(start)
    if len(starts) < max(len(re.split(r"\s\s+", line.strip())) for line in _sample(table)):
        return None
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], None])]


def _cut(lines: list[str], spans: list[slice]) -> Iterator[Row]:
    for number, line in enumerate(map(str.expandtabs, lines), 1):
        across = any(re.fullmatch(r"\S\S", line[s.start - 1 : s.start + 1]) for s in spans[1:])
        yield number, [line] if across else [line[span].strip().strip('"') for span in spans]
