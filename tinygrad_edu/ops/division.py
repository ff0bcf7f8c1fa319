"""Primitives that divide in other ways: in whole numbers, as an angle, and by a matrix."""

import numpy as np

from .elementwise import pointwise, where
from .primitive import Data, Primitive
from .products import matmul, transposed


def _remainder(a: Data, b: Data) -> Data:
    # NumPy's loop is slow. For float32, float64 has digits enough to make the plain formula exact.
    if np.size(a) > 1000 and np.result_type(a, b) == np.float32:
        wide_a, wide_b = (np.asarray(x, np.float32).astype(np.float64) for x in (a, b))
        times = np.floor(wide_a / wide_b)
        if np.isfinite(wide_b).all() and max(times.max(initial=0), -times.min(initial=0)) < 2**24:
            return (wide_a - times * wide_b).astype(np.float32)
    return np.remainder(a, b)


floor_divide = pointwise(
    "floor_divide",
    np.floor_divide,
    lambda g, out, a, b: where(False, g, 0.0),
    lambda g, out, a, b: where(False, g, 0.0),
    shielded=False,
)
remainder = pointwise(
    "remainder",
    _remainder,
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
