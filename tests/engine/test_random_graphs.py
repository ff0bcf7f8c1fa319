"""Random programs, in which any result may be used again any number of times."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import checks
from tests.support.modes import needs_compiler
from tests.support.table import Call, Draw


def assigned(lib, a, b):
    out = (a + b).clone()
    out[..., 0] = b.mean() * 2
    return out


# Smooth, bounded, and closed over the shapes (), (n,), (n, 1), (1, n) and (n, n).
SCALAR_STEPS = [
    lambda lib, a, b: a + b,
    lambda lib, a, b: a * b.tanh(),
    lambda lib, a, b: a - 0.5 * b,
    lambda lib, a, b: a / (1 + b * b),
    lambda lib, a, b: a.sigmoid() ** b.sin(),
    lambda lib, a, b: (-(a**2)).exp() + (b * b + 1).log(),
    lambda lib, a, b: lib.maximum(a, b + 0.123),
    lambda lib, a, b: (a + 0.321).relu() - b,
    lambda lib, a, b: lib.where(a > 0.234, (b * b + 1).sqrt(), a),
]
TENSOR_STEPS = [
    lambda lib, a, b: a.sum() * 0.3 + b,
    lambda lib, a, b: a.mean(0, keepdim=True) - b,
    lambda lib, a, b: a.transpose(0, -1) * b.cos(),
    lambda lib, a, b: a.softmax(-1) + b.logsumexp(0),
    lambda lib, a, b: a.cumsum(-1) * 0.5 + b.flip(0),
    lambda lib, a, b: lib.stack([a.sum(), b.sum()]).tanh()[[0, 1, 0]].sum() + a,
    lambda lib, a, b: (a + b).tanh() @ (a + b).transpose(0, -1) if (a + b).ndim else a,
    lambda lib, a, b: assigned(lib, a, b) if (a + b).ndim else b,
]


@st.composite
def graphs(draw, scalars=False):
    draw = Draw(draw)
    n, count = draw.size(empty=False), draw.integer(1, 3)
    shapes = [() if scalars else draw.choice((n, n), (n,), (n, 1), ()) for _ in range(count)]
    steps = SCALAR_STEPS if scalars else SCALAR_STEPS + TENSOR_STEPS
    program = [
        (draw.choice(*steps), draw.integer(1, made), draw.integer(1, made))
        for made in range(count, count + draw.integer(3, 14))
    ]

    def fn(lib, *inputs):
        nodes = list(inputs)
        for step, a, b in program:
            nodes.append(step(lib, nodes[-a], nodes[-b]))
        return nodes[-1], sum(node.sum() for node in nodes[count::2])

    return Call(fn, *map(draw.array, shapes))


GRAPHS = graphs() | graphs(scalars=True)


@settings(max_examples=100)
@given(GRAPHS)
def test_autograd_equals_central_differences(call):
    checks.check_first_order(call)
    checks.check_second_order(call)


@needs_compiler
@pytest.mark.parametrize("count", [15, pytest.param(300, marks=pytest.mark.slow)])
def test_jit_equals_eager(count):
    settings(max_examples=count)(given(GRAPHS)(lambda call: checks.check_compiled(call)))()
