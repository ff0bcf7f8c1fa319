"""A column of words: its missing cells, one spelling for each category, and true and false."""

import re
import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from .cells import MISSING
from .column import Column
from .messages import quoted
from .spelling import value_key


def text_values(column: Column) -> Any:
    if column.hint.kind == "text":
        return np.where(column.filled, column.cells.astype(object), np.nan)
    codes, distinct = pd.factorize(np.where(column.filled, column.cells, "").astype(object))
    texts = [unicodedata.normalize("NFC", text).replace("\xa0", " ") for text in distinct]
    words = [text for text in texts if text not in MISSING]
    if not words:
        return np.full(len(codes), np.nan)
    if all(word.lower() in ("true", "false") for word in words):
        truths = [None if text in MISSING else text.lower() == "true" for text in texts]
        return pd.array(truths, "boolean")[codes] if None in truths else np.array(truths)[codes]
    countries = len(words) > 1 and all(re.fullmatch("[A-Z]{2}", word) for word in words)
    markers = MISSING - {"NA"} if countries else MISSING  # Namibia, or North America
    identifiers = len(texts) > max(0.95 * len(codes), 20)  # in those, letter case may matter
    usual = {} if identifiers else _usual_spellings(dict(zip(texts, np.bincount(codes).tolist())))
    if usual:
        changes = [f"{quoted(text)} as {quoted(usual[text])}" for text in list(usual)[:3]]
        more = f" and {len(usual) - 3:,} more like them" if len(usual) > 3 else ""
        column.notes.append(f"read {', '.join(changes)}{more}")
    values = [np.nan if text in markers else usual.get(text, text) for text in texts]
    return np.array(values, dtype=object)[codes]


def _usual_spellings(counts: dict[str, int]) -> dict[str, str]:
    """For each rarer spelling of a category, the commonest one."""
    spellings = defaultdict(list)
    for text in sorted(counts, key=counts.__getitem__, reverse=True):
        if text not in MISSING:
            spellings[value_key(text)].append(text)
    usual = {}
    for key, (commonest, *others) in spellings.items():
        # The genes AA and Aa differ, and so do A and a in an alphabet, but not M and m beside F.
        case_matters = len(set(key)) == 1 and (len(key) > 1 or len(spellings) > 10)
        for other in others:
            rare_slip = 5 * counts[other] <= counts[commonest]
            if rare_slip or not case_matters:
                usual[other] = commonest
    return usual
