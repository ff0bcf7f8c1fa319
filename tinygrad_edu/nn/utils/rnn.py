"""Batches of sequences that differ in length."""

from collections.abc import Sequence
from typing import Any

from ...engine.value import Value
from ...functions import stack
from ...functions.arguments import as_value
from ..functional import pad


def pad_sequence(
    sequences: Sequence[Any], batch_first: bool = False, padding_value: float = 0.0
) -> Value:
    """Fill each sequence up to the longest, and stack them: (time, batch, ...), or batch first."""
    parts = [as_value(sequence) for sequence in sequences]
    longest = max(map(len, parts), default=0)
    filled = [
        pad(x, (0, 0) * (x.ndim - 1) + (0, longest - len(x)), value=padding_value) for x in parts
    ]
    return stack(filled, 0 if batch_first else 1)
