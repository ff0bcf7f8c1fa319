import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.modes import in_both_modes, needs_compiler
from tests.support.training import blobs, mlp, quiet_fit
from tinygrad_edu import Value, data, nn, optim
from tinygrad_edu.bench.contenders import CASES
from tinygrad_edu.bench.networks import build, training_step
from tinygrad_edu.functions import devices


def test_without_a_gpu_the_error_says_what_is_missing(monkeypatch):
    monkeypatch.setattr(devices, "_has_gpu", lambda: False)
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"needs an NVIDIA GPU, and CuPy: .*\[cuda\]"):
        nn.Linear(1, 1).cuda()


@in_both_modes
def test_results_stay_on_their_device_and_gradients_cross(run):
    a, b = tg.ones(3, requires_grad=True), tg.full((3,), 2.0, device="cuda", requires_grad=True)

    def step():
        results = a * 3, a * b, (b * b).cpu(), a.to(b) + 1
        sum(x.sum() for x in results).backward()
        return results

    assert [x.device for x in run(step)] == ["cpu", "cuda", "cpu", "cuda"]
    assert_array_equal(a.grad, np.float32([6, 6, 6]), strict=True)
    assert_array_equal(b.grad, np.float32([5, 5, 5]), strict=True)
    assert repr(b) == "Value([2., 2., 2.], dtype=float32, device='cuda')"


def test_what_is_made_from_a_value_is_on_its_device():
    x = tg.ones(2, device="cuda")
    made = [tg.zeros_like(x), tg.randn_like(x), x.new_ones(3), tg.tensor(x), nn.Parameter(x)]
    made += [copy.deepcopy(x), x[0], x.double(), x > 0, x.clone(), tg.ones(1).type_as(x)]
    made += nn.BatchNorm1d(2, device="cuda").state_dict().values()
    assert all(value.is_cuda for value in made)
    assert not tg.zeros_like(x, device="cpu").is_cuda


def test_no_write_is_lost_or_moves_the_value():
    w = tg.zeros(2, 2, device="cuda", requires_grad=True)
    earlier, held = w * 1, w.data
    held[0, 0] = 1
    assert (w * 1).tolist() == [[1, 0], [0, 0]] and w.is_cuda
    held[0, 1] = 2
    del held
    (w * w).sum().backward()
    w.grad[1, 1] = -4
    w.data -= w.grad / 2
    with tg.no_grad():
        w[1][0] = 7
        w.T[0].add_(tg.ones(2))
    assert w.tolist() == [[1, 0], [8, 2]] and w.is_cuda and not earlier.any()
    assert nn.init.normal_(w).is_cuda and not tg.zeros(2, 2).copy_(earlier.detach()).is_cuda


@in_both_modes
def test_a_branch_not_taken_passes_no_nan(run):
    x = tg.tensor([[np.nan, np.inf], [1, 2]], device="cuda")
    w = tg.tensor([[1.0, 2], [3, 4]], device="cuda", requires_grad=True)
    run(lambda: tg.where(x.isfinite(), (x @ w).sqrt() ** 2, 0).sum().backward())
    assert_allclose(w.grad, [[1, 1], [2, 2]], rtol=1e-6)


@in_both_modes
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_odd_numbers_give_what_they_give_on_the_cpu(run, dtype):
    x = tg.tensor([np.nan, np.inf, -np.inf, 0, -0.0, 1.5, -2.5], dtype)

    def functions(x):
        column = x[:, None]
        singles = x.relu(), x.abs(), x.sign(), x.round(), x.sigmoid(), x.log(), x**2, 1 / x
        return *singles, x.maximum(column), x.minimum(column), x <= column, x.max(), x.argmin()

    for ours, expected in zip(run(functions, x.cuda()), functions(x), strict=True):
        assert ours.dtype == expected.dtype
        assert_allclose(ours.numpy(), expected.numpy(), rtol=4 * np.finfo(dtype).eps)


def test_bad_input_is_refused_as_on_the_cpu():
    x = tg.ones(2, 3, device="cuda")
    for attempt in (lambda: x + x.T, lambda: x @ x, lambda: tg.cat([x, x.T]), lambda: x.view(5)):
        with pytest.raises(ValueError, match=r"\(2, 3\)"):
            attempt()
    with pytest.raises(IndexError, match="3"):
        F.cross_entropy(x, tg.tensor([0, 3], device="cuda"))


def losses(name, device, wrap=lambda step: step):
    workload = CASES[name]
    model = build(tg, workload).to(device)
    step = wrap(training_step(tg, model, optim.Adam(model.parameters())))
    batches = [[tg.tensor(x, device=device) for x in batch] for batch in workload.data()[:2]]
    found = [step(*batch) for batch in batches * 3]
    assert {x.device for x in (*found, *model.parameters())} == {device}
    return [loss.item() for loss in found]


@pytest.mark.parametrize("name", ["digits-odd", "cnn-odd", "gpt-odd", "gru-odd"])
@pytest.mark.parametrize("wrap", [lambda f: f, pytest.param(tg.jit, marks=needs_compiler)])
def test_training_follows_the_cpu(name, wrap):
    assert_allclose(losses(name, "cuda", wrap), losses(name, "cpu"), rtol=1e-4)


@needs_compiler
@pytest.mark.parametrize("kind", [optim.SGD, optim.RMSprop, optim.AdamW])
def test_a_replayed_step_is_never_stale_and_overwrites_nothing(kind):
    def train(device, wrap):
        tg.manual_seed(0)
        layers = nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 3)
        model, (X, y) = nn.Sequential(*layers).double(), blobs(30)
        optimizer, kept = kind(model.parameters(), 0.1, weight_decay=0.1), []

        def step(X, y):
            optimizer.zero_grad()
            (loss := F.cross_entropy(model(X), y)).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
            return loss

        fast = wrap(step)
        for i in range(14):
            model.to(device if 1 <= i < 12 else "cpu").train(i != 9)
            model[0].to(device if 1 <= i < 10 else "cpu")
            optimizer.param_groups[0]["lr"] *= 0.9
            kept.append((step if i == 6 else fast)(X + i, y))
            if i in (3, 4):
                kept += [model[0].weight.T, model.state_dict()["3.bias"], Value(model[3].bias.grad)]
        return [x.detach().numpy() for x in (*kept, *model.state_dict().values())]

    for ours, expected in zip(train("cuda", tg.jit), train("cpu", lambda f: f), strict=True):
        assert_allclose(ours, expected, atol=1e-6)


@needs_compiler
def test_source_and_profile():
    step, x = tg.jit(lambda x: (x @ x).relu().sum()), tg.ones(4, 4, device="cuda")
    assert [step(x).item() for _ in range(3)] == [64] * 3 and step.compiled_calls == 3
    assert [name for name, _ in step.profile(x)] == ["(4, 4): contract", "(4, 4): relu", "(): sum"]
    assert "relu" in step.source() and [step(x * i).item() for i in (2, 3)] == [256, 576]


@pytest.mark.parametrize("compile", [False, pytest.param(True, marks=needs_compiler)])
def test_fit_and_files(compile, tmp_path):
    def fitted(device):
        model, (X, y) = mlp(0).double().to(device), blobs(64)
        loader = data.DataLoader(data.TensorDataset(tg.tensor(X, device=device), y), 16, True)
        options = {"epochs": 3, "compile": compile, "validation": (X, y), "l2": 0.1}
        quiet_fit(model, loader, None, metrics=["accuracy"], **options)
        quiet_fit(model, tg.tensor(X, device=device), y, **options)
        return model

    model, expected = fitted("cuda"), fitted("cpu").state_dict()
    tg.save(model.state_dict(), tmp_path / "weights")
    model.load_state_dict(tg.load(tmp_path / "weights"))
    assert all(p.is_cuda for p in model.parameters())
    for name, weight in tg.load(tmp_path / "weights", map_location="cuda").items():
        assert weight.is_cuda and tg.allclose(weight, expected[name])


def test_the_checks_and_views_read_a_graph_on_the_gpu():
    model, x = nn.Linear(3, 2).cuda(), tg.randn(4, 3, device="cuda")
    cube = tg.define_op("cube", lambda x: x**3, lambda g, out, x: g * 3 * np.square(x))
    assert tg.gradcheck(lambda x: cube(model(x)).tanh(), x.double().requires_grad_()).ok
    assert "tanh" in str(tg.explain(model(x).tanh().sum()))
    X = x.double()
    report = tg.compare(
        lambda w: (X @ w).mean(), {"w": np.ones(3)}, {"w": X.numpy().sum(0)}
    )  # fmt: skip
    assert report.wrong == ["w"] and report.causes
    with pytest.raises(tg.AnomalyError, match="log gave nan"), tg.detect_anomaly():
        (-x.abs()).log().sum()
