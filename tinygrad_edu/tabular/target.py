"""The column to predict: a class or a quantity, and its coding as the numbers that a model fits."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..data.tables import Table, TableError
from ..data.tables.messages import quoted
from .features import Number
from .preprocessing import has_value

TASKS = ("classification", "regression")
MAX_CLASSES = 200
_CLASS_NAME = re.compile(r"(?i)(^|[\W_])(class|label|category|type|kind|species|digit|group|id)$")


@dataclass
class Target:
    """Classes are coded by their place in `labels`. A quantity is scaled, as an input is."""

    name: str
    labels: list[Any]  # empty for a quantity
    mean: float = 0.0
    deviation: float = 1.0

    @property
    def task(self) -> str:
        return "classification" if self.labels else "regression"

    @classmethod
    def fit(cls, table: Table, name: str, task: str) -> Self:
        if task == "regression":
            number = Number.fit(table, name)
            return cls(name, [], number.mean, number.deviation)
        labels, rows = sorted(table.frame[name].unique().tolist()), len(table.frame)
        if len(labels) > min(MAX_CLASSES, max(rows // 2, 2)):
            raise TableError(
                f"the target {quoted(name)} has {len(labels):,} different values in "
                f"{rows:,} training rows, too many for classes: the limit is {MAX_CLASSES}, "
                "with two rows each on average"
            )
        whole = all(isinstance(label, float) and label.is_integer() for label in labels)
        return cls(name, [int(label) for label in labels] if whole else labels)

    def encode(self, column: pd.Series) -> np.ndarray:
        if self.labels:
            return pd.Index(self.labels).get_indexer(column.to_numpy())
        return (column.to_numpy(np.float64) - self.mean) / self.deviation

    def decode(self, coded: np.ndarray) -> Any:
        return pd.Index(self.labels)[coded] if self.labels else coded * self.deviation + self.mean


def rows_with_target(table: Table, name: str, task: str | None) -> np.ndarray:
    """Check that there is something to predict, and mark the rows that have it."""
    column = table.frame[name]
    if column.dtype.kind == "M":
        raise TableError(f"the target {quoted(name)} holds dates: predict a number of days instead")
    known = has_value(column)
    if not known.any():
        raise TableError(f"the target {quoted(name)} has no values")
    if name in table.faults and task is None and column.nunique() > 10:
        raise TableError(f"{table.faults[name]}; for classes, give --task classification")
    counts = column[known].value_counts()
    if len(counts) == 1:
        raise TableError(
            f"the target {quoted(name)} has one class only, {quoted(counts.index[0])}: "
            "a model needs rows of at least two"
        )
    if not known.all():
        table.notes.append(f"left out {table.where(~known)}: the target is missing there")
    return known


def infer_task(column: pd.Series, inputs: np.ndarray) -> tuple[str, str]:
    """The task, and the reason for it."""
    if column.dtype.kind not in "iuf":
        return "classification", "is not a number"
    values = column.to_numpy(np.float64)
    levels, codes = np.unique(values, return_inverse=True)
    whole = (levels % 1 == 0).all()
    if len(levels) <= 2 or (whole and len(levels) == 3):
        return "classification", f"has only {len(levels)} values"
    if whole and len(levels) <= min(MAX_CLASSES, len(values) / 3):
        if _CLASS_NAME.search(str(column.name)):
            return "classification", "is named as a class"
        if len(levels) <= 30 and (np.diff(levels) == 1).all() and not _is_ordered(codes, inputs):
            return "classification", f"has {len(levels)} values whose order means nothing"
    return "regression", f"is a number with {len(levels):,} values"


def _is_ordered(codes: np.ndarray, inputs: np.ndarray) -> bool:
    """Are these grades, such as a wine's quality, or names, such as which digit a picture shows?

    The inputs tell grades apart mainly along one direction, in the order of the grades. Names
    differ from each other in many directions, of which their numbering is just one.
    """
    codes, inputs = codes[:20_000], inputs[:20_000, : len(codes) // 4]
    members = (codes[:, None] == np.unique(codes)).astype(float)
    rows, levels = members.shape
    design = np.column_stack([np.ones(rows), inputs])
    weights, _, rank, _ = np.linalg.lstsq(design, members, rcond=1e-6)
    explained = design @ weights - members.mean(axis=0)
    by_chance = (rank - 1) / rows  # the R squared that any direction gets from noise
    in_all = np.sum(explained**2 / members.sum(axis=0)) - (levels - 1) * by_chance
    in_order = np.var(explained @ np.unique(codes)) / np.var(codes) - by_chance
    noise = 3 * np.sqrt(2 * (levels - 1) * rank) / rows
    # Rare grades at the ends, and a curved trend, add directions of their own: hence the margin.
    return in_all - noise < 2 * in_order or in_all < noise + 0.1
