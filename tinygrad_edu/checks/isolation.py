"""Calling a user's function at other numbers, with nothing changed afterwards."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from ..engine.graph import Node
from ..engine.modes import using
from ..engine.random import same_draws
from ..engine.storage import to_data
from ..engine.value import Value
from ..functions.writes import restoring


@contextmanager
def leaving_no_trace(*values: Value) -> Iterator[None]:
    """A graph is recorded inside. Afterwards these Values, any that were written to, and the
    random stream are as they were."""
    with restoring(*values), same_draws(), using(grad=True, needs_graph=True):
        yield


@contextmanager
def holding(arrays: Mapping[str, np.ndarray], numbers: Mapping[str, np.ndarray]) -> Iterator[None]:
    """Inside, each of the user's arrays holds other numbers, in place."""
    before = {name: array.copy() for name, array in arrays.items()}
    try:
        for name, array in arrays.items():
            array[...] = numbers[name]
        yield
    finally:
        for name, array in arrays.items():
            array[...] = before[name]


def make_leaf(value: Value, array: np.ndarray) -> Node:
    """Give a Value other numbers and a new node, so that its own `.grad` is left alone."""
    node = Node()
    value._data, value._node = to_data(array), node
    value._view = value._logits = None
    return node
