"""Open a file, tell a workbook from text, and refuse what is neither."""

import os
import re
from typing import Any

import charset_normalizer

from .delimited import split_text
from .grid import MAX_BYTES, Grid, check_size
from .messages import TableError
from .workbook import read_sheet

# The library judges a sample by how much it looks like prose, and by that test a UTF-8 column of
# prices in £ is Korean. With a sample of one byte, it judges by which encodings are valid.
_GUESS: dict[str, Any] = {
    "cp_isolation": ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "cp950"],
    "steps": 1,
    "chunk_size": 1,
    "preemptive_behaviour": False,
}
_OTHER_FORMATS = {
    "an old or encrypted Excel file": rb"\xd0\xcf\x11\xe0",
    "a compressed file": rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ",
    "JSON": rb'\s*(\[\s*)?\{\s*"',
    "HTML or XML": rb"(?i)\s*<(!doctype|html|\?xml|table)",
}
_BINARY = "the file is binary, not a CSV, TSV or xlsx table; if it is text, give its --encoding"
_CONTROL_CODES = re.compile(r"[\x01-\x08\x0e-\x19]")


def read_grid(
    path: str | os.PathLike,
    separator: str | None,
    sheet: str | None,
    encoding: str | None,
    notes: list[str],
) -> Grid:
    content = _read_bytes(path)
    for name, start in _OTHER_FORMATS.items():
        if re.match(start, content[:1000]):
            raise TableError(f"the file is {name}: save it as xlsx or plain CSV")
    if content.startswith(b"PK\x03\x04"):
        if separator or encoding:
            raise TableError("this is a workbook: --separator and --encoding are for text files")
        return read_sheet(content, sheet, notes)
    if sheet is not None:
        raise TableError("this is a text file: --sheet is for workbooks")
    text = _decode(content, encoding, notes)
    del content  # a large file's bytes would add to the peak of memory
    if len(_CONTROL_CODES.findall(text[:2000])) > len(text[:2000]) / 50 and separator is None:
        raise TableError(_BINARY)
    return split_text(text, separator, notes)


def _read_bytes(path: str | os.PathLike) -> bytes:
    with open(os.path.expanduser(path), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_size(size)
        content = file.read((size or MAX_BYTES) + 1)  # a pipe has no size
    check_size(len(content))
    return content


def _decode(content: bytes, encoding: str | None, notes: list[str]) -> str:
    if encoding is not None:
        try:
            return content.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise TableError(f"cannot read the file with --encoding {encoding}: {error}") from None
    match = charset_normalizer.from_bytes(content, **_GUESS).best()
    if match is None:
        raise TableError(_BINARY)
    if match.encoding.startswith("cp"):
        notes.append(
            f"guessed the encoding {match.encoding}; if words look wrong, give --encoding, such as "
            "cp1252 (Western), cp1251 (Cyrillic) or gbk"
        )
    return str(match)
