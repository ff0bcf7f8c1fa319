"""`x += y`, and PyTorch's methods whose names end in an underscore."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.modes import MODE
from ..engine.value import Value, method
from . import sampling
from .arithmetic import Binary, publish
from .operators import BINARY
from .views import source_of
from .writes import write


def _augmented(operator: Binary) -> Binary:
    def in_place(self: Value, other: Any) -> Value:
        alone = self._view is None or self._view.base() is None
        if alone and type(self) is Value and self._node and not self.shape and MODE.get().grad:
            return operator(self, other)  # a tracked scalar acts as a number does, and micrograd's
        return write(self, lambda old: operator(old, other))

    return in_place


def _written(name: str) -> Callable[..., Value]:
    def in_place(x: Value, *args: Any, **options: Any) -> Value:
        return write(x, lambda old: getattr(old, name)(*args, **options))

    return in_place


def _reshaping(name: str) -> Callable[..., Value]:
    def in_place(x: Value, *args: Any, **options: Any) -> Value:
        if source_of(x) or (x._node and (x.is_leaf or not MODE.get().grad)):
            raise RuntimeError(
                f"{name}_ cannot reshape a Value that a gradient or a view relies on: use {name}"
            )
        # What x was becomes a Value that nobody holds, so writes still reach what it is a view of.
        old = x.clone()
        old._view = x._view
        new = getattr(old, name)(*args, **options)
        x._data, x._node, x._view, x._logits = new._data, new._node, new._view, None
        return x

    return in_place


for _name in BINARY.keys() - {"matmul"}:  # a product has a shape of its own
    setattr(Value, f"__i{_name}__", _augmented(BINARY[_name]))
_SAME_SHAPE = """abs add addcdiv addcmul ceil clamp clamp_max clamp_min clip cos cumsum div erf exp
    floor index_add index_fill lerp log log1p masked_fill mul nan_to_num neg pow reciprocal relu
    remainder round rsqrt scatter scatter_add sigmoid sign sin sqrt square sub tanh tril triu"""
for _name in _SAME_SHAPE.split():
    publish(_written(_name), f"{_name}_", f"`{_name}`, in place.")
for _name in ("squeeze", "t", "transpose", "unsqueeze"):
    publish(_reshaping(_name), f"{_name}_", f"`{_name}`, in place.")


@method
def copy_(x: Value, source: Any, non_blocking: bool = False) -> Value:
    """Take the numbers of `source`, which broadcasts and is converted."""
    x[...] = source
    return x


@method
def fill_(x: Value, value: Any) -> Value:
    """Set every entry to one number."""
    return copy_(x, value)


@method
def zero_(x: Value) -> Value:
    """Set every entry to 0."""
    return copy_(x, 0)


@method
def fill_diagonal_(x: Value, fill_value: Any) -> Value:
    """Set the entries whose indices are all equal."""
    x[(np.arange(min(x.shape)),) * x.ndim] = fill_value
    return x


@method
def normal_(x: Value, mean: float = 0, std: float = 1, *, generator: Any = None) -> Value:
    """Fill with normal draws."""
    return copy_(x, sampling.normal(mean, std, x.shape, dtype=x.dtype, generator=generator))


@method
def uniform_(x: Value, low: float = 0, high: float = 1, *, generator: Any = None) -> Value:
    """Fill with uniform draws."""
    return copy_(x, sampling.rand_like(x, generator=generator) * float(high - low) + float(low))


@method
def bernoulli_(x: Value, p: Any = 0.5, *, generator: Any = None) -> Value:
    """Fill with 1 at probability p, or else 0."""
    return copy_(x, sampling.bernoulli(Value(p, False).expand(x.shape), generator=generator))


@method
def random_(x: Value, *limits: int, generator: Any = None) -> Value:
    """Fill with integers: `random_(high)` or `random_(low, high)`."""
    return copy_(x, sampling.randint_like(x, *limits, generator=generator))


@method
def detach_(x: Value) -> Value:
    """Leave the graph, and become a constant."""
    x._node = x._view = x._logits = None
    return x
