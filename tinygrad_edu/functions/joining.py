"""Functions that join Values, or cut one into several."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from .. import ops
from ..engine.value import Value, apply, method
from .arguments import as_value, axis_of, numpy_names, sizes_of
from .indexing import in_range, pieces

__all__ = [
    "cat", "chunk", "column_stack", "concat", "concatenate", "hstack", "meshgrid", "narrow",
    "select", "split", "stack", "unbind", "vstack",
]  # fmt: skip


def _parts(name: str, values: Sequence[Any]) -> list[Value]:
    parts = [as_value(part) for part in values]
    if not parts:
        raise ValueError(f"{name} needs at least one Value, but got none")
    floats = next((part.dtype for part in parts if part.dtype.kind == "f"), None)
    return [
        p if p.dtype.kind == "f" or floats is None else apply(ops.cast, p, floats) for p in parts
    ]


@numpy_names
def cat(tensors: Sequence[Any], dim: int = 0) -> Value:
    """Join Values along an axis that they have."""
    parts = _parts("cat", tensors)
    if not all(part.shape for part in parts):
        raise ValueError("cat cannot join scalars, which have no axis: use stack")
    # As in PyTorch, an empty vector joins anything, so that a loop can start from one.
    parts = [part for part in parts if part.shape != (0,)] or parts
    return apply(ops.cat, *parts, axis_of("cat", dim, len(parts[0].shape)))


@numpy_names
def stack(tensors: Sequence[Any], dim: int = 0) -> Value:
    """Join Values of one shape along a new axis."""
    parts = _parts("stack", tensors)
    shape = parts[0].shape
    if other := [part.shape for part in parts if part.shape != shape]:
        raise ValueError(f"stack needs equal shapes, but got {shape} and {other[0]}: try cat")
    axis = axis_of("stack", dim, len(shape) + 1)
    if axis < len(shape):  # joined along the axis that follows the new one, they need one reshape
        joined = apply(ops.cat, *parts, axis)
        return apply(ops.reshape, joined, (*shape[:axis], len(parts), *shape[axis:]))
    return apply(ops.cat, *[apply(ops.reshape, part, (*shape, 1)) for part in parts], axis)


concat = concatenate = cat


def _at_least(rank: int, values: Sequence[Any]) -> list[Value]:
    return [x.reshape((1,) * (rank - x.ndim) + x.shape) for x in map(as_value, values)]


def vstack(tensors: Sequence[Any]) -> Value:
    """Join Values as rows."""
    return cat(_at_least(2, tensors))


def hstack(tensors: Sequence[Any]) -> Value:
    """Join vectors end to end, or anything larger along axis 1."""
    parts = _at_least(1, tensors)
    return cat(parts, int(any(part.ndim > 1 for part in parts)))


def column_stack(tensors: Sequence[Any]) -> Value:
    """Join Values as columns."""
    return cat([x if x.ndim > 1 else x.reshape(x.numel(), 1) for x in map(as_value, tensors)], 1)


def meshgrid(*vectors: Any, indexing: str = "ij") -> tuple[Value, ...]:
    """For each vector, its coordinate at every point of their grid. "xy" swaps the first axes."""
    if indexing not in ("ij", "xy"):
        raise ValueError(f"meshgrid: indexing is 'ij' or 'xy', but got {indexing!r}")
    if len(vectors) == 1 and isinstance(vectors[0], list | tuple):
        return meshgrid(*vectors[0], indexing=indexing)
    lines = [as_value(vector) for vector in vectors]
    shape = [line.numel() for line in lines]
    grids = [
        line.reshape(shape[i], *[1] * len(shape[i + 1 :])).broadcast_to(shape)
        for i, line in enumerate(lines)
    ]
    return tuple(x.transpose(0, 1) if indexing == "xy" and shape[1:] else x for x in grids)


def _axis_to_cut(name: str, x: Any, dim: int) -> tuple[Value, int, int]:
    if not (x := as_value(x)).shape:
        raise ValueError(f"{name} cannot cut a scalar, which has no axis")
    axis = axis_of(name, dim, len(x.shape))
    return x, axis, x.shape[axis]


@method
@numpy_names
def split(input: Any, split_size_or_sections: Any, dim: int = 0) -> tuple[Value, ...]:
    """Cut x along `dim` into parts of one size (the last may be smaller), or of listed sizes."""
    x, axis, length = _axis_to_cut("split", input, dim)
    sizes = sizes_of((split_size_or_sections,))
    if not isinstance(split_size_or_sections, Sequence) and (size := sizes[0]) > 0:
        sizes = tuple(min(size, length - start) for start in range(0, max(length, 1), size))
    if sum(sizes) != length or min(sizes, default=0) < 0:
        raise ValueError(f"split: sizes {list(sizes)} do not add up to the axis's {length} entries")
    ends = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return tuple(pieces(x, axis, list(itertools.starmap(range, ends))))


@method
@numpy_names
def chunk(input: Any, chunks: int, dim: int = 0) -> tuple[Value, ...]:
    """Cut x along `dim` into at most `chunks` parts of one size. The last may be smaller."""
    x, axis, length = _axis_to_cut("chunk", input, dim)
    if chunks < 1:
        raise ValueError(f"chunk needs at least 1 part, but got {chunks}")
    return split(x, -(-length // chunks) or [0] * chunks, axis)


@method
@numpy_names
def unbind(input: Any, dim: int = 0) -> tuple[Value, ...]:
    """Every slice along `dim`, without that axis: the reverse of `stack`."""
    x, axis, length = _axis_to_cut("unbind", input, dim)
    return tuple(pieces(x, axis, range(length)))


@method
def select(input: Any, dim: int, index: int) -> Value:
    """One slice along `dim`, without that axis."""
    x, axis, length = _axis_to_cut("select", input, dim)
    return next(pieces(x, axis, [in_range("select", operator.index(index), axis, length)]))


@method
def narrow(input: Any, dim: int, start: int, length: int) -> Value:
    """`length` slices along `dim`, from `start`."""
    x, axis, size = _axis_to_cut("narrow", input, dim)
    first = start + size * (start < 0)
    if not 0 <= first <= first + length <= size:
        raise IndexError(f"narrow: {length} entries from {start} do not fit an axis of size {size}")
    return next(pieces(x, axis, [range(first, first + length)]))
