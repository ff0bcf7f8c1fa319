import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn


def rosenbrock(p):
    return (1 - p["x"]) ** 2 + 100 * (p["y"] - p["x"] ** 2) ** 2


@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
@pytest.mark.parametrize("method", ["lbfgs", "cg"])
def test_the_result_has_the_structure_of_the_start(method, scale):
    found = tg.minimize(lambda p: scale * rosenbrock(p), {"x": -1, "y": 1}, method, keep_path=True)
    assert found.converged and found.x == pytest.approx({"x": 1, "y": 1}, abs=1e-4)
    assert found.path[0].tolist() == [-1, 1] and len(found.path) == found.iterations + 1
    assert np.all(np.diff(found.costs) <= 0)


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"method": "cg"},
        {"method": "least_squares"},
        {"method": "gd", "lr": 0.3},
        {"method": "adagrad", "lr": 1},
    ],
)
def test_a_module_is_trained_in_place_but_for_its_frozen_parts(how):
    X = np.random.default_rng(0).normal(size=(20, 2))
    layer = nn.Linear(2, 1)
    layer.bias.requires_grad = False
    bias = layer.bias.item()
    y = X @ [[2], [-1]] + bias
    loss = tg.sub if how.get("method") == "least_squares" else F.mse_loss
    assert tg.minimize(lambda model: loss(model(X), y), layer, **how).converged
    np.testing.assert_allclose(layer.weight.data, [[2, -1]], rtol=1e-6)
    assert layer.weight.dtype == np.float32 and layer.bias.item() == bias


def test_stopping_short_is_reported():
    with pytest.warns(tg.ConvergenceWarning, match="max_iter"):
        assert not tg.minimize(rosenbrock, {"x": -1, "y": 1}, max_iter=2).converged
    with pytest.warns(tg.ConvergenceWarning, match="lower lr"):
        assert np.isfinite(tg.minimize(lambda x: x**4, 3, "gd", lr=1).x)
    with pytest.warns(tg.ConvergenceWarning):
        tg.minimize(lambda x: x, 0.0, max_iter=20)


def test_bad_input_is_refused():
    other = tg.Value(1.0)
    for f in (lambda x: 3.0, lambda x: other * 2):
        with pytest.raises(TypeError, match="from its argument"):
            tg.minimize(f, 1.0)
    with pytest.raises(ValueError, match="scalar cost"):
        tg.minimize(lambda x: x * x, np.ones(2))
    with pytest.raises(ValueError, match="nan at the start"):
        tg.minimize(lambda x: x.log(), -1.0)
    with pytest.raises(ValueError, match="need an lr"):
        tg.minimize(lambda x: x * x, 1.0, "gd")
