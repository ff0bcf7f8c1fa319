"""The optimisers follow PyTorch's, step by step."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_edu as tg
from tests.support.modes import needs_compiler
from tinygrad_edu import optim

SETTINGS = [
    ("SGD", {}),
    ("SGD", {"lr": 0.1, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "dampening": 0.3}),
    ("SGD", {"lr": 0.05, "momentum": 0.8, "nesterov": True, "weight_decay": 0.1}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 2, "eps": 0.1}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "eps": 0.01, "weight_decay": 0.1, "momentum": 0.5}),
    ("RMSprop", {"centered": True}),
    ("RMSprop", {"centered": True, "momentum": 0.9}),
    ("Adadelta", {"lr": 0.5, "rho": 0.8, "eps": 0.01, "weight_decay": 0.1}),
    ("Adam", {}),
    ("Adam", {"lr": 0.1, "betas": (0.5, 0.9), "eps": 0.01, "weight_decay": 0.1}),
    ("AdamW", {}),
    ("AdamW", {"lr": 0.1, "betas": (0.0, 0.9), "weight_decay": 0.3}),
]
each_setting = pytest.mark.parametrize("name, options", SETTINGS)
# A scalar, small arrays that are packed together, and a large one that is not.
SHAPES = [(), (3,), (2, 2), (9000,)]


class Run:
    """Two groups. One parameter has a gradient only at every other step, and the rate changes."""

    def __init__(self, lib, name, options, wrap=lambda step: step):
        random = np.random.default_rng(0)
        self.params = [lib.tensor(random.normal(size=s)).double().requires_grad_() for s in SHAPES]
        groups = [{"params": self.params[:2], "lr": 0.02}, {"params": self.params[2:]}]
        self.optimizer = getattr(lib.optim, name)(groups, **options)
        self.step = wrap(self._step)

    def _step(self, odd):
        self.optimizer.zero_grad()
        used = self.params if odd else self.params[:1] + self.params[2:]
        sum(((p - 1) ** 2 + (3 * p).sin()).sum() for p in used).backward()
        self.optimizer.step()

    def train(self, steps):
        for i in steps:
            self.step(i % 2 == 1)
            self.optimizer.param_groups[1]["lr"] *= 0.9
        return np.concatenate([p.detach().numpy().ravel() for p in self.params])


@each_setting
def test_the_trajectory_is_pytorchs(name, options, torch):
    ours, theirs = (Run(lib, name, options) for lib in (tg, torch))
    assert_allclose(ours.train(range(12)), theirs.train(range(12)), rtol=1e-8, atol=1e-10)


@needs_compiler
@each_setting
def test_jit_follows_the_same_trajectory(name, options):
    compiled = Run(tg, name, options, lambda step: tg.jit(step, force=True))
    expected = Run(tg, name, options).train(range(6))
    assert_allclose(compiled.train(range(6)), expected, rtol=1e-8, atol=1e-10)
    assert compiled.step.compiled_calls == 6


@each_setting
def test_a_state_dict_is_a_snapshot_that_resumes_exactly(name, options):
    run, resumed = Run(tg, name, options), Run(tg, name, options)
    run.train(range(3))
    saved = run.optimizer.state_dict()
    for ours, theirs in zip(resumed.params, run.params):
        ours.data = theirs.data
    expected = run.train(range(3, 7))
    resumed.optimizer.load_state_dict(saved)
    assert_array_equal(resumed.train(range(3, 7)), expected)


@each_setting
def test_the_state_has_pytorchs_names_and_numbers(name, options, torch):
    runs = [Run(lib, name, options) for lib in (tg, torch)]
    for run in runs:
        run.train(range(4))
    ours, theirs = (run.optimizer.state_dict()["state"] for run in runs)
    for number, state in theirs.items():
        for key, expected in state.items():
            assert_allclose(np.asarray(ours[number][key]), expected.numpy(), rtol=1e-8, atol=1e-10)


def test_a_step_changes_no_gradient_or_array_that_was_handed_out():
    for name, options in SETTINGS:
        run = Run(tg, name, options)
        run.train(range(2))
        held = [array for p in run.params[1:] for array in (p.data, p.grad)]
        copies = [array.copy() for array in held]
        run.optimizer.step()
        assert all(map(np.array_equal, held, copies))


def test_a_state_that_does_not_fit_changes_nothing():
    run, twin, other = Run(tg, "Adam", {}), Run(tg, "Adam", {}), Run(tg, "SGD", {"momentum": 0.9})
    for each in (run, twin, other):
        each.train(range(2))
    misshapen = run.optimizer.state_dict()
    misshapen["state"][3]["exp_avg"] = np.zeros(2)
    for saved in (misshapen, other.optimizer.state_dict()):
        with pytest.raises(ValueError, match="Adam.load_state_dict"):
            run.optimizer.load_state_dict(saved)
    assert_array_equal(run.train(range(2)), twin.train(range(2)))


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda w: optim.SGD([w], lr=-1), "lr must be 0 or more"),
        (lambda w: optim.SGD([w], lr=np.nan), "lr must be"),
        (lambda w: optim.SGD([w], nesterov=True), "needs a momentum"),
        (lambda w: optim.Adam([w], betas=(0.9, 1)), "betas"),
        (lambda w: optim.Adam([{"params": [w], "momentum": 0.9}]), "no option 'momentum'"),
        (lambda w: optim.SGD([]), "no parameters"),
        (lambda w: optim.SGD(w), "model.parameters"),
        (lambda w: optim.SGD([w * 2]), "computed Value"),
        (lambda w: optim.SGD([{"params": [w]}, {"params": [w]}]), "two groups"),
    ],
)
def test_bad_options(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(tg.Value(1))
