import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tests.support.checks import assert_close
from tinygrad_edu import Value, nn

SAME_AS_PYTORCH = [
    lambda lib: lib.tensor([1, 2.5]),
    lambda lib: lib.tensor([[1], [2]]),
    lambda lib: lib.tensor([True]),
    lambda lib: lib.tensor([]),
    lambda lib: lib.tensor(range(3), dtype=lib.float, device="cpu"),
    lambda lib: lib.tensor([lib.tensor(1.0), lib.tensor(2.0)]),
    lambda lib: lib.tensor(0.1, dtype=lib.double),
    lambda lib: lib.from_numpy(np.arange(3.0)),
    lambda lib: lib.as_tensor([1, 2], dtype=lib.int),
    lambda lib: lib.FloatTensor([1, 2]),
    lambda lib: lib.LongTensor([[1, 2]]),
    lambda lib: lib.Tensor([1, 2]),
    lambda lib: lib.Tensor(2, 3).fill_(1),
    lambda lib: lib.arange(3) / 3,
    lambda lib: 2 / lib.arange(1, 3),
    lambda lib: lib.arange(3) / lib.arange(3).sum(),
    lambda lib: (lib.arange(3) > 0) * 0.5,
    lambda lib: 0.5 ** lib.arange(3),
    lambda lib: lib.arange(3).clamp(max=0.5),
    lambda lib: lib.tensor([0, 4], dtype=lib.uint8).sqrt(),
    lambda lib: lib.where(lib.arange(2) > 0, 0.1, 0),
    lambda lib: lib.where(lib.arange(2) > 0, 1, 0),
    lambda lib: lib.arange(3) * lib.tensor(0.1, dtype=lib.double),
    lambda lib: lib.sum(input=lib.add(input=lib.ones(2), other=lib.ones(2)), dim=0),
    lambda lib: lib.max(input=lib.ones(2), other=lib.zeros(2)),
    lambda lib: lib.where(condition=lib.ones(2) > 0, input=lib.ones(2), other=lib.zeros(2)),
    lambda lib: lib.zeros(2, 0),
    lambda lib: lib.zeros(size=(), dtype=lib.long),
    lambda lib: lib.ones([2, 1], dtype=lib.bool, device=lib.device("cpu")),
    lambda lib: lib.full((2,), 3),
    lambda lib: lib.full((2,), -lib.inf),
    lambda lib: lib.full_like(lib.arange(2), 7),
    lambda lib: lib.ones_like(lib.zeros(2), dtype=lib.uint8),
    lambda lib: lib.zeros(2).double().new_full((1, 2), 0.1),
    lambda lib: lib.eye(2, 3),
    lambda lib: lib.arange(1, 8, 3),
    lambda lib: lib.arange(0, 1, 0.25),
    lambda lib: lib.arange(lib.tensor(3)),
    lambda lib: lib.linspace(-1, 1, 5),
    lambda lib: lib.logspace(0, 2, 3),
    lambda lib: lib.tensor([-1.7, 0, 2.5]).long(),
    lambda lib: lib.tensor([0, 2]).bool().type(lib.float32),
    lambda lib: lib.arange(2).to("cpu", lib.half),
    lambda lib: lib.arange(2).to(lib.ones(1)).cpu().contiguous(),
    lambda lib: lib.arange(2).type_as(lib.ones(1).double()),
    lambda lib: lib.tensor([200, 200], dtype=lib.uint8).sum(),
    lambda lib: lib.tensor([True, True]).cumsum(0),
    lambda lib: lib.arange(2).mean(dtype=lib.float32),
    lambda lib: lib.arange(3) * lib.ones(3),
    lambda lib: lib.ones(2) + lib.tensor(1.0, dtype=lib.float64),
    lambda lib: lib.ones(2, 2).fill_diagonal_(0),
    lambda lib: lib.tensor([1, np.nan, 0]).sort(descending=True).indices,
    lambda lib: lib.tensor([1, np.nan, 0]).median().isnan(),
    lambda lib: lib.tensor([[1, 3, 3]]).max(1).indices,
    lambda lib: lib.isclose(lib.tensor([1.0, 2]), lib.tensor([1.0, 2.1])),
]


@pytest.mark.parametrize("make", SAME_AS_PYTORCH)
def test_values_and_dtypes_are_pytorchs(make, torch):
    assert not make(tg).requires_grad
    assert_close([make(tg)], [make(torch).numpy()])


def test_the_default_dtype():
    def dtypes():
        made = tg.tensor([0.5]), tg.randn(1), tg.Tensor(1), tg.arange(2) / 2, nn.Linear(1, 1).weight
        return {x.dtype for x in made}

    tg.set_default_dtype(tg.float64)
    try:
        assert dtypes() == {tg.get_default_dtype()} == {tg.float64}
    finally:
        tg.set_default_dtype(tg.float32)
    with pytest.raises(TypeError, match="int64"):
        tg.set_default_dtype(tg.long)
    assert dtypes() == {tg.float32}


def test_scalars_and_numpys_integers_become_float64():
    made = Value(3) / 4, (Value(1) > 0) * 0.1, tg.exp(1), np.arange(2) * Value(0.1)
    assert {x.dtype for x in made} == {tg.float64}
    assert np.where(Value([1, -1]) > 0, 1.0, 0.1).tolist() == [1, 0.1]


def test_every_value_is_a_tensor():
    assert isinstance(Value(1), tg.Tensor) and isinstance(tg.ones(1), tg.FloatTensor)
    assert not isinstance(np.ones(1), tg.Tensor) and not isinstance(tg.ones(1), tg.LongTensor)


def test_what_a_ported_script_asks():
    device = tg.device("cuda" if tg.cuda.is_available() else "cpu")
    x = tg.ones(2, 3, device=device, requires_grad=True, name="x")
    assert x.to(device) is x.to(x.device, non_blocking=True) is x and device.type == "cpu"
    assert (x.size(), x.size(-1), x.dim(), x.numel(), x.name) == ((2, 3), 3, 2, 6, "x")
    assert x.grad_fn is None and str((x * 2).grad_fn) == "mul" and x.retain_grad() is None
    assert tg.equal(x, x * 1) and not tg.equal(x, x[0]) and tg.allclose(x, x + 1e-7) and 1 in x
    assert f"{x.sum():.1f}" == "6.0" and "abc"[tg.tensor(1)] == "b"
    assert tg.tensor([x.sum(), x.mean()]).tolist() == [6, 1]


def test_a_long_float32_total_does_not_drift():
    assert tg.full((10**6,), 0.1).cumsum(0)[-1].item() == pytest.approx(1e5, rel=1e-6)


def test_a_negative_power_of_integers_is_a_fraction():
    two = tg.tensor([2])
    assert [(two**n).item() for n in (-1, -10, -two, 10)] == [0.5, 2**-10, 0.25, 1024]


def test_casts_between_floats_pass_the_gradient():
    x = Value(np.ones(2))
    (x.float() * 3).sum().backward()
    assert_close([x.grad], [np.full(2, 3.0)])
    assert not x.long().requires_grad


DRAWS = [
    lambda **how: tg.rand(50, **how),
    lambda **how: tg.randn(50, **how),
    lambda **how: tg.randint(9, (50,), **how),
    lambda **how: tg.randperm(50, **how),
    lambda **how: tg.normal(1, 2, (50,), **how),
    lambda **how: tg.bernoulli(tg.full((50,), 0.5), **how),
    lambda **how: tg.multinomial(tg.ones(50), 20, **how),
    lambda **how: tg.rand_like(tg.ones(50), **how),
    lambda **how: tg.zeros(50).normal_(**how),
    lambda **how: tg.zeros(50).uniform_(-1, 1, **how),
    lambda **how: tg.zeros(50).bernoulli_(0.5, **how),
    lambda **how: tg.zeros(50).random_(9, **how),
]


@pytest.mark.parametrize("draw", DRAWS)
def test_seeds_repeat_and_a_generator_is_a_stream_of_its_own(draw):
    tg.manual_seed(1)
    first, second = draw(), draw()
    tg.manual_seed(1)
    own = tg.Generator().manual_seed(1)
    twin = copy.deepcopy(own)
    assert draw(generator=own).equal(first) and draw(generator=twin).equal(first)
    assert draw().equal(first) and not first.equal(second)


def test_distributions():
    n = 40_000
    for x, mean, std in [
        (tg.rand(n), 0.5, 12**-0.5),
        (tg.randn(n), 0, 1),
        (tg.normal(tg.full((n,), 3.0), 0.5), 3, 0.5),
        (tg.zeros(n).uniform_(-1, 0), -0.5, 12**-0.5),
        (tg.zeros(n).bernoulli_(0.1), 0.1, 0.3),
    ]:
        assert x.dtype == tg.float32
        assert_allclose([x.mean().item(), x.std().item()], [mean, std], atol=0.015)
    assert tg.randperm(9).sort().values.tolist() == list(range(9))
    assert tg.randint(2, 5, (99,)).unique().tolist() == [2, 3, 4]


def test_multinomial_draws_in_proportion_and_never_a_zero_weight():
    weights, n = tg.tensor([0.0, 1, 3, 0]), 20_000
    rows = weights.expand(n, 4)
    pairs = rows.multinomial(2)
    for drawn in (weights.multinomial(n, True), rows.multinomial(1)[:, 0], pairs[:, 0]):
        shares = drawn.bincount(minlength=4).numpy() / n
        assert_allclose(shares, [0, 0.25, 0.75, 0], rtol=0.04)
    assert (pairs.sum(1) == 3).all()
