"""Signs that a test score promises more than new data will give."""

import numpy as np
import pandas as pd

from ..data.tables.messages import counted, listed, quoted
from .preprocessing import Preprocessor
from .target import Target


def cautions(
    train: pd.DataFrame, test: pd.DataFrame, target: Target, preprocessor: Preprocessor
) -> list[str]:
    used = [feature.name for feature in preprocessor.features]
    notes = []
    sample = train.iloc[:5000]
    if copies := [name for name in used if _gives_away(sample[name], sample[target.name], target)]:
        notes.append(
            f"{listed(copies)} alone gives the target away: "
            "--drop it if it will not be known when you predict"
        )
    seen, held = (pd.util.hash_pandas_object(part[used], index=False) for part in (train, test))
    if (repeats := int(held.isin(seen).sum())) > 0.05 * len(test):
        notes.append(
            f"{repeats:,} of the {counted(len(test), 'test row')} have the same inputs as a "
            "training row: if those are duplicates, the test score is too good"
        )
    if target.labels:
        counts = train[target.name].value_counts()
        if rare := [str(label) for label in counts.index[counts < 5]]:
            notes.append(f"too few rows to learn {quoted(target.name)} {listed(rare)} well")
    return notes


def _gives_away(column: pd.Series, wanted: pd.Series, target: Target) -> bool:
    if column.nunique() > len(column) // 4:
        if target.labels or column.dtype.kind not in "iuf":
            return False
        with np.errstate(all="ignore"):
            return abs(column.astype(float).corr(wanted.astype(float))) > 0.9999
    return bool(wanted.groupby(column, dropna=False).nunique().max() == 1)
