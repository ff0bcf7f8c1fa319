import numpy as np
import pytest

import tinygrad_edu.nn.functional as F
from tests.support.training import quiet_fit
from tinygrad_edu import nn, optim
from tinygrad_edu.training import penalised


def test_l2_reaches_the_ridge_solution_over_the_training_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 3))
    y = X @ [[1], [-2], [3]] + 10 + random.normal(size=(40, 1))
    model = nn.Linear(3, 1).double()
    history = quiet_fit(
        model,
        X,
        y,
        lambda outputs, targets: F.mse_loss(outputs, targets) / 2,
        optim.SGD(model.parameters(), lr=0.4),
        epochs=120,
        batch_size=None,
        validation=0.25,
        shuffle=False,
        l2=7.0,
    )
    design = np.c_[np.ones(30), X[:30]]
    theta = np.linalg.solve(design.T @ design + np.diag([0, 7, 7, 7]), design.T @ y[:30]).ravel()
    np.testing.assert_allclose([*model.bias.data, *model.weight.data[0]], theta, rtol=1e-7)
    assert history["penalty"][-1] == pytest.approx(7 / 60 * np.sum(theta[1:] ** 2))
    assert history["loss"][-1] == pytest.approx(np.mean((design @ theta - y[:30, 0]) ** 2) / 2)


def test_every_batch_bears_the_penalty_of_the_whole_set():
    model = nn.Linear(2, 1).double()
    weight, bias = model.weight.tolist(), model.bias.tolist()
    X, y = np.ones((10, 2)), np.ones((10, 1))
    quiet_fit(model, X, y, lambda outputs, _: outputs.sum() * 0, epochs=1, batch_size=4, l2=5)
    np.testing.assert_allclose(model.weight.data, np.multiply(weight, (1 - 0.1 * 5 / 10) ** 3))
    assert model.bias.tolist() == bias


def test_a_home_made_model_has_its_weights_told_from_its_biases():
    def parameter(*shape):
        return nn.Parameter(np.ones(shape))

    model = nn.Module()
    model.w, model.b, model.W1, model.b1 = (parameter(*s) for s in ([3], [], [2, 3], [1, 3]))
    model.basis, model.gamma, model.slope = parameter(2, 2), parameter(1, 3), parameter(3)
    model.weights, model.biases = [parameter(3)], [parameter(1, 3)]
    model.frozen = nn.Linear(1, 1).requires_grad_(False)
    assert list(penalised(model)) == ["w", "W1", "basis", "weights.0"]


def test_no_built_in_bias_or_norm_is_penalised():
    model = nn.Sequential(
        nn.Conv2d(1, 1, 3),
        nn.BatchNorm2d(1),
        nn.LayerNorm((2, 3)),
        nn.RMSNorm((2, 3)),
        nn.GRU(2, 2),
        nn.MultiheadAttention(2, 1),
    )
    assert list(penalised(model)) == [
        "0.weight", "4.weight_ih_l0", "4.weight_hh_l0", "5.in_proj_weight", "5.out_proj.weight",
    ]  # fmt: skip
