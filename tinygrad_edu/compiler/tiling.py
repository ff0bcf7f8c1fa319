"""How loops are cut to fit this processor's vectors, registers, caches and cores.

Costs are rough counts of cycles. They affect speed only, never a result beyond rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from ..ops import Shape
from .backend.processor import processor
from .jobs import Access, Reduction, footprint


def lanes_of(dtype: np.dtype) -> int:
    """How many entries one vector register holds."""
    return processor().vector_bytes // max(dtype.itemsize, 4)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def factors_along(axis: int, reduction: Reduction) -> tuple[Access, Access] | None:
    """The factor that changes along `axis` and the one that does not, if there is one of each."""
    a, b = reduction.operands
    assert isinstance(a, Access) and isinstance(b, Access)
    if bool(a.strides[axis]) == bool(b.strides[axis]):
        return None
    return (a, b) if a.strides[axis] else (b, a)


def product_lanes(shape: Shape, reduction: Reduction, usual: int | None) -> int | None:
    """The axis of a product's result that its vectors should run along.

    `usual` is the choice for an earlier result of this shape, which this one will probably meet.
    None where there is nothing to reuse, as in a matrix times a vector: a plain sum does that best.
    """
    if len(reduction.operands) != 2:
        return None
    lanes = lanes_of(reduction.operands[0].dtype)
    outputs, depth = math.prod(shape), math.prod(reduction.shape)
    last = max((axis for axis, size in enumerate(shape) if size > 1), default=None)
    costs = {}
    for axis, size in enumerate(shape):
        if not (factors := factors_along(axis, reduction)):
            continue
        vector = factors[0]
        entries = footprint(vector, shape)
        if outputs // entries < 3:
            continue
        multiplying = outputs // size * ceil_div(size, lanes) * (depth / 2 + 2)
        transposing = 0 if vector.strides[axis] == 1 else entries * depth * 6 / lanes
        # Later loops pay for a layout that they do not share, or whose rows fill no vector.
        unusual = 0 if axis == (last if usual is None else usual) else 2 * outputs
        narrow = 50 * outputs // size if size < lanes * 3 // 4 and usual is None else 0
        costs[axis] = multiplying + transposing + unusual + narrow
    return min(costs, key=costs.__getitem__, default=None)


def _has_small_tiles() -> bool:
    """With 16 registers, a tile spans about one cache line each way, and far jumps cost dearly."""
    return processor().registers <= 16


def repays_transposing(scalar: Access, columns: int, depth: int) -> bool:
    """Whether a product's other factor, which each tile of columns reads an entry at a time,
    should first be laid out along the sum."""
    return _has_small_tiles() and min(abs(scalar.strides[-1]), columns, depth) >= 128


def suits_tiles(access: Access) -> bool:
    """Whether a product should visit this array tile by tile. One that comes from beyond the
    cache, as a large weight's optimiser state does, is quicker to read row after row."""
    return not (_has_small_tiles() and access.buffer.source and access.buffer.size > 2**18)


def chunk_length(shape: Shape, reduction: Reduction) -> int:
    """How much of the first reduced axis to take at a time."""
    length, depth, outputs = reduction.shape[0], math.prod(reduction.shape), math.prod(shape)
    if len(reduction.operands) == 2:
        longest, ideal = 1024, min(max(256, 2 * math.isqrt(outputs)), 1024)
    else:
        longest, ideal = (4096, 2048) if outputs < 4 else (2048, 512)
    if depth <= longest:
        return length
    chunk = max(1, ideal * length // depth)
    even = [n for n in range(chunk, chunk // 2, -1) if length % n == 0]
    return next((n for n in even if length // n % 2 == 0), even[0] if even else chunk)


class Tile(NamedTuple):
    """The block of a product's result that stays in registers."""

    rows: dict[int, int]  # how far it reaches along each axis but the last
    width: int  # and along the last


def product_tile(shape: Shape, vector: Access, lanes: int) -> Tile:
    """The tile that wastes least: multiply-adds should outnumber loads, and hide their latency."""
    *_, width = shape
    row_axes = [axis for axis in range(len(shape) - 1) if not vector.strides[axis]]
    best = (math.inf, Tile({}, lanes))
    for vectors in range(1, min(ceil_div(width, lanes), 4) + 1):
        # One register holds the entry. One is spare, or a constant would push a total out.
        most = min((processor().registers - vectors - 2) // vectors, 16)
        whole, left_over = divmod(width, vectors * lanes)
        for rows in _row_tiles(shape, row_axes, most):
            height = math.prod(rows.values())
            count = math.prod(ceil_div(shape[axis], rows.get(axis, 1)) for axis in row_axes)
            cycles = whole * _cycles(height, vectors) + _cycles(height, ceil_div(left_over, lanes))
            if count * cycles < best[0]:
                best = (count * cycles, Tile(rows, vectors * lanes))
    return best[1]


def _cycles(height: int, vectors: int) -> float:
    loads = height + vectors
    return vectors and max(height * vectors / 2, loads / 2, 4) + loads / 8 + 0.5


def _row_tiles(shape: Shape, axes: list[int], most: int) -> list[dict[int, int]]:
    """Ways to fill at most `most` rows: part of the innermost axis, or all of it and more."""
    if not axes:
        return [{}]
    *outer, axis = axes
    tiles = [{axis: n} for n in range(1, min(most, shape[axis]) + 1)]
    if 2 * shape[axis] <= most:
        more = _row_tiles(shape, outer, most // shape[axis])
        tiles += [{**rows, axis: shape[axis]} for rows in more]
    return tiles


def shared_axis(counts: dict[int, int], threads: int) -> int | None:
    """The loop that threads should split: the first, of these trip counts, that splits evenly."""

    def waste(axis: int) -> float:
        return max(ceil_div(counts[axis], threads) * threads / counts[axis], 1.12)

    return min((axis for axis in counts if counts[axis] > 1), key=waste, default=None)
