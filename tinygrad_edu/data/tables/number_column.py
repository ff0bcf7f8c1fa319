"""A column of numbers: its decimal mark, its unit, and then its values."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from .cells import TRUTHS
from .column import Column, Conventions
from .messages import TableError, quoted
from .numbers import Number, parse_number, plain_numbers


class NumberColumn:
    def __init__(self, column: Column, cells: np.ndarray, given: np.ndarray) -> None:
        """`cells` are those of `column` that `given` marks."""
        self.column, self.given = column, given
        self.plain: np.ndarray | None = None  # the values, where NumPy can read them all at once
        self.understood: dict[str, Number] = {}  # or else, what each distinct cell says
        self.strays: list[str] = []
        if plain := plain_numbers(cells):
            self.plain, mark = plain
            self.marks = set(mark)  # the decimal marks that the cells prove
            return
        distinct = list(dict.fromkeys(cells.tolist()))
        self.understood = _in_one_unit({text: n for text in distinct if (n := self._parse(text))})
        self.strays = [text for text in distinct if text not in self.understood]
        one_way = (number for number in self.understood.values() if len(number.readings) == 1)
        self.marks = {*number.readings for number in one_way}

    def _parse(self, text: str) -> Number | None:
        if self.column.hint.span == (0, 1) and text.lower() in TRUTHS:
            return parse_number(str(TRUTHS[text.lower()]))
        return parse_number(text)

    def mixes_units(self) -> bool:
        """Are these measurements such as 5 kg and 700 g, and not seats such as 12A to 12F?"""
        others = [parse_number(text) for text in self.strays]
        units = {(number.unit, number.currency) for number in others if number}
        return all(others) and len(units) <= 2 and len(others) + len(self.understood) > 10

    def add_evidence(self, conventions: Conventions) -> None:
        conventions.proven_marks |= self.marks

    def values(self, conventions: Conventions) -> np.ndarray:
        values = np.full(len(self.given), np.nan)
        values[self.given] = self._read(conventions) if self.plain is None else self.plain
        values[np.isin(values, marker_values(self.column.missing))] = np.nan
        if self.marks == {","}:
            self.column.notes.append("read commas as decimal marks")
        whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
        return values.astype(np.int64) if whole and not self.marks else values

    def _read(self, conventions: Conventions) -> np.ndarray:
        mark = self._decimal_mark(conventions)
        by_text = {text: number.read_with(mark) for text, number in self.understood.items()}
        cells = self.column.cells[self.given].tolist()
        return np.array([by_text.get(text, np.nan) for text in cells]) / self._take_off_unit()

    def _decimal_mark(self, conventions: Conventions) -> str:
        """The mark for cells that read two ways, by the strongest evidence that there is."""
        ambiguous = [text for text, number in self.understood.items() if number.ambiguous]
        if not ambiguous:
            return "."
        first, number = ambiguous[0], self.understood[ambiguous[0]]
        proven = set(conventions.decimal or "") or self.marks or conventions.proven_marks
        marks = proven or self._marks_in_span(number) or _usual_marks(conventions, ambiguous)
        if len(marks) != 1:
            raise self.column.ambiguity(first, "--decimal . or --decimal ,")
        (mark,) = marks
        unsure = not proven and conventions.separator == "\t"
        if "," in first or mark == "," or unsure:
            self.column.notes.append(f"read {quoted(first)} as {number.readings[mark]:g}")
        return mark

    def _marks_in_span(self, number: Number) -> set[str]:
        """The readings differ a thousandfold, so often just one is near the numbers seen before."""
        if self.column.hint.span is None:
            return set()
        low, high = self.column.hint.span
        least, most = max(low, -high, 0) / 10, max(-low, high) * 10
        near = {mark for mark, value in number.readings.items() if least <= abs(value) <= most}
        return near if len(near) == 1 else set()

    def _take_off_unit(self) -> int:
        """Note the unit, and return what to divide the numbers by."""
        column, hint = self.column, self.column.hint
        column.unit = max(number.unit or number.currency for number in self.understood.values())
        if column.unit and hint.unit and column.unit.casefold() != hint.unit.casefold():
            raise TableError(
                f"column {quoted(column.name)} is in {quoted(column.unit)}, and was in "
                f"{quoted(hint.unit)} in training: convert it"
            )
        if column.unit == "%" and self._percent_is_fraction():
            column.notes.append("read 15% as 0.15")
            return 100
        if column.unit:
            column.notes.append(f"took off the unit {column.unit!r}")
        return 1

    def _percent_is_fraction(self) -> bool:
        """A spreadsheet stores 15% as 0.15, but a column of "percent" holds 15."""
        hint = self.column.hint
        if hint.span is not None and not hint.unit:
            return max(map(abs, hint.span)) <= 1
        return not re.search(r"(?i)%|percent|pct", self.column.name)


def _in_one_unit(numbers: dict[str, Number]) -> dict[str, Number]:
    """Those in the commonest unit, as 10k beside 500 is not 10. A currency may be left unsaid."""
    units = Counter(number.unit for number in numbers.values())
    currencies = Counter(number.currency for number in numbers.values() if number.currency)
    unit = max(units, key=units.__getitem__, default="")
    currency = max(currencies, key=currencies.__getitem__, default="")
    return {t: n for t, n in numbers.items() if n.unit == unit and n.currency in ("", currency)}


def _usual_marks(conventions: Conventions, ambiguous: list[str]) -> set[str]:
    """A file that commas separate has decimal points; one with semicolons often has not."""
    only_points = "," not in "".join(ambiguous)
    separator = conventions.separator
    return {"."} if separator == "," or (only_points and separator != ";") else set()


def marker_values(missing: Collection[str]) -> list[float]:
    """The marks for "no value" that are numbers, so that -999 covers -999.0."""
    return [number.read_with(".") for number in map(parse_number, missing) if number]
