"""A column of dates: whether the day or the month comes first, and then its values."""

import numpy as np
import pandas as pd

from .column import Column, Conventions
from .dates import day_orders, has_short_year, looks_like_date, parse_dates
from .messages import TableError, quoted


class DateColumn:
    def __init__(self, column: Column, cells: np.ndarray) -> None:
        """`cells` are those of `column` that are not missing."""
        self.column = column
        self.understood: list[str] = []
        self.strays: list[str] = []
        for text in dict.fromkeys(cells.tolist()):
            (self.understood if looks_like_date(text) else self.strays).append(text)
        self.orders, self.ambiguous = day_orders(self.understood)

    def add_evidence(self, conventions: Conventions) -> None:
        conventions.proven_orders |= self.orders

    def values(self, conventions: Conventions) -> np.ndarray | None:
        """None if a date is impossible, such as the 30th of February."""
        column, texts, dayfirst = self.column, self.understood, self._dayfirst(conventions)
        dates = parse_dates(texts, dayfirst)
        if np.isnat(dates).any():
            column.stumble(texts[np.isnat(dates).argmax()], "date")
            return None
        if self.ambiguous:
            column.notes.append(f"read dates with the {'day' if dayfirst else 'month'} first")
        if texts and has_short_year(texts[0]):
            column.notes.append(f"read {quoted(texts[0])} as {dates[0].astype('datetime64[D]')}")
        positions = pd.Index(texts).get_indexer(column.cells.astype(object))
        return np.append(dates, np.datetime64("NaT", "us"))[positions]  # -1 finds the NaT

    def _dayfirst(self, conventions: Conventions) -> bool:
        if conventions.dayfirst is not None:
            return conventions.dayfirst
        if len(self.orders) > 1:
            raise TableError(
                f"column {quoted(self.column.name)} has dates with the day first and dates with "
                "the month first: write them one way, or keep them with --text"
            )
        orders = self.orders or conventions.proven_orders
        if self.ambiguous and len(orders) != 1:
            raise self.column.ambiguity(self.ambiguous, "--dayfirst or --no-dayfirst")
        return True in orders
