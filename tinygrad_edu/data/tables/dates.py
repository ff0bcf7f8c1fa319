"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24, 31.01.2024, 31 Jan 2024."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

_TIME = r"(?:(?:T|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d:?\d\d)?)?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR_LAST = re.compile(
    # With dots and a short year, only 01.02.24 is a date: 1.2.24 is a version.
    rf"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({_TIME})",
    re.IGNORECASE,
)
_SELF_EVIDENT = re.compile(
    rf"(?:[12]\d{{3}}([-/.])\d\d?\1\d\d?"
    rf"|(?:[a-z]{{3,9}},? )?(?:{_DAY}[- ]{_MONTH}[-, ]+(?:\d\d)?\d\d|{_MONTH} {_DAY},? \d{{4}}))"
    rf"{_TIME}|{_MONTH}[- ]\d{{4}}|[12]\d{{3}}-(?:0\d|1[012])",
    re.IGNORECASE,
)


def looks_like_date(text: str) -> bool:
    return bool(_SELF_EVIDENT.fullmatch(text) or _YEAR_LAST.fullmatch(text))


def day_orders(texts: Sequence[str]) -> tuple[set[bool], str | None]:
    """Which values of `dayfirst` the dates prove, and a date that reads both ways, if any."""
    proven, ambiguous, dotted = set(), None, False
    for parts in filter(None, map(_YEAR_LAST.fullmatch, texts)):
        first, second = int(parts[1]), int(parts[3])
        dotted |= parts[2] == "."
        if (first > 12) != (second > 12):
            proven.add(first > 12)
        elif first != second:
            ambiguous = ambiguous or parts[0]
    # Wherever dates have dots, the day comes first.
    return proven or ({True} if dotted else set()), ambiguous


def parse_dates(texts: Sequence[str], dayfirst: bool) -> np.ndarray:
    """The dates, NaT for an impossible one. Times with a zone are converted to UTC."""

    def year_first(text: str) -> str:
        parts = _YEAR_LAST.fullmatch(text)
        if parts is None:
            return text
        day, month = parts.group(1, 3) if dayfirst else parts.group(3, 1)
        if int(month) > 12:
            return ""
        century = "" if len(parts[4]) == 4 else "20" if int(parts[4]) < 69 else "19"
        return f"{century}{parts[4]}-{month:0>2}-{day:0>2}{parts[5]}"

    def convert(strings: np.ndarray, form: str) -> np.ndarray:
        moments = pd.to_datetime(strings, format=form, utc=True, errors="coerce")
        return moments.tz_localize(None).to_numpy("datetime64[us]", copy=True)

    ordered = np.array([year_first(text) for text in texts], dtype=object)
    dates = convert(ordered, "ISO8601")
    # The general parser is slow, and would take 2024-13-01 for the 13th of January.
    worded = np.isnat(dates)
    worded[worded] = [bool(re.search(r"(?i)[a-z]{2}|:", text)) for text in ordered[worded]]
    dates[worded] = convert(ordered[worded], "mixed")
    return dates
