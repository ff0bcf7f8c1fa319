import itertools

import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.training import blobs, flat_weights, frozen, mlp, quiet_fit
from tinygrad_edu import nn, optim

MODES = [False, True]


class Through(nn.Linear):
    def __init__(self, before=lambda x: x, after=lambda x: x):
        tg.manual_seed(0)
        super().__init__(1, 1)
        self.before, self.after = before, after

    def forward(self, x):
        return self.after(super().forward(self.before(x)))


def train(model, X, **options):
    optimizer = optim.Adam(model.parameters())
    options = {"epochs": 1, "batch_size": 1, "shuffle": False} | options
    quiet_fit(model, X, np.ones_like(X), F.mse_loss, optimizer, **options)
    return optimizer


@pytest.mark.parametrize("compile", MODES)
@pytest.mark.parametrize("step", [1, 2, 201, 202, 437])  # snapshots are 200 steps apart
def test_it_names_the_step_and_op_and_keeps_the_last_weights_with_a_finite_loss(step, compile):
    X = np.linspace(1, 2, 450, dtype=np.float32)[:, None]
    X[step - 1] = -1
    model, expected = Through(tg.log), Through(tg.log)
    with pytest.raises(tg.TrainingDiverged, match=f"nan at step {step} .* was log") as raised:
        train(model, X, compile=compile)
    assert (raised.value.step, raised.value.op) == (step, "log")
    if step > 2:
        train(expected, X[: step - 2], compile=compile)
    assert frozen(model) == frozen(expected)


@pytest.mark.parametrize("compile", MODES)
def test_a_learning_rate_that_is_too_high(compile):
    (X, y), model = blobs(48), nn.Sequential(nn.Dropout(0.1), nn.Linear(4, 3))
    optimizer = optim.SGD(model.parameters(), lr=3.0, momentum=0.5)
    with pytest.raises(FloatingPointError, match="loss became inf") as raised:
        quiet_fit(model, X, np.eye(3)[y], F.mse_loss, optimizer, 100, 16, compile=compile)
    history = raised.value.history
    assert history.epochs == (raised.value.step - 1) // 3 > 1 and raised.value.op
    assert np.isfinite(history["loss"]).all() and np.isfinite(flat_weights(model)).all()
    assert {state["step"] for state in optimizer.state.values()} == {raised.value.step - 2}


@pytest.mark.parametrize("compile", MODES)
@pytest.mark.parametrize("step", [3, 5])  # the last step has no later loss to give it away
def test_a_finite_loss_with_an_infinite_gradient(step, compile):
    class Root(Through):
        def forward(self, x):
            return ((self.weight * 0 + x) * 1).sqrt() + self.bias

    X = np.ones((5, 1), np.float32)
    X[step - 1] = 0
    model, expected = Root(), Root()
    with pytest.raises(tg.TrainingDiverged, match=f"step {step} .* gradient was sqrt"):
        train(model, X, compile=compile)
    train(expected, X[: step - 1], compile=compile)
    assert frozen(model) == frozen(expected)


def test_a_branch_not_taken_gets_no_blame():
    model = Through(lambda x: tg.where(x > 0, x.sqrt(), -x), lambda x: (x * 1e-3).exp())
    with pytest.raises(tg.TrainingDiverged, match="was exp"):
        train(model, np.float32([[1], [-1e30]]))


def test_a_validation_loss_that_is_not_finite():
    ones = np.ones((2, 1), np.float32)
    with pytest.raises(tg.TrainingDiverged, match="validation loss became nan .* was log"):
        train(Through(tg.log), ones, validation=(-ones, ones))


@pytest.mark.parametrize("is_bad", [lambda call: call == 7, lambda call: call >= 7])
def test_a_loss_with_state_of_its_own_which_no_replay_repeats(is_bad):
    calls = itertools.count(1)

    def loss(outputs, targets):
        return F.cross_entropy(outputs, targets) / (0.0 if is_bad(next(calls)) else 1.0)

    model = mlp()
    with pytest.raises(tg.TrainingDiverged, match="at step 7 .* was div"):
        quiet_fit(model, *blobs(), loss)
    quiet_fit(expected := mlp(), *blobs(), epochs=3)
    assert frozen(model) == frozen(expected)
