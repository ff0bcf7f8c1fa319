"""From symbol numbers to vectors."""

from typing import Any

import numpy as np

from ... import ops
from ...engine.value import Value, apply, wrap
from ...functions import where
from ...functions.arguments import as_float, as_integers, extremes, outside

__all__ = ["embedding", "one_hot"]


def _check_range(name: str, indices: np.ndarray, count: int, option: str) -> None:
    if (stray := outside(indices, count)) is not None:
        raise IndexError(
            f"{name}: index {stray} is outside the range 0 to {count - 1}: "
            f"number the symbols from 0, or raise {option}"
        )


def padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ValueError(f"Embedding: padding_idx {padding_idx} is not one of the {rows} rows")
    return None if padding_idx is None else padding_idx % rows


def embedding(input: Any, weight: Any, padding_idx: int | None = None) -> Value:
    """Row `weight[i]` for each index i. Row `padding_idx` gets no gradient."""
    weight, indices = as_float(weight), as_integers("Embedding", "indices", input)
    if len(weight.shape) != 2:
        raise ValueError(f"Embedding: the weight must be (symbols, width), but got {weight.shape}")
    rows, width = weight.shape
    _check_range(f"Embedding({rows}, {width})", indices, rows, "num_embeddings")
    out = apply(ops.take, weight, wrap(ops.settle(indices)))
    if padding_idx is None:
        return out
    return where(indices[..., None] == padding_row(padding_idx, rows), out.detach(), out)


def one_hot(tensor: Any, num_classes: int = -1) -> Value:
    """Integers with a new last axis: 1 at each label. -1 classes means the largest label plus 1."""
    labels = as_integers("one_hot", "labels", tensor)
    if num_classes == -1:
        num_classes = extremes(labels)[1] + 1
    _check_range("one_hot", labels, num_classes, "num_classes")
    return wrap((labels[..., None] == np.arange(num_classes)).astype(np.int64))
