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


def integers_first(array, key):
    """A view of the array and a key, with which NumPy indexes as PyTorch does."""
    if not (isinstance(key, tuple) and any(np.ndim(entry) for entry in key)):
        return array, key
    used = [entry for entry in key if entry is not None]
    array = array[tuple(int(e) if is_integer(e) else slice(None) for e in used)]
    return array, tuple(entry for entry in key if not is_integer(entry))


def is_integer(entry):
    return isinstance(entry, int | np.ndarray) and not np.ndim(entry)


def positions(shape, key):
    numbers, key = integers_first(np.arange(np.prod(shape, dtype=int)).reshape(shape), key)
    return np.asarray(numbers[key]).copy()


@row(ops.slice_, ops.unslice)
def basic_index(draw):
    x = draw.array()
    key = basic_key(draw, x.shape)

    def flat(lib, x):  # PyTorch lacks negative steps
        return lib.take(x, lib.tensor(positions(x.shape, key)))

    return Call(lambda lib, x: x[key], x, torch=flat)


@row(ops.take, ops.scatter_add)
def advanced_index(draw):
    x = draw.array(draw.shape(1, empty=False))
    key = advanced_key(draw, x.shape)
    return Call(lambda lib, x: x[key], x)


@row()
def arrays_apart(draw):
    i, every = draw.integers(2, 0, 3), slice(None)
    key = draw.choice((0, every, i), (every, i, every, i), (every, i, 1, i), (every, i, None, i))
    return Call(lambda lib, x: x[key], draw.array((3, 3, 4, 3)))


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


@row(ops.overwrite)
def basic_assignment(draw):
    x = draw.array()
    return writing(draw, x, basic_key(draw, x.shape))


@row(ops.put)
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


@row(ops.overwrite)
def filling_row_by_row(draw):
    reads = draw.flag()

    def fn(lib, x):
        out = lib.zeros_like(x)
        for i, part in enumerate(x):
            out[i] = part * part + (out[i - 1].clone() if reads else i)
        filled = out * 1
        out[::3] = 2 * x[0]
        return filled, out

    return Call(fn, draw.array((draw.choice(3, 1, 12), *draw.shape(0, 2))))


@row()
def mask_assignment(draw):
    def fn(lib, x, value):
        x = x.clone()
        x[x > 1] = value
        x[x < 0] *= 2
        return x

    return Call(fn, draw.array(draw.shape(1)), draw.array(()))


@row()
def split_and_chunk(draw):
    x = draw.array(draw.choice(draw.shape(1), (11,)))
    dim, count = draw.dim(x.ndim), draw.integer(1, 4)
    first = draw.integer(0, x.shape[dim])
    sizes = [first, x.shape[dim] - first]

    def fn(lib, x):
        parts = *x.split(count, dim), *lib.split(x, sizes, dim), *x.chunk(count, dim)
        return *parts, *x.unbind(dim), x.narrow(dim, *sizes)

    return Call(fn, x)


@row()
def flip_and_roll(draw):
    x = draw.array(draw.shape(1))
    dims = np.atleast_1d(draw.dims(x.ndim) or 0).tolist()
    shifts = [draw.integer(-6, 6) for _ in dims]
    return Call(lambda lib, x: (x.flip(dims), x.roll(shifts, dims), lib.roll(x, shifts[0])), x)


@row()
def repeat_and_expand(draw):
    x = draw.array(draw.shape(0, 2))
    counts = [draw.choice(2, 1, 0) for _ in range(x.ndim + draw.integer(0, 1))]
    sizes = [2, *(3 if size == 1 else -1 for size in x.shape)]
    return Call(lambda lib, x: (x.repeat(counts), x.tile((2,)), x.expand(*sizes).contiguous()), x)


@row()
def repeat_interleave(draw):
    x = draw.array(draw.shape(1))
    dim = draw.dim(x.ndim)

    def fn(lib, x, counts):
        return x.repeat_interleave(2), x.repeat_interleave(counts, dim=dim)

    return Call(fn, x, draw.integers(x.shape[dim], 0, 3))


@row()
def other_rearrangements(draw):
    x = draw.array(draw.shape(1, empty=False))
    a, b, step = draw.dim(x.ndim), draw.dim(x.ndim), draw.integer(1, 3)
    size = draw.integer(1, x.shape[a])

    def fn(lib, x):
        joined = lib.vstack([x, x]), lib.hstack([x, x]), lib.column_stack([x, x])
        grids = lib.meshgrid(x.flatten()[:3], x.flatten()[-2:], indexing="xy" if a else "ij")
        moved = x.movedim(a, b), x.unflatten(a, (1, -1)), x.unfold(a, size, step), x.select(a, -1)
        return *joined, *grids, *moved, x.diff(step, a), lib.cat([x.new_zeros(0), x], a)

    return Call(fn, x)


def index_for(draw, shape, dim):
    sizes = [draw.integer(min(size, 1), size) for size in shape]
    if shape:
        sizes[dim] = draw.size()
    return draw.integers(sizes, 0, shape[dim] if shape else 1)


@row()
def gather_and_scatter_add(draw):
    x = draw.array(draw.shape(empty=False))
    dim = draw.dim(x.ndim)
    index = index_for(draw, x.shape, dim)

    def fn(lib, x, index, src):
        return x.gather(dim, index), x.scatter_add(dim, index, src), x.scatter(dim, index, 1.5)

    return Call(fn, x, index, draw.array(index.shape))


@row()
def scatter(draw):
    x = draw.array(draw.shape(1, empty=False))
    dim = draw.dim(x.ndim)
    index = np.take(x.argsort(dim), range(draw.integer(1, x.shape[dim])), dim)

    def fn(lib, x, index, src):
        return lib.scatter(x, dim, index, src), x.take_along_dim(index, dim)

    return Call(fn, x, index, draw.array(index.shape))


@row()
def index_select_and_add(draw):
    x = draw.array(draw.shape(1, empty=False))
    dim = draw.dim(x.ndim)
    index = draw.integers(draw.size(), 0, x.shape[dim])

    def fn(lib, x, index, source):
        added = x.index_add(dim, index, source, alpha=2)
        return x.index_select(dim, index), added, x.index_fill(dim, index, 1.5)

    return Call(fn, x, index, draw.array(x.take(index, dim).shape))


@row()
def positions_and_counts(draw):
    def fn(lib, x):
        found = x.nonzero(), *x.nonzero(as_tuple=True), *lib.where(x > 1), x.count_nonzero()
        distinct = x.unique(return_inverse=True, return_counts=True)
        return *found, *distinct, x.flatten().bincount(minlength=2)

    return Call(fn, draw.integers(draw.shape(), 0, 4))
