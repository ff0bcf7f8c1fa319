"""Primitives that divide in other ways: in whole numbers, as an angle, and by a matrix."""

import numpy as np

from .elementwise import pointwise, where
from .primitive import Data, Primitive
from .products import matmul, transposed

floor_divide = pointwise(
    "floor_divide",
    np.floor_divide,
    lambda g, out, a, b: where(False, g, 0.0),
    lambda g, out, a, b: where(False, g, 0.0),
    shielded=False,
)
remainder = pointwise(
    "remainder",
    np.remainder,
    lambda g, out, a, b: g,
    lambda g, out, a, b: -g * floor_divide(a, b),
)
atan2 = pointwise(
    "atan2",
    np.arctan2,
    lambda g, out, y, x: g * x / (x * x + y * y),
    lambda g, out, y, x: -g * y / (x * x + y * y),
)


def _solve_rule(g: Data, out: Data, wanted: list[bool], a: Data, b: Data) -> list[Data]:
    for_b = solve(transposed(a), g)
    return [-matmul(for_b, transposed(out)) if wanted[0] else None, for_b]


# The x of a @ x = b. Both operands have at least two axes.
solve: Primitive = Primitive(
    "solve",
    np.linalg.solve,
    joint_rule=_solve_rule,
    pure=False,  # it can fail on its numbers, so `jit` runs it at once
    hint="a @ x = b needs a square a that is not singular, and a b with as many rows",
)
