"""When `fit` compiles, and that skipping the Python of built-in layers changes no number."""

import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.processes import run_python
from tests.support.training import blobs, flat_weights, frozen, mlp, quiet_fit
from tinygrad_edu import nn, optim
from tinygrad_edu.compiler.replay import Replay

X, y = blobs(48)


def test_a_short_job_stays_eager_and_a_long_one_compiles_only_its_usual_batch():
    assert quiet_fit(mlp(), *blobs(), epochs=20).compiled_steps == 0
    history = quiet_fit(mlp(), *blobs(2001), epochs=5, batch_size=2)
    assert (history.steps, history.compiled_steps) == (5005, 4999)  # the first counts the ops


def test_a_plain_install_trains_eagerly_unless_told_to_compile():
    done = run_python(
        "from tests.support.training import *\n"
        "print(quiet_fit(mlp(), *blobs(), epochs=1).steps)\n"
        "quiet_fit(mlp(), *blobs(), compile=True)",
        plain=True,
    )
    assert done.stdout == "2\n" and done.stderr.endswith('[fast]"` in your clone of tinygrad_edu\n')


@pytest.fixture
def replays(monkeypatch):
    """One entry for each step that ran without its Python body."""
    results, replay = [], Replay.__call__

    def noted(self, batch):
        result = replay(self, batch)
        results.extend([1] * (result is not None))
        return result

    monkeypatch.setattr(Replay, "__call__", noted)
    return results


def two_groups(model):
    groups = [{"params": [model[3].bias, model[0].weight], "lr": 0.1}]
    return optim.AdamW([*groups, {"params": [model[0].bias, model[3].weight]}])


def with_hook():
    model = mlp()
    model[1].register_forward_hook(lambda module, inputs, out: out * 2)
    return model


def conv():
    return nn.Sequential(nn.Unflatten(1, (1, 2, 2)), nn.Conv2d(1, 3, 2), nn.Flatten())


class Own(nn.Linear): ...


SKIPPED = {
    "everything at once": {
        "optimizer": two_groups,
        "l2": 2,
        "X": X.astype(float),
        "batch_size": 20,
    },
    "regression": {"loss": nn.MSELoss(), "y": np.eye(3, dtype=int)[y], "batch_size": None},
    "convolution": {"model": conv, "y": y.astype(np.uint8)},
}
NOT_SKIPPED = {
    "dropout": {"model": lambda: mlp(dropout=0.5)},
    "batch norm": {"model": lambda: nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3))},
    "a subclass": {"model": lambda: Own(4, 3)},
    "a hook": {"model": with_hook},
    "an ignored label": {"y": np.where(np.arange(48) == 5, -100, y)},
}


@pytest.mark.parametrize("case", [*SKIPPED, *NOT_SKIPPED])
def test_skipping_the_body_changes_no_number(case, replays):
    def train(hidden):
        options = {"X": X, "y": y, "batch_size": 16} | (SKIPPED | NOT_SKIPPED)[case]
        tg.manual_seed(0)
        model, loss = options.pop("model", mlp)(), options.pop("loss", F.cross_entropy)
        optimizer = options.pop("optimizer", lambda m: optim.SGD(m.parameters(), 0.1, 0.9))(model)
        kept = []  # snapshots taken between steps, which later steps must not change
        schedule = optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: kept.extend([model.state_dict()] * (step % 3 == 0)) or 0.9**step
        )
        options |= {"schedule": schedule, "schedule_every": "step", "compile": True, "epochs": 6}
        options["loss"] = (lambda *pair: loss(*pair)) if hidden else loss
        history = quiet_fit(model, optimizer=optimizer, **options)
        return frozen(model), frozen(optimizer), history, list(map(frozen, kept))

    with_body = train(hidden=True)
    assert not replays
    assert train(hidden=False) == with_body
    assert len(replays) >= 4 if case in SKIPPED else not replays


def test_compiled_training_equals_eager_across_snapshots_and_early_stopping(replays):
    weights, histories = [], []
    for compile in (False, True):
        options = {"validation": blobs(seed=1), "patience": 3, "batch_size": 1, "epochs": 99}
        optimizer = optim.SGD((model := mlp().double()).parameters(), 0.02)
        histories.append(quiet_fit(model, X, y, optimizer=optimizer, compile=compile, **options))
        weights.append(flat_weights(model))
    assert histories[0].stopped_early and len(replays) > 200
    np.testing.assert_allclose(histories[0]["val_loss"], histories[1]["val_loss"], rtol=1e-9)
    np.testing.assert_allclose(*weights, rtol=1e-8)


def test_a_bad_label_in_the_last_batch_of_a_compiled_run(replays):
    before = frozen(model := mlp())
    with pytest.raises(IndexError, match="label 3"):
        quiet_fit(model, X, np.r_[y[:-1], 3], batch_size=16, shuffle=False, compile=True)
    assert frozen(model) == before and not replays
