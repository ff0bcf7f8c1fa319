"""Adding `jit` never changes a number, whatever the Python around the ops does."""

import copy
import gc
import pickle
import threading
import weakref

import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn, optim
from tinygrad_edu.compiler import function, plans

X = np.random.default_rng(0).normal(size=(6, 4))
Y = np.array([0, 1, 2, 0, 1, 2])


def forced(f):
    return tg.jit(f, force=True)


def network():
    return nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.Dropout(0.3), nn.Linear(5, 3)).double()


def plain(item):
    if isinstance(item, list | tuple):
        return [plain(part) for part in item]
    return np.array(item.data if isinstance(item, Value) else item, float)


def assert_same(got, want):
    if isinstance(want, list):
        assert len(got) == len(want)
        for pair in zip(got, want):
            assert_same(*pair)
    else:
        np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-12, strict=True)


def same_as_eager(scenario):
    """Make a test of `scenario(jit, model, opt)`: its results, weights and gradients must agree."""

    def test():
        outcomes, jitted = [], []

        def jit(f):
            jitted.append(forced(f))
            return jitted[-1]

        for wrapper in (lambda f: f, jit):
            tg.manual_seed(0)
            model = network()
            results = scenario(wrapper, model, optim.Adam(model.parameters(), lr=0.05))
            gradients = [p.grad for p in model.parameters() if p.grad is not None]
            outcomes.append(plain([results, list(model.parameters()), gradients]))
        assert all(f.compiled_calls for f in jitted)
        assert_same(outcomes[1], outcomes[0])

    return test


def trainer(model, opt):
    def step(x=X, y=Y):
        opt.zero_grad()
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        opt.step()
        return loss

    return step


@same_as_eager
def test_results_are_kept_and_settings_are_never_stale(jit, model, opt):
    step, losses = jit(trainer(model, opt)), []
    for i in range(8):
        opt.param_groups[0].update(lr=0.1 / (i + 1), weight_decay=0.1 * (i > 5))
        model.train(i % 3 > 0)
        model[0].bias.requires_grad = i not in (3, 4)
        losses.append(step(X + i))
    return losses


@same_as_eager
def test_closures_and_branches_on_data(jit, model, opt):
    scale, results = 1.0, []

    @jit
    def f(x):
        out = model(x) * scale
        return out.exp() if out.sum() > 0 else -out

    for scale in (2.0, -2.0, 3, np.arange(3.0), -5):  # noqa: B007
        results.append(f(X))
    return results


@same_as_eager
def test_reading_before_backward_and_after_step(jit, model, opt):
    @jit
    def step():
        opt.zero_grad()
        hidden = model[0](X)
        loss = F.cross_entropy(model[1:](hidden), Y)
        before = loss.item()
        loss.backward()
        opt.step()
        return before, hidden.grad, model[0].weight.data.copy(), F.cross_entropy(model(X), Y)

    return [step() for _ in range(3)]


@same_as_eager
def test_an_intermediate_gradient_inside_the_call(jit, model, opt):
    @jit
    def step():
        hidden = model[0](X)
        model[1:](hidden).square().sum().backward()
        opt.step()
        return hidden.grad

    return [step() for _ in range(3)]


@same_as_eager
def test_gradients_add_up_across_calls_and_backward_passes(jit, model, opt):
    @jit
    def accumulate(x):
        out = model(x)
        out.backward(np.ones(out.shape) * x[0, 0])
        out.sum().backward()

    for i in range(3):
        accumulate(X + i)
        model[0].bias.grad[0] = i
    opt.step()
    return []


@same_as_eager
def test_eager_and_compiled_steps_interleave(jit, model, opt):
    eager = trainer(model, opt)
    twice = jit(lambda: [eager(), eager()])
    results = [eager(), twice(), eager()]
    saved = copy.deepcopy((model.state_dict(), opt.state_dict()))
    results.append(twice())
    model.load_state_dict(saved[0])
    opt.load_state_dict(saved[1])
    return [results, twice(), list(opt.state[model[0].weight].values())]


@same_as_eager
def test_a_step_changes_nothing_that_was_handed_out(jit, model, opt):
    step, kept = jit(trainer(model, opt)), []
    weight = model[0].weight
    for take in (
        lambda: weight.data,
        lambda: weight.data[1:],
        weight.detach,
        lambda: weight.grad,
        lambda: weight.T.detach(),
        lambda: model.state_dict()["3.bias"],
        lambda: opt.state_dict()["state"][0]["exp_avg"],
    ):
        step(), step()
        kept.append(take())
    earlier = (weight * weight).sum()
    step(), step()
    earlier.backward()
    return kept


@same_as_eager
def test_writes_to_inputs_after_use_do_not_reach_the_tape(jit, model, opt):
    @jit
    def step(x, y):
        loss = F.cross_entropy(model(x), y)
        x[:], y[:] = 0, 0
        model[0].weight.data[0] = 7
        loss.backward()
        opt.step()
        model[3].bias.data = np.ones(3)
        return loss

    return [step(X.copy(), Y.copy()) for _ in range(2)]


@same_as_eager
def test_updates_by_hand(jit, model, opt):
    @jit
    def step():
        model.zero_grad()
        F.cross_entropy(model(X), Y).backward()
        with tg.no_grad():
            for p in model[0].parameters():
                p -= 0.1 * p.grad
        for p in model[3].parameters():
            p.data -= 0.1 * p.grad
        opt.step()

    return [step() or 0 for _ in range(3)]


@same_as_eager
def test_two_optimisers_with_scalar_shared_and_unused_parameters(jit, model, opt):
    a, b, unused = nn.Parameter(0.5), nn.Parameter(np.float32(2)), nn.Parameter(np.ones(3))
    twin = nn.Parameter(np.zeros(3))
    unused.grad = np.arange(3.0)
    other = optim.SGD([a, b, twin, unused, model[0].bias], lr=0.01, momentum=0.5)

    @jit
    def step():
        opt.zero_grad()
        (model(X) * a * twin).sum().backward()
        opt.step()
        other.step()

    for _ in range(3):
        with tg.no_grad():
            twin *= 0
            twin += model[3].bias
        step()
    return [a, b, twin, unused]


@same_as_eager
def test_a_graph_from_outside_the_call_and_higher_derivatives(jit, model, opt):
    @jit
    def finish(hidden):
        slope = tg.grad(lambda h: model[1:](h).square().sum())(hidden)
        slope.square().sum().backward()
        return slope

    return [finish(model[0](X + i)) for i in range(2)]


@same_as_eager
def test_a_custom_op_may_use_any_numpy_and_any_closure(jit, model, opt):
    shift = 0
    roll = tg.define_op(
        "roll", lambda x: np.roll(x, shift, 1), lambda g, out, x: np.roll(g, -shift, 1)
    )
    step = jit(trainer(lambda x: roll(model(x)), opt))
    losses = []
    for shift in (0, 1, 2):  # noqa: B007
        losses.append(step())
    return losses


@same_as_eager
def test_errors_leave_weights_and_state_as_they_were(jit, model, opt):
    step = jit(trainer(model, opt))
    step()
    for label in (-1, 3):
        with pytest.raises(IndexError, match=f"label {label}"):
            step(X, np.full(6, label))
    with pytest.raises(ValueError, match=r"Linear\(4, 5\)"):
        step(X[:, :3])
    return [step(), opt.state[model[0].bias]["step"]]


@same_as_eager
def test_a_caught_error_does_not_derail_the_tape(jit, model, opt):
    @jit
    def f(x):
        out = model(x)
        with pytest.raises(ValueError, match=r"add cannot take shape \(6, 3\) and \(2,\)"):
            out * 2.0 + np.ones(2)
        (out * 3.0).sum().backward()
        return out + np.ones(3)

    return [f(X), f(X + 1)]


@same_as_eager
def test_one_array_in_two_places_and_strided_inputs(jit, model, opt):
    f = jit(lambda a, b: a * 2 - b)
    a, b = tg.tensor(X[:4]), tg.tensor(X[2:])
    return [f(a, a), f(a, b), f(a.T, b), f(a, b[:1].broadcast_to(4, 4))]


def test_a_value_that_leaves_the_call_refuses_graph_work():
    w = Value(np.ones(3))
    out = forced(lambda: (w * 2).sum())()
    assert out.item() == 6
    for use in (out.backward, lambda: out.grad, (out * w).sum().backward):
        with pytest.raises(RuntimeError, match="left a jit call"):
            use()
    assert w.grad is None


def test_transforms_see_through_a_jitted_function():
    assert tg.grad(forced(lambda x: x**3))(2.0) == 12


def test_numbers_are_inputs_so_one_program_serves_them_all():
    model = network()
    opt = optim.Adam(model.parameters())
    step, data = forced(trainer(model, opt)), tg.tensor(np.tile(X, (9, 1)))
    for i in range(9):
        opt.param_groups[0]["lr"] = 0.1 / (i + 1)
        step(data[6 * i : 6 * i + 6], np.roll(Y, i))
    assert (step.compiled_calls, step._plans.programs) == (9, 1)
    compile(step.source(), "source", "exec")
    assert any("matmul" in summary for summary, _ in step.profile(X, Y))


def test_changing_tapes_end_up_eager(monkeypatch):
    monkeypatch.setattr(plans, "FREE_PROGRAMS", 2)
    outcomes = []
    for wrapper in (lambda f: f, tg.jit):
        tg.manual_seed(0)
        model = network()
        step = wrapper(trainer(model, optim.Adam(model.parameters())))
        outcomes.append(plain([[step(X[:n], Y[:n]) for n in range(1, 7)], [*model.parameters()]]))
    assert step.compiled_calls == 2
    assert_same(*outcomes)


@pytest.mark.parametrize("limit", ["MOST_ENTRIES", "MOST_TERMS", "MOST_SCALAR_TERMS"])
def test_a_huge_tape_runs_eagerly(monkeypatch, limit):
    monkeypatch.setattr(plans, limit, 50)
    x = Value(1.0)

    @tg.jit
    def chain():
        y = x
        for _ in range(100):
            y = y + x
        y.backward()
        return y

    assert (chain().item(), chain().item(), x.grad, chain.compiled_calls) == (101, 101, 202, 0)


def test_without_llvmlite_it_runs_eagerly_and_says_so_once(monkeypatch, capsys):
    monkeypatch.setattr(function, "available", lambda: False)
    function._say_once_that_jit_is_eager.cache_clear()
    assert [tg.jit(lambda x: x + 1)(Value(i)).item() for i in range(3)] == [1, 2, 3]
    assert capsys.readouterr().err.count('pip install ".[fast]"') == 1


def test_threads_may_call_one_function_at_once():
    f, results = forced(lambda x: (x @ x.T).sum(1)), {}

    def work(i):
        results[i] = [f(tg.tensor(X + i)) for _ in range(100)]

    threads = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    for i in range(4):
        assert_same(plain(results[i]), [((X + i) @ (X + i).T).sum(1)] * 100)


class Doubler(nn.Module):
    @tg.jit
    def forward(self, x):
        return x * 2


def test_jitted_methods_and_copies():
    for f in (Doubler(), pickle.loads(pickle.dumps(tg.jit(Doubler())))):
        assert copy.deepcopy(f)(Value(2.0)).item() == 4


def test_a_call_keeps_no_input_alive():
    f, x = forced(lambda x: (x * 2).sum()), tg.ones(1000)
    array = weakref.ref(x._data)
    gc.disable()
    try:
        out = f(x)
        del x
        assert array() is None and out.item() == 2000
    finally:
        gc.enable()


@same_as_eager
def test_parameters_of_two_optimisers_that_share_an_array(jit, model, opt):
    twin = nn.Parameter(np.zeros(3))
    other = optim.SGD([twin], lr=0.1)

    @jit
    def step():
        opt.zero_grad(), other.zero_grad()
        (model(X) * twin).sum().backward()
        opt.step(), other.step()

    for _ in range(3):
        step()
        twin._data = model[3].bias._data  # as a write with no cast may leave them
    step()
    return [twin]
