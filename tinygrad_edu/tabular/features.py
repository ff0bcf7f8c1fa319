"""How one column becomes a model's inputs. Each record holds what was learned in training.

Every input is centred, so 0 stands for "an average row". That is what a cell gets when the model
has nothing better: a category that it never saw, or a gap in a column that had none.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from ..data.tables import Hint, Table
from ..data.tables.cells import MISSING, TRUTHS
from ..data.tables.messages import counted, listed
from ..data.tables.spelling import value_key

MAX_CATEGORIES = 100
FAR = 0.5  # a value is far out if it is beyond the training range by this share of that range
_MICROSECONDS_A_DAY = 86_400 * 10**6
_PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}
# Three waves can give each of seven days its own value, as a weekend needs.
_WAVES = {"year": 1, "week": 3, "day": 1}


def _remark(table: Table, rows: np.ndarray, what: str) -> None:
    if rows.any():
        count = counted(int(rows.sum()), "cell")
        table.notes.append(f"{count} {what} ({table.where(rows)})")


@dataclass
class Number:
    """Scaled to mean 0 and deviation 1. A gap becomes the mean, and a flag if training had any."""

    name: str
    mean: float
    deviation: float
    low: float
    high: float
    missing_share: float
    unit: str = field(default="", kw_only=True)

    @classmethod
    def fit(cls, table: Table, name: str) -> Self:
        statistics = _statistics(cls._read(table.frame[name]))
        return cls(name, *statistics, unit=table.units.get(name, ""))

    @staticmethod
    def _read(column: pd.Series) -> np.ndarray:
        return column.to_numpy(np.float64, na_value=np.nan)

    @property
    def width(self) -> int:
        return 1 + (self.missing_share > 0)

    @property
    def hint(self) -> Hint:
        """How to read this column in a new table."""
        return Hint("number", (self.low, self.high), self.unit)

    def describe(self) -> str:
        return f"number, from {self._span()}"

    def _span(self) -> str:
        return f"{self._show(self.low)} to {self._show(self.high)}"

    def _show(self, value: float) -> str:
        return f"{value:g}"

    def encode(self, table: Table) -> np.ndarray:
        values = self._read(table.frame[self.name])
        gaps = ~np.isfinite(values)
        if (far := ~gaps & self._is_far(values)).any():
            example = self._show(values[far.argmax()])
            warning = f"far outside the training range of {self._span()}, such as {example}"
            _remark(table, far, f"{warning}: expect errors")
        _remark(table, gaps, "missing or infinite, replaced by the training mean")
        return np.column_stack(self._inputs(values, gaps))

    def _is_far(self, values: np.ndarray) -> np.ndarray:
        margin = FAR * (self.high - self.low)
        far = (values < self.low - margin) | (values > self.high + margin)
        if self.low > self.high / 100 > 0:  # 1.5 km among 500 to 4000 m is within the margin
            far |= values < self.low / 10
        return far

    def _inputs(self, values: np.ndarray, gaps: np.ndarray) -> list[np.ndarray]:
        scaled = np.where(gaps, 0, (values - self.mean) / self.deviation)
        return [scaled, gaps - self.missing_share] if self.missing_share else [scaled]


def _statistics(values: np.ndarray) -> tuple[float, float, float, float, float]:
    """The mean, the deviation, the least, the greatest, and the share that is missing."""
    known = values[np.isfinite(values)]
    size = np.abs(known).max() or 1.0  # squares of 1e200 would overflow
    mean, deviation = size * (known / size).mean(), size * (known / size).std() or 1.0
    share = 1 - len(known) / len(values)
    return float(mean), float(deviation), float(known.min()), float(known.max()), share


@dataclass
class Date(Number):
    """Days since 1970, and the place in each of the `cycles` as a point on a circle."""

    cycles: list[str]

    @classmethod
    def fit(cls, table: Table, name: str) -> Self:
        days = cls._read(table.frame[name])
        known = days[np.isfinite(days)]
        # Before a cycle has come round, it cannot be told from a trend.
        cycles = [
            cycle
            for cycle, period in _PERIODS.items()
            if np.ptp(known) > 0.9 * period and np.ptp(known % period) > 1e-6
        ]
        return cls(name, *_statistics(days), cycles)

    @staticmethod
    def _read(column: pd.Series) -> np.ndarray:
        moments = column.to_numpy("datetime64[us]").astype(np.int64)
        return np.where(column.notna(), moments / _MICROSECONDS_A_DAY, np.nan)

    @property
    def width(self) -> int:
        return super().width + 2 * sum(_WAVES[cycle] for cycle in self.cycles)

    @property
    def hint(self) -> Hint:
        return Hint("date")

    def describe(self) -> str:
        cycles = f", and the time of {', '.join(self.cycles)}" if self.cycles else ""
        return f"date, from {self._span()}{cycles}"

    def _show(self, value: float) -> str:
        return str(np.datetime64(int(value // 1), "D"))

    def _inputs(self, values: np.ndarray, gaps: np.ndarray) -> list[np.ndarray]:
        inputs = super()._inputs(values, gaps)
        for cycle in self.cycles:
            angle = 2 * np.pi * values / _PERIODS[cycle]
            for wave in range(1, _WAVES[cycle] + 1):
                inputs += [np.nan_to_num(f(wave * angle)) for f in (np.sin, np.cos)]
        return inputs


def _category_key(text: str) -> str:
    """The same for "São Paulo" and "sao_paulo", and for 7, 007 and 7.0."""
    key = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", value_key(text)))
    if whole := re.fullmatch(r"(-?)0*(\d+)(?:[.,]00?)?", key):
        return "".join(whole.groups())
    return re.sub(r"(?<=[^\W\d])[-_](?=[^\W\d])", " ", key)


def _category_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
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
        codes, texts = _category_texts(table.frame[name])
        counts = Counter(dict(zip(texts, np.bincount(codes).tolist())))
        levels = sorted(level for level, _ in counts.most_common(MAX_CATEGORIES))
        return cls(name, levels, [counts[level] / len(codes) for level in levels])

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def hint(self) -> Hint:
        return Hint("text")

    def describe(self) -> str:
        missing = ", or missing" if "" in self.levels else ""
        return f"category: {listed(filter(None, self.levels), 8)}{missing}"

    def encode(self, table: Table) -> np.ndarray:
        codes, texts = _category_texts(table.frame[self.name])
        places = self._places(texts)
        empty = np.array([text in MISSING for text in texts])
        unseen = (places < 0) & ~empty
        names = listed([text for text, new in zip(texts, unseen) if new], 3)
        cause = "never saw" if len(self.levels) < MAX_CATEGORIES else "never saw, or too rarely"
        what = f"with a category that training {cause}, {names}, taken as average"
        _remark(table, unseen[codes], what)
        _remark(table, ((places < 0) & empty)[codes], "missing, taken as average")
        # One row for each level, and a last one of zeros, which a place of -1 finds.
        rows = np.vstack([np.eye(self.width) - self.shares, np.zeros(self.width)])
        return rows.astype(np.float32)[places[codes]]

    def _places(self, texts: list[str]) -> np.ndarray:
        """Each text's index in `levels`, however it is spelled, or -1."""
        yes_or_no = all(level.lower() in TRUTHS for level in self.levels if level)

        def key(text: str) -> str:
            loose = _category_key(text)
            return str(TRUTHS.get(loose, loose)) if yes_or_no else loose

        exact = {level: index for index, level in enumerate(self.levels)}
        sharing = Counter(map(key, self.levels))
        similar = {key(level): index for level, index in exact.items() if sharing[key(level)] == 1}

        def place(text: str) -> int:
            if text in exact:
                return exact[text]
            return exact.get("", -1) if text in MISSING else similar.get(key(text), -1)

        return np.array([place(text) for text in texts])


Feature = Number | Date | Category
KINDS: dict[str, type[Feature]] = {"number": Number, "date": Date, "category": Category}
