"""Everything that the next training step depends on, taken and put back as one."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..engine.random import generator

Snapshot = dict[str, Any]


def take(parts: Mapping[str, Any]) -> Snapshot:
    """Each part's `state_dict`, and the random state. It shares arrays, so it is cheap."""
    return {
        "parts": {name: part.state_dict() for name, part in parts.items()},
        "generator": generator().bit_generator.state,
        # A user's Dataset may draw from these two.
        "numpy": np.random.get_state(),
        "python": random.getstate(),
    }


def restore(parts: Mapping[str, Any], snapshot: Snapshot) -> None:
    for name, part in parts.items():
        part.load_state_dict(snapshot["parts"][name])
    generator().bit_generator.state = snapshot["generator"]
    np.random.set_state(snapshot["numpy"])
    random.setstate(snapshot["python"])


@contextmanager
def undone() -> Iterator[None]:
    """Put the random state back afterwards."""
    before = take({})
    try:
        yield
    finally:
        restore({}, before)


def spread(parts: Mapping[str, Any], ranks: Any) -> None:
    """Give every rank the state that rank 0 has."""
    if ranks.size > 1:
        restore(parts, ranks.from_first({} if ranks.rank else take(parts)))
