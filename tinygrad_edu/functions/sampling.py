"""Random Values. Each function draws from its `generator`, or the one that `manual_seed` seeds."""

import math
from typing import Any

import numpy as np

from ..engine import random
from ..engine.value import Value, method, wrap
from .arguments import as_float, as_value, sizes_of
from .creation import like, made, shape_from

__all__ = [
    "bernoulli", "multinomial", "normal", "rand", "rand_like", "randint", "randint_like", "randn",
    "randn_like", "randperm",
]  # fmt: skip


def source(generator: Any) -> np.random.Generator:
    return random.generator() if generator is None else generator


def _floats(name: str, dtype: np.dtype) -> np.dtype:
    if dtype.kind != "f":
        raise TypeError(f"{name} draws floats, but the dtype is {dtype}: try randint")
    return dtype


def rand(*size: Any, generator: Any = None, **options: Any) -> Value:
    """Uniform draws from [0, 1)."""
    shape = shape_from(size, options)

    def draw(dtype: np.dtype) -> np.ndarray:
        if _floats("rand", dtype) == np.float16:  # rounding a finer draw could give 1
            return source(generator).integers(0, 2048, shape) / 2048
        return source(generator).random(shape, dtype)

    return made(draw, **options)


def randn(*size: Any, generator: Any = None, **options: Any) -> Value:
    """Draws from the standard normal distribution."""
    shape = shape_from(size, options)

    def draw(dtype: np.dtype) -> np.ndarray:
        count = math.prod(shape)
        if _floats("randn", dtype) != np.float32 or count < 4096:
            return source(generator).standard_normal(shape)
        # Box and Muller's method runs on whole arrays, which is three times as fast.
        u, turn = source(generator).random((2, -(-count // 2)), dtype)
        radius, angle = np.sqrt(-2 * np.log(1 - u)), turn * (2 * math.pi)
        pairs = np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])
        return pairs[:count].reshape(shape)

    return made(draw, **options)


def randint(
    low: int = 0, high: Any = None, size: Any = None, *, generator: Any = None, **options: Any
) -> Value:
    """Integers from [low, high): `randint(high, size)` or `randint(low, high, size)`."""
    if size is None:
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    if not isinstance(size, tuple | list):
        raise TypeError("randint needs a shape last, as in randint(10, (3,))")
    if not int(low) < int(high):
        raise ValueError(f"randint: there are no integers from {low} up to {high}")
    draw = source(generator).integers
    return made(lambda _: draw(int(low), int(high), sizes_of((size,))), np.int64, **options)


def rand_like(input: Any, **options: Any) -> Value:
    """`rand` in the shape and dtype of `x`."""
    return rand(**like(input, options))


def randn_like(input: Any, **options: Any) -> Value:
    """`randn` in the shape and dtype of `x`."""
    return randn(**like(input, options))


def randint_like(input: Any, *limits: int, **options: Any) -> Value:
    """`randint` in the shape and dtype of `x`."""
    return randint(*limits, **like(input, options))


def randperm(n: int, *, generator: Any = None, **options: Any) -> Value:
    """The integers below `n`, in a random order."""
    if n < 0:
        raise ValueError(f"randperm needs a count of 0 or more, but got {n}")
    return made(lambda _: source(generator).permutation(int(n)), np.int64, **options)


def normal(mean: Any = 0.0, std: Any = 1.0, size: Any = None, **options: Any) -> Value:
    """Normal draws. Without `size`, one for each entry of `mean` and `std`, with no gradient."""
    given = [x for x in (mean, std) if hasattr(x, "dtype")]
    mean, std = as_value(mean).detach(), as_value(std).detach()
    if np.any(std._array() < 0):
        raise ValueError("normal: the standard deviation must be 0 or more")
    size = np.broadcast_shapes(mean.shape, std.shape) if size is None else size
    dtype = options.pop("dtype", None) or (as_float(given[0]).dtype if given else None)
    noise = randn(size, dtype=dtype, generator=options.pop("generator", None))
    return made(lambda _: np.array((noise * std + mean)._array()), dtype, **options)


@method
def bernoulli(input: Any, *, generator: Any = None) -> Value:
    """1 with the probability in each entry of x, or else 0."""
    chances = (x := as_float(input))._array()
    if not np.all((chances >= 0) & (chances <= 1)):
        raise ValueError("bernoulli needs probabilities between 0 and 1")
    return made(lambda _: source(generator).random(x.shape) < chances, x.dtype)


@method
def multinomial(
    input: Any, num_samples: int, replacement: bool = False, *, generator: Any = None
) -> Value:
    """Positions drawn from each row of weights, with chances in proportion to the weights."""
    shape = (x := as_value(input)).shape
    if len(shape) not in (1, 2) or num_samples < 1:
        raise ValueError(
            "multinomial needs a vector or matrix of weights and at least 1 sample, "
            f"but got shape {shape} and {num_samples}"
        )
    weights = np.atleast_2d(x._array())
    totals = weights.cumsum(1, np.float64)
    if not (shape[-1] and weights.min(initial=0) == 0 and np.isfinite(totals[:, -1]).all()):
        raise ValueError("multinomial: weights must be finite and 0 or more: apply softmax first")
    needed = 1 if replacement else num_samples
    if not totals[:, -1].all() or (needed > 1 and ((weights > 0).sum(1) < needed).any()):
        raise ValueError(f"multinomial: each row needs at least {needed} weights above 0")
    if needed > 1:  # a race, in which each entry arrives at the rate of its weight
        with np.errstate(divide="ignore"):
            noise = source(generator).standard_exponential(weights.shape)
            drawn = (np.log(noise) - np.log(weights)).argsort(1)[:, :num_samples]
    else:
        darts = source(generator).random((len(weights), num_samples)) * totals[:, -1:]
        if num_samples == 1:
            drawn = (totals <= darts).sum(1)
        else:
            drawn = np.array([row.searchsorted(dart, "right") for row, dart in zip(totals, darts)])
    return wrap(np.array(drawn, np.int64).reshape(*shape[:-1], num_samples))
