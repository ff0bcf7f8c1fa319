"""The one source of random numbers: initial weights, dropout and shuffling all draw from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np

_SEEDED: ContextVar[np.random.Generator | None] = ContextVar("seeded", default=None)


@cache
def _shared() -> np.random.Generator:
    return np.random.default_rng()


def generator() -> np.random.Generator:
    return _SEEDED.get() or _shared()


def manual_seed(seed: int) -> None:
    """Make every later draw repeatable."""
    generator().bit_generator.state = np.random.PCG64(seed).state


@contextmanager
def same_draws() -> Iterator[None]:
    """Rewind the generator afterwards, so that what follows draws the same numbers again."""
    state = generator().bit_generator.state
    try:
        yield
    finally:
        generator().bit_generator.state = state


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw from this seed inside the block. Draws outside it, or in other threads, are apart."""
    token = _SEEDED.set(np.random.default_rng(seed))
    try:
        yield
    finally:
        _SEEDED.reset(token)
