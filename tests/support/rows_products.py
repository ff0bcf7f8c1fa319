"""Rows for matrix products."""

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
