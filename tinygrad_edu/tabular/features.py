"""How one column becomes a model's inputs. Each record holds what was learned in training.

Every input is centred, so 0 stands for "an average row". That is what a cell gets when the model
has nothing better: a category that it never saw, or a gap in a column that had none.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..data.tables import Table, TableError
from ..data.tables.cells import MISSING, NO_VALUE
from ..data.tables.dates import looks_like_date
from ..data.tables.numbers import parse_number
from ..data.tables.text import counted, listed, quoted, value_key

MAX_CATEGORIES = 100
FAR = 0.5  # a value is far out if it is beyond the training range by this share of that range
_MICROSECONDS_A_DAY = 86_400 * 10**6
_PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}


def _remark(table: Table, rows: np.ndarray, what: str) -> None:
    if rows.any():
        count = counted(int(rows.sum()), "cell")
        table.notes.append(f"{count} {what} ({table.where(rows)})")


def not_a_value(table: Table, name: str, rows: np.ndarray, kind: str, fix: str = "") -> TableError:
    first = np.arange(len(rows)) == rows.argmax()
    cell = quoted(table.frame[name].iloc[rows.argmax()])
    return TableError(
        f"column {quoted(name)} holds {kind}s, but {cell} on {table.where(first)} is not a {kind}: "
        f"mend the cell, or read it as missing with --missing {cell}{fix}"
    )


@dataclass
class Number:
    """Scaled to mean 0 and deviation 1. A gap becomes the mean, and a flag if training had any."""

    name: str
    mean: float
    deviation: float
    low: float
    high: float
    missing_share: float

    @classmethod
    def fit(cls, table: Table, name: str) -> Self:
        return cls(name, *cls._statistics(cls._read(table, name)))

    @staticmethod
    def _statistics(values: np.ndarray) -> tuple[float, float, float, float, float]:
        known = values[np.isfinite(values)]
        size = np.abs(known).max() or 1.0  # squares of 1e200 would overflow
        mean, deviation = size * (known / size).mean(), size * (known / size).std() or 1.0
        share = 1 - len(known) / len(values)
        return float(mean), float(deviation), float(known.min()), float(known.max()), share

    @staticmethod
    def _read(table: Table, name: str) -> np.ndarray:
        column = table.frame[name]
        if column.dtype.kind in "iufb":
            return column.to_numpy(np.float64, na_value=np.nan)
        # Among a few rows, the reader may take 0800 for a code, or a stray word for a category.
        codes, texts = pd.factorize(column.astype(str).where(column.notna()))
        numbers = [parse_number(text) for text in texts]
        values = [
            n.readings.get(".") if n and not (n.ambiguous or n.unit) else None for n in numbers
        ]
        bad = [v is None and text.lower() not in NO_VALUE for v, text in zip(values, texts)]
        if any(bad):
            raise not_a_value(table, name, np.array([*bad, False])[codes], "number")
        return np.array([*values, None], dtype=np.float64)[codes]

    @property
    def width(self) -> int:
        return 1 + (self.missing_share > 0)

    def describe(self) -> str:
        return f"number, from {self._show(self.low)} to {self._show(self.high)}"

    def _show(self, value: float) -> str:
        return f"{value:g}"

    def encode(self, table: Table) -> np.ndarray:
        return np.column_stack(self._inputs(table, self._read(table, self.name)))

    def _inputs(self, table: Table, values: np.ndarray) -> list[np.ndarray]:
        gaps = ~np.isfinite(values)
        margin = FAR * (self.high - self.low)
        far = ~gaps & ((values < self.low - margin) | (values > self.high + margin))
        span = f"{self._show(self.low)} to {self._show(self.high)}"
        example = self._show(values[far.argmax()]) if far.any() else ""
        warning = f"far outside the training range of {span}, such as {example}: expect errors"
        _remark(table, far, warning)
        _remark(table, gaps, "missing or infinite, replaced by the training mean")
        scaled = np.where(gaps, 0, (values - self.mean) / self.deviation)
        return [scaled, gaps - self.missing_share] if self.missing_share else [scaled]


@dataclass
class Date(Number):
    """Days since 1970, and the place in each of the `cycles` as a point on a circle."""

    cycles: list[str]

    @classmethod
    def fit(cls, table: Table, name: str) -> Self:
        days = cls._read(table, name)
        known = days[np.isfinite(days)]
        # Before a cycle has come round, it cannot be told from a trend.
        cycles = [
            cycle
            for cycle, period in _PERIODS.items()
            if np.ptp(known) > 0.9 * period and np.ptp(known % period) > 1e-6
        ]
        return cls(name, *cls._statistics(days), cycles)

    @staticmethod
    def _read(table: Table, name: str) -> np.ndarray:
        column = table.frame[name]
        given = column.notna().to_numpy()
        if column.dtype.kind == "M":
            moments = column.to_numpy("datetime64[us]").astype(np.int64)
            return np.where(given, moments / _MICROSECONDS_A_DAY, np.nan)
        given = given & ~column.astype(str).str.lower().isin(NO_VALUE).to_numpy()
        if given.any():
            strays = given & ~column.map(lambda cell: looks_like_date(str(cell))).to_numpy(bool)
            fix = "; write dates like 2024-01-31"
            raise not_a_value(table, name, strays if strays.any() else given, "date", fix)
        return np.full(len(column), np.nan)

    @property
    def width(self) -> int:
        return super().width + 2 * len(self.cycles) + 4 * ("week" in self.cycles)

    def describe(self) -> str:
        cycles = f", and the time of {', '.join(self.cycles)}" if self.cycles else ""
        return super().describe().replace("number", "date") + cycles

    def _show(self, value: float) -> str:
        return str(np.datetime64(int(value // 1), "D"))

    def _inputs(self, table: Table, values: np.ndarray) -> list[np.ndarray]:
        inputs = super()._inputs(table, values)
        for cycle in self.cycles:
            angle = 2 * np.pi * values / _PERIODS[cycle]
            # Three waves can give each of seven days its own value, as a weekend needs.
            for wave in (1, 2, 3) if cycle == "week" else (1,):
                inputs += [np.nan_to_num(f(wave * angle)) for f in (np.sin, np.cos)]
        return inputs


def _category_key(text: str) -> str:
    """The same for "Water" and "water", and for 7 and 7.0."""
    key = value_key(text)
    whole, point, fraction = key.replace(",", ".").partition(".")
    return whole if point and fraction in ("0", "00") and whole.lstrip("-").isdigit() else key


def category_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the column's distinct cells, as text; a missing one is ""."""
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    whole = column.dtype.kind == "f"
    return codes, [
        "" if pd.isna(cell) else str(cell).removesuffix(".0" if whole else "") for cell in cells
    ]


@dataclass
class Category:
    """One input for each of `levels`, less its share of the training rows. "" is a missing cell."""

    name: str
    levels: list[str]
    shares: list[float]

    @classmethod
    def fit(cls, table: Table, name: str) -> Self:
        codes, texts = category_texts(table.frame[name])
        counts = Counter(dict(zip(texts, np.bincount(codes).tolist())))
        levels = sorted(level for level, _ in counts.most_common(MAX_CATEGORIES))
        return cls(name, levels, [counts[level] / len(codes) for level in levels])

    @property
    def width(self) -> int:
        return len(self.levels)

    def describe(self) -> str:
        return f"category: {listed(filter(None, self.levels), 8)}" + ", or missing" * (
            "" in self.levels
        )

    def encode(self, table: Table) -> np.ndarray:
        exact = {level: index for index, level in enumerate(self.levels)}
        keys = Counter(map(_category_key, self.levels))
        similar = {key: i for level, i in exact.items() if keys[key := _category_key(level)] == 1}

        def place(text: str) -> int:
            if text in MISSING and text not in exact:
                return exact.get("", -1)
            return exact.get(text, similar.get(_category_key(text), -1))

        codes, texts = category_texts(table.frame[self.name])
        places = np.array([place(text) for text in texts])
        empty = np.array([text in MISSING for text in texts])
        unseen = (places < 0) & ~empty
        names = listed([text for text, new in zip(texts, unseen) if new], 3)
        cause = "never saw" if len(self.levels) < MAX_CATEGORIES else "never saw, or too rarely"
        what = f"with a category that training {cause}, {names}, taken as average"
        _remark(table, unseen[codes], what)
        _remark(table, ((places < 0) & empty)[codes], "missing, taken as average")
        rows = np.vstack([np.eye(self.width) - self.shares, np.zeros(self.width)])
        return rows.astype(np.float32)[places[codes]]


Feature = Number | Date | Category
KINDS: dict[str, type[Feature]] = {"number": Number, "date": Date, "category": Category}
