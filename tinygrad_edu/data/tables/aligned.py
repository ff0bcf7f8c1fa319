"""Cut lines into cells where their columns line up, as in a printed table."""

import re
from collections.abc import Iterator

import numpy as np

from .grid import Row


def gapped_lines(lines: list[str]) -> list[str]:
    """Those with a wide gap between two cells. The rule under a header is not one of them."""
    gapped = (line for line in lines if re.search(r"\S(\s\s|\t)\s*\S", line))
    return [line.expandtabs() for line in gapped if re.search(r"\w", line)]


def spans(table: list[str]) -> list[slice]:
    """A column starts after each strip that is blank from the top line to the bottom one."""
    header, width = table[0], max(map(len, table))
    in_body = _inked(table[1:], width)
    inked = in_body | _inked([header], width)
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False)).tolist()
    starts = [0]
    for start, end in zip(edges[2::2], edges[3::2]):
        wide_gap = not inked[start - 2]
        # One space is no gap if it is inside a name, or inside text that the header spans.
        data_on_both_sides = in_body[starts[-1] : start].any() and in_body[start:end].any()
        if wide_gap or (data_on_both_sides and header[start:end].strip()):
            starts.append(start)
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], None])]


def _inked(lines: list[str], width: int) -> np.ndarray:
    """At which positions any of the lines has a character."""
    inked = np.zeros(width, dtype=bool)
    for pattern in {re.sub(r"\S", "x", line) for line in lines}:
        inked[: len(pattern)] |= np.array(list(pattern)) == "x"
    return inked


def cut(lines: list[str], spans: list[slice]) -> Iterator[Row]:
    """A line with a word across two columns is a title or a remark, and stays whole."""
    for number, line in enumerate(map(str.expandtabs, lines), 1):
        borders = (line[span.start - 1 : span.start + 1] for span in spans[1:])
        if any(re.fullmatch(r"\S\S", border) for border in borders):
            yield number, [line]
        else:
            yield number, [line[span].strip().strip('"') for span in spans]
