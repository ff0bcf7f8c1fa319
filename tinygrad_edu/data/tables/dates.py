"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24, 31.01.2024, 31 Jan 2024."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)\.?"
)
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th)?"
_YEAR, _ANY_YEAR = r"(?P<year>[12]\d{3})", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"((T|,?\s+)(?P<hour>\d\d?)(?P<rest>:\d\d(:\d\d(\.\d+)?)?)\s?(?P<half>[ap]m)?"
    r" ?(Z|UTC|GMT|(?P<zone>[-+]\d\d(:?\d\d)?))?)?"
)
# In this form, the day and the month may come in either order. With dots and a short year, only
# 01.02.24 is a date: 1.2.24 is a version.
_YEAR_LAST = re.compile(
    r"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)"
    rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark){_ANY_YEAR}{_TIME}",
    re.IGNORECASE,
)
_ONE_ORDER = [
    rf"{_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){_DAY}{_TIME}",
    rf"{_YEAR}年(?P<month>\d\d?)月{_DAY}日{_TIME}",
    rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_MONTH}[-/, ]*{_ANY_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH} {_DAY},? {_YEAR}{_TIME}",
    rf"{_MONTH}[- ]{_YEAR}",
    rf"{_YEAR}-(?P<month>0[1-9]|1[012])",
    rf"(?P<month>0[1-9]|1[012])/{_YEAR}",
]
_FORMS = [_YEAR_LAST, *(re.compile(form, re.IGNORECASE) for form in _ONE_ORDER)]
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d:\d\d)?")  # needs no rewriting


def _match(text: str) -> re.Match | None:
    return next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)


def looks_like_date(text: str) -> bool:
    return bool(_ISO.fullmatch(text) or _match(text))


def has_short_year(text: str) -> bool:
    parts = _match(text)
    return parts is not None and len(parts["year"]) == 2


def day_orders(texts: Sequence[str]) -> tuple[set[bool], str | None]:
    """Which values of `dayfirst` the dates prove, and a date that reads both ways, if any."""
    proven, ambiguous, marks = set(), None, set()
    for parts in filter(None, map(_YEAR_LAST.fullmatch, texts)):
        first, second = int(parts["first"]), int(parts["second"])
        marks.add(parts["mark"])
        if (first > 12) != (second > 12):
            proven.add(first > 12)
        elif first != second:
            ambiguous = ambiguous or parts[0]
    if not proven and marks == {"."}:  # wherever dates have dots, the day comes first
        proven.add(True)
    return proven, ambiguous


def parse_dates(texts: Sequence[str], dayfirst: bool) -> np.ndarray:
    """The dates, NaT for an impossible one. Times with a zone are converted to UTC."""
    iso = [_to_iso(text, dayfirst) for text in texts]
    moments = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    return moments.tz_localize(None).to_numpy("datetime64[us]")


def _to_iso(text: str, dayfirst: bool) -> str:
    if _ISO.fullmatch(text) or (match := _match(text)) is None:
        return text
    parts = match.groupdict("")
    year, month, day = parts["year"], parts.get("month", ""), parts.get("day", "1")
    if "first" in parts:
        first, second = parts["first"], parts["second"]
        day, month = (first, second) if dayfirst else (second, first)
    if month.isalpha():
        month = str(_MONTHS.index(month[:3].lower()) + 1)
    if len(year) == 2:
        year = ("20" if int(year) < 50 else "19") + year
    date = f"{year}-{month:0>2}-{day:0>2}"
    if not parts.get("hour"):
        return date
    hour = int(parts["hour"])
    if parts["half"] and hour <= 12:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    return f"{date}T{hour:02}{parts['rest']}{parts['zone']}"
