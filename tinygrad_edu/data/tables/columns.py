"""Give each column its type: numbers, dates, true and false, or text.

1,234 and 01/02/2024 each read two ways, and another column may show which is meant. So every column
is first drafted, and only then finished, with what the whole file proves.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .cells import MISSING, NO_VALUE, is_value
from .dates import day_orders, looks_like_date, parse_dates
from .numbers import Number, parse_number, plain_numbers
from .text import STRINGS, TableError, counted, listed, merged_notes, quoted, value_key

_SAMPLE_CELLS = 300
_MARKER_WORDS = 3  # more kinds of word than this among numbers are data, not marks for "no value"


@dataclass
class Conventions:
    """How the file writes numbers and dates: as the user says, or as its columns prove."""

    decimal: str | None
    dayfirst: bool | None
    separator: str
    proven_marks: set[str] = field(default_factory=set)
    proven_orders: set[bool] = field(default_factory=set)


class Column:
    def __init__(
        self, name: str, cells: np.ndarray, place: Callable[[int], str], missing: Collection[str]
    ) -> None:
        self.name, self.cells, self.place = name, cells, place
        self.missing = missing
        self.present = ~np.isin(cells, np.array(["", *missing], dtype=STRINGS))
        self.notes: list[str] = []
        self.plain: np.ndarray | None = None  # the numbers, where NumPy could read them all
        self.numbers: dict[str, Number] = {}  # or else, what each distinct cell says
        self.dates: list[str] = []
        self.ambiguous_date: str | None = None
        self.marks: set[str] = set()
        self.orders: set[bool] = set()

    def draft(self) -> None:
        """Find the numbers or dates, and the conventions that they prove."""
        # Markers have no digits, so most cells of a large column need no look-up.
        starts = self.cells.astype("U2").view("U1").reshape(-1, 2)
        odd = self.present & ~np.strings.isdigit(starts).any(axis=1)
        given = self.present.copy()
        given[odd] = [cell.lower() not in NO_VALUE for cell in self.cells[odd].tolist()]
        cells = self.cells if given.all() else self.cells[given]
        sample = cells[:: max(len(cells) // _SAMPLE_CELLS, 1)].tolist()
        if not sample or 2 * sum(map(is_value, sample)) < len(sample) or _are_codes(sample):
            return
        if plain := plain_numbers(cells):
            if np.abs(plain[0]).max() < 2**53 or not np.strings.isdigit(cells).all():
                self.plain, self.marks, self.present = plain[0], set(plain[1]), given
            return
        distinct = list(dict.fromkeys(cells.tolist()))
        dated = 2 * sum(map(looks_like_date, sample)) >= len(sample)
        dates = [text for text in distinct if looks_like_date(text)] if dated else []
        numbers = {} if dated else self._numbers_of_one_unit(distinct)
        understood = set(dates or numbers)
        strays = [text for text in distinct if text not in understood]
        if not understood or (strays and not self._are_markers(strays, len(understood))):
            return
        self.present, self.numbers, self.dates = given, numbers, dates
        self.marks = {next(iter(n.readings)) for n in numbers.values() if len(n.readings) == 1}
        self.orders, self.ambiguous_date = day_orders(dates)

    def _numbers_of_one_unit(self, distinct: list[str]) -> dict[str, Number]:
        numbers = {text: number for text in distinct if (number := parse_number(text))}
        units = {number.unit for number in numbers.values()}
        if len(units) > 1:  # 10k beside 500 is not 10 beside 500
            numbers = {text: number for text, number in numbers.items() if not number.unit}
        currencies = {number.currency for number in numbers.values()} - {""}
        return numbers if len(currencies) < 2 else {}

    def _are_markers(self, strays: list[str], kinds_of_value: int) -> bool:
        """Do these words only say that a value is missing, as "NR" does among measurements?"""
        if kinds_of_value <= min(10, 0.6 * len(self.cells)):
            return False  # categories, such as 1, 2 and "more"
        rows = np.isin(self.cells, np.array(strays[:50], dtype=STRINGS))
        where = (
            f"{listed(strays, 3)} ({counted(rows.sum(), 'cell')}, first on {self._line(strays[0])})"
        )
        if len(strays) <= _MARKER_WORDS and not re.search(r"\d", "".join(strays)):
            self.notes.append(f"read {listed(strays)} as missing")
            return True
        if len(strays) <= max(1, kinds_of_value // 10):
            self.notes.append(f"kept as text because of {where}; --missing reads a cell as missing")
        return False

    def _line(self, text: str) -> str:
        return self.place(int((self.cells == text).argmax()))

    def _ambiguity(self, text: str, fix: str) -> TableError:
        return TableError(
            f"{quoted(text)} on {self._line(text)}, column {quoted(self.name)}, "
            f"reads two ways: {fix}"
        )

    def finish(self, conventions: Conventions, verbatim: bool) -> Any:
        """The column's values."""
        if self.dates:
            dates = self._finish_dates(conventions)
            if dates is not None:
                return dates
        if self.plain is None and not self.numbers:
            return (
                np.where(self.present, self.cells.astype(object), np.nan)
                if verbatim
                else self._finish_text()
            )
        values = np.full(len(self.cells), np.nan)
        values[self.present] = self._finish_numbers(conventions) if self.numbers else self.plain
        values[np.isin(values, marker_values(self.missing))] = np.nan
        if self.marks == {","}:
            self.notes.append("read commas as decimal marks")
        whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
        return values.astype(np.int64) if whole and not self.marks else values

    def _finish_numbers(self, conventions: Conventions) -> list[float]:
        marks = {conventions.decimal} if conventions.decimal else self.marks
        marks = marks or conventions.proven_marks
        ambiguous = [text for text, number in self.numbers.items() if number.ambiguous]
        if ambiguous and not marks:
            # A file that commas separate has decimal points; one with semicolons often has not.
            points = conventions.separator != ";" and "," not in "".join(ambiguous)
            marks = {"."} if points or conventions.separator == "," else set()
        if ambiguous and len(marks) != 1:
            raise self._ambiguity(ambiguous[0], "give --decimal . or --decimal ,")
        mark = min(marks, default=".")
        values = {
            text: number.readings.get(mark, min(number.readings.values()))
            for text, number in self.numbers.items()
        }
        if ambiguous and ("," in ambiguous[0] or mark == ","):
            self.notes.append(f"read {quoted(ambiguous[0])} as {values[ambiguous[0]]:g}")
        unit = max(number.unit or number.currency for number in self.numbers.values())
        # A spreadsheet stores 15% as 0.15, so its CSV must read the same.
        fraction = unit == "%" and not re.search(r"(?i)%|percent|pct", self.name)
        if unit:
            self.notes.append("read 15% as 0.15" if fraction else f"took off the unit {unit!r}")
        scale = 100 if fraction else 1
        return [values.get(text, np.nan) / scale for text in self.cells[self.present].tolist()]

    def _finish_dates(self, conventions: Conventions) -> np.ndarray | None:
        given = set() if conventions.dayfirst is None else {conventions.dayfirst}
        orders = given or self.orders or conventions.proven_orders
        if len(self.orders) > 1 and not given:
            raise TableError(
                f"column {quoted(self.name)} has dates with the day first and dates with the month "
                "first: write them one way, or keep them with --text"
            )
        if self.ambiguous_date and len(orders) != 1:
            raise self._ambiguity(self.ambiguous_date, "give --dayfirst or --no-dayfirst")
        dayfirst = max(orders, default=False)
        dates = parse_dates(self.dates, dayfirst)
        if np.isnat(dates).any():
            bad = self.dates[np.isnat(dates).argmax()]
            self.notes.append(f"kept as text because {quoted(bad)} on {self._line(bad)} is no date")
            return None
        if self.ambiguous_date:
            self.notes.append(f"read dates with the {'day' if dayfirst else 'month'} first")
        positions = pd.Index(self.dates).get_indexer(self.cells.astype(object))
        return np.append(dates, np.datetime64("NaT", "us"))[positions]  # -1 finds the NaT

    def _finish_text(self) -> Any:
        codes, distinct = pd.factorize(np.where(self.present, self.cells, "").astype(object))
        texts = [unicodedata.normalize("NFC", text).replace("\xa0", " ") for text in distinct]
        others = [text for text in texts if text not in MISSING]
        countries = len(others) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in others)
        markers = MISSING - {"NA"} if countries else MISSING  # Namibia, or North America
        texts = self._unify(texts, np.bincount(codes))
        values = np.array([np.nan if text in markers else text for text in texts], dtype=object)
        words = {text.lower() for text in others}
        if not words:
            return np.full(len(codes), np.nan)
        if words <= {"true", "false"}:
            truths = [None if text in markers else text.lower() == "true" for text in texts]
            return pd.array(truths, "boolean")[codes] if None in truths else np.array(truths)[codes]
        return values[codes]

    def _unify(self, texts: list[str], counts: np.ndarray) -> list[str]:
        """Each category in its commonest spelling, whatever the letter case."""
        if len(texts) > 0.95 * len(self.cells) > 20:
            return texts  # identifiers, in which case may matter
        groups = defaultdict(list)
        for index in np.argsort(-counts, kind="stable").tolist():
            if texts[index] not in MISSING:
                groups[value_key(texts[index])].append(index)
        unified, changes = list(texts), []
        for key, (usual, *others) in groups.items():
            for other in others:
                # A and a, or AA and Aa, are different things unless one is a rare slip.
                distinct = len(set(key)) == 1 and 5 * counts[other] > counts[usual]
                if not distinct and texts[other] != texts[usual]:
                    unified[other] = texts[usual]
                    changes.append(f"{quoted(texts[other])} as {quoted(texts[usual])}")
        if changes:
            more = f" and {len(changes) - 3:,} more like them" if len(changes) > 3 else ""
            self.notes.append(f"read {', '.join(changes[:3])}{more}")
        return unified


def marker_values(missing: Collection[str]) -> list[float]:
    """The marks for "no value" that are numbers, so that -999 covers -999.0."""
    return [min(number.readings.values()) for number in map(parse_number, missing) if number]


def type_columns(
    columns: list[Column], conventions: Conventions, verbatim: Collection[str], notes: list[str]
) -> dict[str, Any]:
    """Each column's values, by name. Those in `verbatim` stay as they are written."""
    for column in columns:
        if column.name not in verbatim:
            column.draft()
            conventions.proven_marks |= column.marks
            conventions.proven_orders |= column.orders
    values = {c.name: c.finish(conventions, c.name in verbatim) for c in columns}
    notes += merged_notes({column.name: column.notes for column in columns})
    return values


def _are_codes(sample: list[str]) -> bool:
    """Postcodes such as 01234 would lose their zeros as numbers."""
    return all(map(str.isdigit, sample)) and any(len(t) > 3 and t[0] == "0" for t in sample)
