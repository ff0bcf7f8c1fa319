import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.nn import init


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("uniform_", {"a": -1, "b": 3}),
        ("normal_", {"mean": 1, "std": 0.02}),
        ("trunc_normal_", {"mean": 1, "std": 2, "a": 0, "b": 4}),
        ("xavier_uniform_", {"gain": 2}),
        ("xavier_normal_", {}),
        ("kaiming_uniform_", {"a": 5**0.5}),
        ("kaiming_normal_", {"mode": "fan_out", "nonlinearity": "relu"}),
        ("orthogonal_", {"gain": 2}),
        ("constant_", {"val": 3}),
    ],
)
def test_draws_have_pytorchs_distribution(name, options, torch):
    torch.manual_seed(0)
    ours = getattr(init, name)(tg.nn.Parameter(tg.zeros(200, 30, 5)), **options).numpy()
    theirs = getattr(torch.nn.init, name)(torch.zeros(200, 30, 5), **options).numpy()
    levels = [0.02, 0.25, 0.5, 0.75, 0.98]
    assert ours.dtype == np.float32
    np.testing.assert_allclose(
        np.quantile(ours, levels), np.quantile(theirs, levels), atol=0.08 * theirs.std()
    )


@pytest.mark.parametrize(
    "name", ["trunc_normal_", "xavier_uniform_", "kaiming_normal_", "orthogonal_"]
)
def test_a_generator_of_ones_own_decides_the_draws(name):
    def draws():
        return getattr(init, name)(tg.zeros(2, 2), generator=tg.Generator().manual_seed(1)).tolist()

    assert draws() == draws()


@pytest.mark.parametrize("shape", [(3, 5), (5, 3), (4, 4)])
def test_orthogonal(shape):
    singular_values = np.linalg.svd(init.orthogonal_(tg.zeros(shape), 2).numpy())[1]
    np.testing.assert_allclose(singular_values, 2, rtol=1e-6)


def test_the_data_or_a_slice_of_a_parameter_can_be_filled():
    layer = tg.nn.Linear(2, 3)
    init.eye_(layer.weight.data)
    init.zeros_(layer.bias)
    init.ones_(layer.bias[1:])
    assert layer.weight.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert layer.bias.tolist() == [0, 1, 1]
