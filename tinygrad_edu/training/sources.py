"""The data that `fit` is given, checked, and arranged as batches to train and to measure on."""

import copy
import zlib
from numbers import Real
from typing import Any

import numpy as np

from ..data.datasets import Subset, TensorDataset
from ..data.loader import DataLoader
from ..engine.random import same_draws
from ..engine.storage import to_data
from ..engine.value import Value
from .batches import Batches, Pair

Source = Batches | DataLoader

_MEASURED_AT_ONCE = 8  # batches: measuring keeps no graph, so it has room for more rows


class Default(int):
    """A number that the caller left as it was."""


def arrange(
    X: Any, y: Any, validation: Any, batch_size: int | None, shuffle: bool, fold_last: bool
) -> tuple[Source, Source | None]:
    """The training batches, and the validation batches if there are any."""
    train: Source
    if isinstance(X, DataLoader):
        agrees = type(batch_size) is Default or batch_size == X.batch_size
        if y is not None or not agrees or (X.shuffle and not shuffle):
            raise ValueError("fit: a DataLoader has its own y, batch_size and shuffle: omit fit's")
        if isinstance(validation, Real):
            raise ValueError(
                "fit: a DataLoader cannot be split: use data.random_split, and pass two"
            )
        train = _checked_loader(X)
    else:
        pair = _checked_pair(X, y)
        if isinstance(validation, Real):
            pair, validation = _held_out(*pair, float(validation), shuffle)
        train = Batches(pair, int(batch_size or len(pair[0])), shuffle, fold_last)

    if validation is None:
        return train, None
    if isinstance(validation, DataLoader):
        return train, _checked_loader(validation)
    if not (isinstance(validation, tuple | list) and len(validation) == 2):
        raise TypeError("fit: validation is a pair (X_val, y_val), a DataLoader, or a share: 0.2")
    pair = _checked_pair(validation[0], validation[1], "validation ")
    return train, Batches(pair, train.batch_size, False)


def rows_of(source: Source) -> int:
    return source.rows if isinstance(source, Batches) else len(source.dataset)


def fingerprint(source: Source) -> list[int]:
    """Numbers that change when the data does. A Dataset that is not arrays shows only its size."""
    arrays = (source.X, source.y) if isinstance(source, Batches) else _defining(source.dataset)
    return [rows_of(source), *(zlib.crc32(np.ascontiguousarray(array).data) for array in arrays)]


def _defining(dataset: Any) -> list[np.ndarray]:
    if isinstance(dataset, Subset):
        return [dataset.indices, *_defining(dataset.dataset)]
    return [x._array() for x in dataset.tensors] if isinstance(dataset, TensorDataset) else []


def for_measuring(source: Source) -> Source:
    """All of the same rows, in order."""
    if isinstance(source, Batches):
        return Batches((source.X, source.y), _MEASURED_AT_ONCE * source.batch_size, False)
    source = copy.copy(source)
    source.shuffle = source.drop_last = False
    return source


def start_over(source: Source) -> None:
    """Make a user's loader forget a pass that was left half done."""
    if isinstance(source, DataLoader):
        source.load_state_dict(source.state_dict() | {"epoch": None})


def _checked_loader(loader: DataLoader) -> DataLoader:
    if isinstance(loader.dataset, TensorDataset):
        for i, tensor in enumerate(loader.dataset.tensors):
            _numbers(f"dataset.tensors[{i}]", tensor)
    if not len(loader):
        raise ValueError("fit: the DataLoader has no batches: add rows, or leave out drop_last")
    start_over(loader)
    with same_draws():
        batch = next(iter(for_measuring(loader)))
    if not isinstance(batch, tuple | list) or len(batch) < 2:
        raise TypeError("fit: each example in the DataLoader's dataset must be (inputs, target)")
    return loader


def _numbers(name: str, source: Any) -> np.ndarray:
    if isinstance(source, Value):
        source = source._operand()
    plain = type(source) in (np.ndarray, np.memmap) and source.flags.c_contiguous
    if not (plain and source.dtype.kind in "fiub" and source.dtype.isnative):
        try:
            source = to_data(source)
        except (TypeError, ValueError) as error:
            raise type(error)(f"fit: {name}: {error}") from None
    array = np.asarray(source)
    if not array.ndim or not array.size:
        raise ValueError(f"fit: {name} has shape {array.shape}: it needs at least one row of data")
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        place = np.unravel_index(np.isfinite(array).argmin(), array.shape)
        raise ValueError(
            f"fit: {name}{[int(i) for i in place]} is {array[place]}: drop the rows that have "
            "missing or infinite values, or fill those in"
        )
    return array


def _checked_pair(X: Any, y: Any, prefix: str = "") -> Pair:
    """Inputs and targets as arrays of finite numbers, with one target for each row."""
    if y is None:
        raise TypeError(f"fit: {prefix}y is missing: pass the targets, or X again to reproduce it")
    X, y = _numbers(f"{prefix}X", X), _numbers(f"{prefix}y", y)
    if len(X) != len(y):
        raise ValueError(
            f"fit: {prefix}X has shape {X.shape} and y has shape {y.shape}: both need one row "
            "for each example, on the first axis"
        )
    return X, y


def _held_out(X: np.ndarray, y: np.ndarray, share: float, shuffle: bool) -> tuple[Pair, Pair]:
    """The training rows and the validation rows. Without `shuffle`, those are the last ones."""
    count = round(share * len(X)) if 0 < share < 1 else 0
    if not 0 < count < len(X):
        raise ValueError(
            f"fit: validation={share} of {len(X)} rows leaves none on one side: give a share "
            "between 0 and 1, such as 0.2, or a pair (X_val, y_val)"
        )
    # The same rows in every call, so that a second `fit` never validates on what the first learnt.
    order = np.random.default_rng(0).permutation(len(X)) if shuffle else np.arange(len(X))
    train, validation = order[:-count], order[-count:]
    return (X[train], y[train]), (X[validation], y[validation])
