import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import optim
from tinygrad_edu.optim import lr_scheduler
from tinygrad_edu.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR, StepLR

SCHEDULES = {
    "step": lambda s, o: [s.StepLR(o, 3, 0.5)],
    "multi-step": lambda s, o: [s.MultiStepLR(o, [0, 4, 4, 9])],
    "exponential": lambda s, o: [s.ExponentialLR(o, 0.9)],
    "cosine": lambda s, o: [s.CosineAnnealingLR(o, 5, 0.01)],
    "warm-up": lambda s, o: [s.LinearLR(o, 0.1, total_iters=4)],
    "linear to zero": lambda s, o: [s.LinearLR(o, 1, 0, 7)],
    "constant": lambda s, o: [s.ConstantLR(o, 0.2, 3)],
    "lambda": lambda s, o: [s.LambdaLR(o, [lambda t: 1 / (1 + t), lambda t: min(t / 4, 1)])],
    "two at once": lambda s, o: [s.LinearLR(o), s.CosineAnnealingLR(o, 7), s.StepLR(o, 4)],
    "sequential": lambda s, o: [
        s.SequentialLR(o, [s.LinearLR(o), s.CosineAnnealingLR(o, 6), s.ConstantLR(o)], [3, 8])
    ],
}


def optimizer(library=tg):
    a, b = (library.ones(1, requires_grad=True) for _ in range(2))
    return library.optim.SGD([{"params": [a]}, {"params": [b], "lr": 0.3}], lr=0.1)


def rates(schedules, epochs):
    seen = []
    for _ in range(epochs):
        seen.append([group["lr"] for group in schedules[0].optimizer.param_groups])
        schedules[0].optimizer.step()
        for schedule in schedules:
            schedule.step()
    return seen


@pytest.mark.parametrize("name", SCHEDULES)
def test_rates_are_pytorchs(torch, name):
    ours = rates(SCHEDULES[name](lr_scheduler, optimizer()), 25)
    theirs = rates(SCHEDULES[name](torch.optim.lr_scheduler, optimizer(torch)), 25)
    np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-16)


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_saved_schedule_goes_on_exactly(tmp_path, name):
    first, second = (SCHEDULES[name](lr_scheduler, optimizer()) for _ in range(2))
    rates(first, 4)
    tg.save([schedule.state_dict() for schedule in first], tmp_path / "state")
    for schedule, state in zip(second, tg.load(tmp_path / "state")):
        schedule.load_state_dict(state)
    assert rates(second, 12) == rates(first, 12)


@pytest.mark.parametrize(
    "options",
    [
        {"patience": 1},
        {"patience": 0, "factor": 0.5, "cooldown": 2, "min_lr": 0.02},
        {"patience": 2, "mode": "max", "threshold": 0.1},
        {"patience": 1, "threshold": 0.3, "threshold_mode": "abs"},
    ],
)
def test_a_plateau_cuts_the_rate_as_in_pytorch_and_resumes(torch, tmp_path, options):
    theirs = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer(torch), **options)
    ours = lr_scheduler.ReduceLROnPlateau(optimizer(), **options)
    for score in np.random.default_rng(0).normal(2, 1, 20):
        tg.save(ours.state_dict(), tmp_path / "state")
        ours = lr_scheduler.ReduceLROnPlateau(optimizer())
        ours.load_state_dict(tg.load(tmp_path / "state"))
        ours.step(tg.Value(score))
        theirs.step(score)
        assert ours.get_last_lr() == pytest.approx(theirs.get_last_lr())
    assert ours.get_last_lr()[0] < 0.1


def test_a_state_that_does_not_fit_changes_nothing():
    def sequence(last):
        opt = optimizer()
        return SequentialLR(opt, [LinearLR(opt), last(opt, 3)], [2])

    other, schedule = sequence(StepLR), sequence(CosineAnnealingLR)
    rates([other], 5)
    before = schedule.state_dict()
    with pytest.raises(ValueError, match="CosineAnnealingLR needs a state of its own kind"):
        schedule.load_state_dict(other.state_dict())
    assert schedule.state_dict() == before


@pytest.mark.parametrize(
    "build",
    [
        lambda o: StepLR(o, 0),
        lambda o: CosineAnnealingLR(o, 0),
        lambda o: LinearLR(o, 0),
        lambda o: lr_scheduler.ReduceLROnPlateau(o).step(),
        lambda o: lr_scheduler.LambdaLR(o, [abs]),
        lambda o: SequentialLR(o, [StepLR(o, 1)], [2]),
        lambda o: SequentialLR(o, [StepLR(optim.SGD([tg.Value(1)]), 1)], []),
    ],
)
def test_bad_settings_are_refused(build):
    with pytest.raises(ValueError, match="LR.* needs"):
        build(optimizer())
