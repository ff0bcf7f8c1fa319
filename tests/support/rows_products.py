"""Rows for matrix products."""

import numpy as np

from tests.support.table import Call, row
from tinygrad_edu import ops


@row(ops.matmul, ops.back_matmul)
def matmul(draw):
    batch, (n, k, m) = draw.shape(0, 2), draw.shape(3, 3)
    left = draw.choice((*draw.within(batch), n, k), (n, k), (k,))
    right = draw.choice((*draw.within(batch), k, m), (k, m), (k,))
    return Call(lambda lib, a, b: a @ b, draw.array(left), draw.array(right))


@row(ops.linear)
def linear_primitive(draw):
    batch, (inputs, outputs) = draw.shape(), draw.shape(2, 2, empty=False)
    arrays = map(draw.array, [(*batch, inputs), (outputs, inputs), (outputs,)])
    return Call(lambda lib, *xs: lib.nn.functional.linear(*xs), *arrays)


@row()
def products_of_fixed_rank(draw):
    def fn(lib, a, b, v):
        vectors = lib.dot(v, v), lib.outer(v, b[0].sum(1)), a[0].mv(v)
        return *vectors, a[0].mm(b[1]), lib.bmm(a, b), lib.addmm(v.sum(), a[0], b[0], beta=2)

    n, k, m = draw.shape(3, 3)
    return Call(fn, draw.array((2, n, k)), draw.array((2, k, m)), draw.array((k,)))


@row()
def triangles_and_diagonals(draw):
    x, k = draw.array(draw.shape(2)), draw.integer(-3, 3)

    def fn(lib, x):
        matrix = x.flatten(0, -2)
        square = matrix.diag(k), matrix.sum(0).diag(k), matrix.trace()
        return x.tril(k), lib.triu(x, k), (x > 0).tril(k), x.diagonal(k, -1, 0), *square

    return Call(fn, x)


EQUATIONS = """ij,jk->ik bij,bjk->bik ij->ji ii->i ii i,i i,j ij,ij->i ...ij,...jk ij,jk,kl->il
    bhqd,bhkd->bhqk iij,j->i ij,kl->jl ...i->... i...,i...->... ab,bc,ca-> a,,b->ba Ba,aA"""


@row()
def einsum(draw):
    equation = draw.choice(*EQUATIONS.split())
    sizes, batch = {letter: draw.size() for letter in sorted(set(equation))}, draw.shape(0, 2)
    shapes = []
    for text in equation.split("->")[0].replace("...", ".").split(","):
        axes = [draw.within(batch) if c == "." else (sizes[c],) for c in text]
        shapes.append(sum(axes, ()))
    return Call(lambda lib, *xs: lib.einsum(equation, *xs), *map(draw.array, shapes))


@row()
def einsum_with_broadcasting(draw):
    a, b = (draw.array([draw.choice(size, 1) for size in (2, 3)]) for _ in range(2))
    equation = draw.choice("ij,ij->i", "ij,ij->", "ij,ij->ji", "ij,kj->ik")
    return Call(lambda lib, a, b: lib.einsum(equation, a, b), a, b)


@row()
def tensordot(draw):
    i, j, k = draw.shape(3, 3)
    dims = draw.choice(0, 1, ([1, 0], [0, -1]))
    return Call(lambda lib, a, b: lib.tensordot(a, b, dims), *map(draw.array, [(i, j), (j, k, i)]))


@row(ops.solve)
def solve_and_inv(draw):
    batch, n = draw.shape(0, 1), draw.size(empty=False)
    a = draw.array((*batch, n, n)) + 10 * np.eye(n)
    b = draw.array(draw.choice((*batch, n, 2), (n,), (*batch, n)))

    def fn(lib, a, b):
        norms = lib.linalg.norm(b), lib.linalg.vector_norm(a, 1, -1)
        return lib.linalg.solve(a, b), lib.linalg.inv(a), *norms

    return Call(fn, a, b)
