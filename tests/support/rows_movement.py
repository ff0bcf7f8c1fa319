"""Rows for shapes, indexing and assignment."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tests.support.table import Call, row
from tinygrad_edu import ops


@row(ops.identity)
def clone(draw):
    return Call(lambda lib, x: x.clone(), draw.array())


@row(ops.reshape)
def reshape(draw):
    x = draw.array()
    shape = draw.choice(x.shape[::-1], (1, x.size), (-1,))
    return Call(lambda lib, x: (x.reshape(shape), x.view(shape), x.flatten()), x)


@row()
def squeeze_and_unsqueeze(draw):
    x = draw.array()
    dim, new = draw.dim(x.ndim), draw.dim(x.ndim + 1)
    return Call(lambda lib, x: (x.squeeze(), x.squeeze(dim), x.unsqueeze(new), x.flatten(dim)), x)


@row(ops.permute)
def permute(draw):
    x = draw.array()
    order, a, b = draw(st.permutations(range(x.ndim))), draw.dim(x.ndim), draw.dim(x.ndim)
    return Call(lambda lib, x: (x.permute(order), x.transpose(a, b), x.T), x)


@row(ops.broadcast_to)
def broadcast_to(draw):
    shape = draw.shape()
    return Call(lambda lib, x: lib.broadcast_to(x, shape), draw.array(draw.within(shape)))


@row(ops.cat)
def cat(draw):
    shape = draw.shape(1)
    dim = draw.dim(len(shape))
    sizes = [draw.size() for _ in range(draw.integer(1, 3))]
    shapes = [[*shape[:dim], size, *shape[dim:][1:]] for size in sizes]
    return Call(lambda lib, *parts: lib.cat(parts, dim), *map(draw.array, shapes))


@row()
def stack(draw):
    shape = draw.shape()
    dim = draw.dim(len(shape) + 1)
    return Call(lambda lib, a, b: lib.stack([a, b, a], dim), draw.array(shape), draw.array(shape))


def basic_key(draw, shape):
    return draw(arrays.basic_indices(shape, allow_newaxis=True))


def advanced_key(draw, shape):
    """Index arrays, a mask, integers and slices, in any mix."""
    if draw.integer(0, 3) == 3:
        start = draw.integer(0, len(shape) - 1)
        return (*[slice(None)] * start, draw.mask(shape[start : draw.integer(start + 1, 3)]))
    common = draw.shape(1, 2)
    entries = [
        draw.choice(draw.integers(draw.within(common), -n, n), slice(None), slice(1, None), -1)
        for n in shape[: draw.integer(1, len(shape))]
    ]
    if draw.flag():
        entries.insert(draw.integer(0, len(entries)), None)
    return tuple(entries)


def positions(shape, key):
    """PyTorch lacks negative steps, so NumPy says where each entry comes from."""
    return np.asarray(np.arange(np.prod(shape, dtype=int)).reshape(shape)[key]).copy()


def reading(x, key):
    def flat(lib, x):
        return lib.take(x, lib.tensor(positions(x.shape, key)))

    return Call(lambda lib, x: x[key], x, torch=flat)


@row(ops.slice_, ops.unslice)
def basic_index(draw):
    x = draw.array()
    return reading(x, basic_key(draw, x.shape))


@row(ops.take, ops.scatter_add)
def advanced_index(draw):
    x = draw.array(draw.shape(1, empty=False))
    return reading(x, advanced_key(draw, x.shape))


def writing(draw, x, key):
    where = positions(x.shape, key)

    def fn(lib, x, new):
        x = x.clone()
        x[key] = new
        return x

    def flat(lib, x, new):
        source = np.arange(x.numel())
        source[where.ravel()] = x.numel() + np.arange(where.size)  # the last write wins
        joined = lib.cat([x.flatten(), new.expand(where.shape).flatten()])
        return joined[source].reshape(x.shape)

    return Call(fn, x, draw.array(draw.within(where.shape)), torch=flat)


@row()
def basic_assignment(draw):
    x = draw.array()
    return writing(draw, x, basic_key(draw, x.shape))


@row()
def advanced_assignment(draw):
    x = draw.array(draw.shape(1, empty=False))
    return writing(draw, x, advanced_key(draw, x.shape))


@row()
def write_through_views(draw):
    def fn(lib, x, y):
        x = x.clone()
        x.T[1:][0] -= y.sum()
        x.view(-1)[::2] += 1
        x[0] = x[-1].clone() ** 2
        return x

    return Call(fn, draw.array((draw.size(empty=False), 3)), draw.array())
