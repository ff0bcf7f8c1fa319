"""Rows for reductions, softmax and its relatives, and the primitives behind the basic losses."""

import numpy as np

import tinygrad_edu as tg
from tests.support.table import Call, row
from tinygrad_edu import ops


def reduction(name, *covers, empty=True):
    @row(*covers, name=name)
    def build(draw):
        x = draw.array(draw.shape(empty=empty))
        dim, keepdim = draw.dims(x.ndim), draw.flag()
        dim = tuple(range(x.ndim)) or 0 if dim is None and name == "logsumexp" else dim
        return Call(lambda lib, x: getattr(lib, name)(x, dim, keepdim=keepdim), x)


reduction("sum", ops.sum_)
reduction("mean", ops.mean, empty=False)
reduction("amax", ops.amax, empty=False)
reduction("amin", ops.amin, empty=False)
reduction("logsumexp", ops.logsumexp, empty=False)


@row()
def short_rows(draw):
    """Many short rows take a path of their own."""
    x = draw.array(draw.choice((200, 3), (20, 10, 2), (400, 1)))
    return Call(lambda lib, x: (x.sum(-1), x.amax(-1, keepdim=True), x.softmax(-1)), x)


@row(ops.argmax, ops.argmin)
def max_and_min(draw):
    x = draw.array(draw.shape(empty=False))
    dim, keepdim = draw.dim(x.ndim), draw.flag()

    def fn(lib, x):
        whole = x.max(), x.min(), x.argmax(), x.argmin(keepdim=keepdim)
        return *whole, *x.max(dim, keepdim), *x.min(dim, keepdim), x.argmax(dim, keepdim)

    return Call(fn, x)


@row()
def any_and_all(draw):
    mask = draw.mask(draw.shape())
    dim = draw.dims(mask.ndim)
    return Call(lambda lib, x: (x.any(dim), x.all(dim, True), x.sum(dim)), mask)


@row()
def var_and_std(draw):
    x = draw.array(draw.shape(empty=False))
    dim, keepdim = draw.dims(x.ndim), draw.flag()
    several = x.size > x.sum(dim if x.ndim else None).size
    options = draw.choice({"correction": 0}, {"unbiased": False}, *[{}] * several)
    options = {"keepdim": keepdim, **options}
    return Call(lambda lib, x: (x.var(dim, **options), x.std(dim, **options)), x)


@row()
def norm(draw):
    x = draw.array(draw.shape(empty=False), 0.2, 2) * draw.choice(1, -1)
    p, dim = draw.choice(2, 1, 3, 0.5, -1, 0, np.inf, -np.inf), draw.dims(x.ndim)
    keepdim = draw.flag()
    return Call(lambda lib, x: (x.norm(), x.norm(p, dim, keepdim)), x)


@row(ops.softmax, ops.log_softmax)
def softmax_and_its_log(draw):
    x = draw.array() * draw.choice(1, 10)
    dim = draw.dim(x.ndim)
    return Call(lambda lib, x: (x.softmax(dim), x.log_softmax(dim)), x)


def scores_and_labels(draw):
    rows, classes = draw.size(), draw.size(empty=False)
    return draw.array((rows, classes)), draw.integers(rows, 0, classes)


@row(ops.cross_entropy, ops.one_hot)
def cross_entropy_primitive(draw):
    def fn(lib, x, labels):
        return lib.nn.functional.cross_entropy(x, labels, reduction="none")

    return Call(fn, *scores_and_labels(draw))


@row(ops.pick)
def pick(draw):
    def fn(lib, x, labels):
        return ops.pick(x, labels) if lib is tg else x[range(len(x)), labels]

    return Call(fn, *scores_and_labels(draw))


def with_logits(lib, z, y):
    return lib.nn.functional.binary_cross_entropy_with_logits(z, y, reduction="none")


@row(ops.logistic_loss)
def logistic_loss(draw):
    z = draw.array(None, -5, 5)
    return Call(with_logits, z, draw.array(z.shape, 0.1, 0.9))


@row(ops.sigmoid_loss)
def sigmoid_loss(draw):
    """Its rule for the logits is 0 unless the sigmoid has rounded to 1, so some logits are 50."""

    def fn(lib, z, y):
        return lib.nn.functional.binary_cross_entropy(z.sigmoid(), y, reduction="none")

    z = draw.array(None, -5, 5)
    z = z + 50 * draw.mask(z.shape)
    return Call(fn, z, draw.array(z.shape, 0.1, 0.9), torch=with_logits)


def with_zeros(draw):
    x = draw.array(draw.choice(draw.shape(), (7,)))
    return np.where(draw.mask(x.shape) & draw.mask(x.shape) & draw.flag(), 0.0, x)


@row(ops.prod)
def prod(draw):
    x = with_zeros(draw)
    dim, keepdim = draw.dim(x.ndim), draw.flag()
    return Call(lambda lib, x: (x.prod(), x.prod(dim, keepdim)), x)


@row(ops.cumsum, ops.cumprod)
def cumsum_and_cumprod(draw):
    x = with_zeros(draw)
    dim = draw.dim(x.ndim)
    return Call(lambda lib, x: (x.cumsum(dim), lib.cumprod(x, dim)), x)


@row(ops.ranking)
def sort_and_topk(draw):
    x = draw.array(draw.choice(draw.shape(), draw.shape(), (2, 40)))
    dim, descending = draw.dim(x.ndim), draw.flag()
    k = draw.integer(0, min(x.shape[dim], 4)) if x.ndim else 1

    def fn(lib, x):
        return *x.sort(dim, descending), *x.topk(k, dim, descending), x.argsort(dim, descending)

    return Call(fn, x)


@row()
def ties_keep_their_order(draw):
    x, descending = draw.integers(draw.shape(1), 0, 2), draw.flag()
    return Call(lambda lib, x: x.sort(dim=-1, descending=descending, stable=True), x)


@row()
def median(draw):
    x = draw.array(draw.shape(empty=False))
    dim, keepdim = draw.dim(x.ndim), draw.flag()
    return Call(lambda lib, x: (x.median(), *x.median(dim, keepdim)), x)
