"""Datasets: anything with a length, whose examples are read by position."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ..engine.random import generator as shared_generator
from ..engine.value import Value
from ..functions import tensor


class Dataset:
    """Subclass it, and define `__len__` and `__getitem__`."""

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__ method")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__ method")


class TensorDataset(Dataset):
    """Values or arrays of one length: example `i` is row `i` of each."""

    def __init__(self, *tensors: Any) -> None:
        self.tensors = tuple(x if isinstance(x, Value) else tensor(x) for x in tensors)
        lengths = {x.shape[:1] for x in self.tensors}
        if len(lengths) != 1 or lengths == {()}:
            raise ValueError(
                "TensorDataset needs arrays with the same number of rows, but got shapes "
                f"{[x.shape for x in self.tensors]}"
            )

    def __getitem__(self, index: Any) -> tuple[Value, ...]:
        return tuple(x[index] for x in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].shape[0]


class Subset(Dataset):
    """The examples of `dataset` at `indices`."""

    def __init__(self, dataset: Any, indices: Any) -> None:
        check_dataset("Subset", dataset)
        self.dataset, self.indices = dataset, np.array(indices)
        if self.indices.ndim != 1 or (self.indices.size and self.indices.dtype.kind not in "iu"):
            raise TypeError("Subset needs a list of integers: for a mask, use np.flatnonzero(mask)")

    def __getitem__(self, index: Any) -> Any:
        return self.dataset[self.indices[index].tolist()]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Any, lengths: Sequence[float], generator: Any = None) -> list[Subset]:
    """Parts that share no example. `lengths` are counts, or fractions that add up to 1."""
    size, counts = len(dataset), [math.floor(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(size * fraction) for fraction in lengths]
        for i in range(size - sum(counts)):  # deal out what rounding down left over
            counts[i % len(counts)] += 1
    if sum(counts) != size or min(lengths) < 0:
        raise ValueError(
            f"random_split needs lengths that add up to the dataset's {size}, or fractions that "
            f"add up to 1, but got {list(lengths)}"
        )
    order = source_of(generator).permutation(size)
    return [Subset(dataset, order[end - n : end]) for n, end in zip(counts, accumulate(counts))]


def check_dataset(where: str, dataset: Any) -> None:
    got = type(dataset).__name__
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
        raise TypeError(f"{where} needs __len__ and __getitem__, and a {got} lacks one: use a list")
    if hasattr(dataset, "iloc"):
        raise TypeError(f"{where} reads by position, and a {got} by label: use TensorDataset")


def source_of(generator: Any) -> np.random.Generator:
    return shared_generator() if generator is None else generator
