import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support import killable_run
from tests.support.training import blobs, frozen, mlp, quiet_fit
from tinygrad_edu import nn, optim

STYLES = ["arrays", "compiled", "replayed", "loader", "loop"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")


def start(style, folder, death):
    command = [sys.executable, "-m", killable_run.__name__, style, folder, death]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2])


def result(folder):
    return frozen(tg.load(folder / "result"))


def unbroken(style, folder):
    killable_run.main(style, folder / "unbroken")
    return result(folder / "unbroken")


@posix_only
@pytest.mark.parametrize("style", STYLES)
def test_a_killed_run_resumes_to_the_very_same_weights(style, tmp_path):
    # With four steps an epoch, the runs resume from inside an epoch, and from the very end of one.
    for death in ("step:7", "save:3"):
        assert start(style, tmp_path, death).wait() == -signal.SIGKILL
        assert (tmp_path / "checkpoint").exists() and not (tmp_path / "result").exists()
    assert start(style, tmp_path, "never").wait() == 0
    assert result(tmp_path) == unbroken(style, tmp_path)


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("style", STYLES)
def test_kills_from_outside_at_random_moments(style, tmp_path):
    def saved():
        return (tmp_path / "checkpoint").exists() and (tmp_path / "checkpoint").stat().st_mtime_ns

    kills, random = 0, np.random.default_rng(0)
    while not (tmp_path / "result").exists():
        before, process = saved(), start(style, tmp_path, "never")
        while saved() == before and process.poll() is None:
            time.sleep(0.001)
        time.sleep(random.uniform(0, 0.005))
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL)
        kills += 1
        if kills == 12:
            assert start(style, tmp_path, "never").wait() == 0
    assert kills > 2 and result(tmp_path) == unbroken(style, tmp_path)


def train(path, model=None, lr=0.01, **options):
    model = model or mlp(dropout=0.2)
    X, y = blobs()
    options = {"X": X, "y": y, "epochs": 4, "batch_size": 16, "validation": 0.2} | options
    optimizer = optim.Adam(model.parameters(), lr)
    history = quiet_fit(model, optimizer=optimizer, checkpoint=path, **options)
    return frozen(model), history


def test_a_finished_run_can_be_given_more_epochs(tmp_path, capsys):
    path = tmp_path / "new folder" / "run"
    first = train(path, epochs=2)
    assert train(path, epochs=2) == first
    assert "resuming from" in capsys.readouterr().err
    assert train(path) == train(None) != first


def test_a_run_that_stopped_early_stays_stopped_with_its_best_weights(tmp_path):
    options = {"lr": 0.2, "patience": 2, "epochs": 99}
    weights, history = train(tmp_path / "run", **options)
    again, resumed = train(tmp_path / "run", **options)
    assert (again, resumed) == (weights, history)
    assert resumed.stopped_early and resumed.best_epoch == history.best_epoch < history.epochs


def test_ctrl_c_saves_the_step_that_it_stopped_at(tmp_path, capsys):
    calls = itertools.count(1)

    def cross_entropy(outputs, targets):
        if next(calls) == 6:  # after one validation pass: the fifth step
            signal.raise_signal(signal.SIGINT)
        return F.cross_entropy(outputs, targets)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "run", loss=cross_entropy)
    signal.signal(signal.SIGINT, before)
    assert train(tmp_path / "run") == train(None)
    assert "after 5 steps" in capsys.readouterr().err


@pytest.mark.parametrize(
    "change, message",
    [
        ({"lr": 0.02}, "differs from this one in optimizer"),
        ({"y": blobs()[1][::-1]}, "in training set"),
        ({"batch_size": 8, "l2": 1}, "in batch_size and l2"),
        ({"validation": None}, "validation set"),
        ({"epochs": 3}, "past epochs=3"),
        ({"model": nn.Linear(4, 3)}, "in model"),
        ({"model": nn.Sequential(*mlp()[:3], nn.Linear(8, 5))}, r"has shape \(5,"),
    ],
)
def test_another_runs_checkpoint_is_refused(change, message, tmp_path):
    train(path := tmp_path / "run")
    change = {"model": mlp(seed=1)} | change
    before = frozen(change["model"]), path.read_bytes()
    with pytest.raises(ValueError, match=message):
        train(path, **change)
    assert (frozen(change["model"]), path.read_bytes()) == before


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "cut off"),
        (lambda path: path.write_text("my notes"), "not a safetensors file"),
        (lambda path: tg.save(mlp().state_dict(), path), "not a checkpoint"),
        (lambda path: tg.save(tg.load(path) | {"checkpoint": 2}, path), "newer"),
        (lambda path: tg.Checkpoint(path, model=mlp()).save(), r"holds \['model'\]"),
    ],
)
def test_a_bad_file_is_refused_and_never_overwritten(spoil, message, tmp_path):
    train(path := tmp_path / "run")
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        train(path)
    assert path.read_bytes() == before


def test_when_one_part_does_not_fit_no_part_changes(tmp_path):
    saved, model = mlp(), mlp(seed=1)
    tg.Checkpoint(tmp_path / "run", model=saved, optimizer=optim.SGD(saved.parameters())).save()
    before = frozen(model)
    with pytest.raises(ValueError, match="another optimiser"):
        tg.Checkpoint(
            tmp_path / "run", model=model, optimizer=optim.Adam(model.parameters())
        ).resume()
    assert frozen(model) == before


def test_plain_data_is_not_a_part():
    with pytest.raises(TypeError, match="epoch has no state_dict"):
        tg.Checkpoint("run", epoch=3)


def test_a_parameter_outside_the_model_is_resumed_too(tmp_path):
    def run(path, epochs):
        model, scale = mlp(), tg.Value(1.0)
        optimizer = optim.Adam([*model.parameters(), scale], 0.1)

        def loss(outputs, targets):
            return F.cross_entropy(outputs * scale, targets)

        quiet_fit(model, *blobs(), loss, optimizer, epochs, checkpoint=path)
        return frozen(model), scale.item()

    run(tmp_path / "run", 2)
    assert run(tmp_path / "run", 4) == run(None, 4)
