"""The table of everything that is differentiated. `tests/test_table.py` runs each row.

Rows live in the files `rows_*.py` beside this one. A row draws one call, and names the primitives
whose rules it is there to check:

    @row(ops.add)
    def add(draw):
        return Call(lambda lib, a, b: lib.add(a, b), *draw.broadcast(2))

`lib` is `tinygrad_edu` or `torch`. The arrays become Values or tensors, and the float ones are
differentiated. Anything else that the function needs, it takes from its closure.
"""

import importlib
import inspect
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st


class Call:
    """`fn(lib, *inputs)` gives a Value or a tuple of them. Its random draws are seeded.

    `torch` is False where PyTorch has nothing to compare, or a function to use for PyTorch in
    place of `fn`. `float32=False` says that float32 inputs need not give float32 results.
    """

    def __init__(self, fn, *inputs, torch=True, float32=True):
        self.fn, self.inputs, self.float32 = fn, [np.asarray(x) for x in inputs], float32
        self.torch = fn if torch is True else torch

    def __repr__(self):
        closure = inspect.getclosurevars(self.fn).nonlocals if inspect.isfunction(self.fn) else {}
        return f"Call(shapes={[x.shape for x in self.inputs]}, {closure})"


class Draw:
    """Hypothesis picks the shapes and options. The numbers come from a seed that it picks."""

    def __init__(self, draw, scalars=False):
        self._draw, self._scalars = draw, scalars
        self.random = np.random.default_rng(draw(st.integers(0, 2**16)))

    def __call__(self, strategy):
        return self._draw(strategy)

    def integer(self, low, high):
        """From low to high, both included."""
        return self(st.integers(low, high))

    def choice(self, *options):
        return options[self.integer(0, len(options) - 1)]

    def flag(self):
        return self(st.booleans())

    def size(self, empty=True):
        return self.choice(2, 3, 1, 4, 2, 3, 5, 0 if empty else 1)

    def shape(self, min_rank=0, max_rank=3, empty=True):
        rank = min_rank if self._scalars else self.integer(min_rank, max_rank)
        return tuple(self.size(empty) for _ in range(rank))

    def array(self, shape=None, low=-2.0, high=2.0):
        return self.random.uniform(low, high, self.shape() if shape is None else shape)

    def integers(self, shape, low, high):
        """From low up to, but not including, high."""
        return self.random.integers(low, high, shape)

    def mask(self, shape):
        return np.asarray(self.random.random(shape) < 0.5)

    def within(self, shape):
        """A shape that broadcasts to `shape`."""
        kept = shape[self.choice(0, 0, *range(len(shape) + 1)) :]
        return tuple(self.choice(size, size, 1) for size in kept)

    def broadcast(self, count, low=-2.0, high=2.0):
        """Arrays that broadcast together."""
        shape = self.shape()
        return [self.array(self.within(shape), low, high) for _ in range(count)]

    def dim(self, rank):
        return self.integer(-max(rank, 1), max(rank, 1) - 1)

    def dims(self, rank):
        """None, one axis, or several in any order and of either sign."""
        axes = self(st.permutations(range(rank)))[: self.integer(1, max(rank, 1))]
        several = tuple(axis - rank * self.flag() for axis in axes)
        return self.choice(self.dim(rank), several or None, None)


class Row(NamedTuple):
    name: str
    build: object
    covers: tuple

    def calls(self, scalars=False):
        return st.composite(lambda draw: self.build(Draw(draw, scalars)))()

    def examples(self, count):
        """Some calls, the same each time, and the largest first."""
        found = []
        options = settings(settings.get_profile("default"), max_examples=count)
        settings(options, phases=[Phase.generate])(given(self.calls())(lambda c: found.append(c)))()
        return sorted(found, key=lambda call: -math.prod(x.size for x in call.inputs))


ROWS = {}


def row(*covers, name=None):
    def add(build):
        key = name or build.__name__.rstrip("_")
        assert key not in ROWS, f"two rows are called {key}"
        ROWS[key] = Row(key, build, covers)
        return build

    return add


def all_rows():
    for file in sorted(Path(__file__).parent.glob("rows_*.py")):
        importlib.import_module(f"tests.support.{file.stem}")
    return list(ROWS.values())
