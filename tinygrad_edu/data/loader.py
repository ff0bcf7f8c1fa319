"""DataLoader: a dataset in batches, in an order that can be saved and resumed."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..engine.value import Value, wrap
from ..functions import stack, tensor
from .datasets import Subset, TensorDataset, check_dataset, source_of


class DataLoader:
    """Loop over it for one epoch of batches, as Values.

    Shuffling draws from `generator`, or from the one that `tg.manual_seed` seeds. Without
    `shuffle` nothing is drawn, so a validation pass never changes the order of training.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool = False,
        *,
        drop_last: bool = False,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        generator: Any = None,
        num_workers: int = 0,
    ) -> None:
        check_dataset("DataLoader", dataset)
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise ValueError(f"DataLoader needs a batch_size of 1 or more, not {batch_size!r}")
        if num_workers:
            raise ValueError("DataLoader reads in this process: leave out num_workers")
        if shuffle and not len(dataset):
            raise ValueError("DataLoader cannot shuffle an empty dataset")
        self.dataset, self.batch_size, self.shuffle = dataset, int(batch_size), bool(shuffle)
        self.drop_last, self.collate_fn, self.generator = drop_last, collate_fn, generator
        self._epoch: dict[str, int] | None = None  # the one under way: its seed, and batches done
        self._resuming = False

    def __len__(self) -> int:
        full, rest = divmod(len(self.dataset), self.batch_size)
        return full + bool(rest and not self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        if not (self._resuming and self._epoch):
            seed = int(source_of(self.generator).integers(2**63)) if self.shuffle else 0
            self._epoch = {"seed": seed, "done": 0}
        self._resuming = False
        return self._batches(self._epoch)

    def _batches(self, epoch: dict[str, int]) -> Iterator[Any]:
        order, size = np.arange(len(self.dataset)), self.batch_size
        if self.shuffle:
            np.random.default_rng(epoch["seed"]).shuffle(order)
        for number in range(epoch["done"], len(self)):
            batch = self._fetch(self.dataset, order[number * size : (number + 1) * size])
            epoch["done"] = number + 1
            yield batch
        if self._epoch is epoch:
            self._epoch = None

    def _fetch(self, dataset: Any, rows: np.ndarray) -> Any:
        """One batch. Arrays give all of its rows at once, unless a subclass reads its own way."""
        reader = type(dataset).__getitem__
        if reader is Subset.__getitem__:
            return self._fetch(dataset.dataset, dataset.indices[rows])
        if self.collate_fn is None:
            if reader is TensorDataset.__getitem__:
                return [_rows(x, rows) for x in dataset.tensors]
            if isinstance(dataset, Value):
                return _rows(dataset, rows)
            if type(dataset) is np.ndarray and dataset.dtype.kind in "fiub":
                return tensor(dataset[rows])
        return (self.collate_fn or default_collate)([dataset[row] for row in rows.tolist()])

    def _settings(self) -> dict[str, Any]:
        return {"size": len(self.dataset), "batch_size": self.batch_size, "shuffle": self.shuffle}

    def state_dict(self) -> dict[str, Any]:
        """The place in this epoch, and the state of the generator that shuffles later ones."""
        random = source_of(self.generator).bit_generator.state if self.shuffle else None
        return {**self._settings(), "epoch": self._epoch and dict(self._epoch), "random": random}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop go on from a `state_dict`. This rewinds the generator too."""
        for name, own in self._settings().items():
            if state.get(name) != own:
                raise ValueError(
                    f"DataLoader.load_state_dict: the state has {name} {state.get(name)}, but this "
                    f"loader has {own}: build it with the same data and options"
                )
        epoch = state["epoch"] and dict(state["epoch"])
        if self.shuffle:
            source_of(self.generator).bit_generator.state = state["random"]
        self._epoch, self._resuming = epoch, True


def _rows(x: Value, rows: np.ndarray) -> Value:
    if x.requires_grad:
        return x[rows]
    array = x._array()  # `take` is the faster, but would first copy the whole of a strided array
    return wrap(array.take(rows, axis=0) if array.flags.c_contiguous else array[rows])


def default_collate(examples: list[Any]) -> Any:
    """Join examples into a batch, field by field: numbers are stacked, and text stays a list."""
    first = examples[0]
    if isinstance(first, str | bytes):
        return examples
    if isinstance(first, Mapping):
        _all_alike("keys", {frozenset(example) for example in examples})
        return {key: default_collate([example[key] for example in examples]) for key in first}
    if isinstance(first, list | tuple):
        _all_alike("lengths", set(map(len, examples)))
        fields = [default_collate(list(field)) for field in zip(*examples)]
        return type(first)(*fields) if hasattr(first, "_fields") else fields
    _all_alike("shapes", {getattr(example, "shape", ()) for example in examples})
    if any(isinstance(example, Value) and example.requires_grad for example in examples):
        return stack(examples)
    return Value(np.array([x._array() if isinstance(x, Value) else x for x in examples]), False)


def _all_alike(what: str, found: set[Any]) -> None:
    if len(found) > 1:
        one, other, *_ = found
        raise ValueError(
            f"DataLoader cannot batch examples with different {what}, {one} and {other}: make "
            "them alike, or pass a collate_fn that pads them"
        )
