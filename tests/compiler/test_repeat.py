"""Once calls repeat, jit only checks them. Any change, on any call, must still be noticed."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn, optim

X = np.random.default_rng(0).normal(size=(6, 4))
Y = np.array([0, 1, 2, 0, 1, 2])

# What can happen inside a call, and then between two calls.
INSIDE = [
    "rows", "float32", "strided", "value", "tracked_input", "scale", "activation", "axis",
    "detach", "no_grad", "keep_hidden", "keep_logits", "keep_detached", "keep_weight", "read",
    "hidden_grad", "slope", "seed", "free", "twice", "accumulate", "no_step", "two_steps", "clip",
    "set_grad", "write_weight", "after_step", "bad_label", "only_forward",
    "same_array", "zero_after",
]  # fmt: skip
BETWEEN = [
    "lr", "decay", "eval", "freeze", "read_weight", "hold_weight", "hold_view",
    "write_weight_after", "hold_grad", "write_grad", "state_dict", "load", "eager_step",
]  # fmt: skip


class Run:
    def __init__(self, wrapper):
        tg.manual_seed(0)
        self.first, self.last = nn.Linear(4, 4).double(), nn.Linear(4, 3).double()
        self.model = nn.Sequential(self.first, nn.Dropout(0.2), self.last)
        self.opt = optim.Adam(self.model.parameters(), lr=0.01)
        self.step, self.seen = wrapper(self.body), []

    def body(self, x, has):
        if "accumulate" not in has:
            self.opt.zero_grad()
        x = x[:5] if "rows" in has else x
        x = x.astype(np.float32) if "float32" in has else x
        x = tg.tensor(np.repeat(x, 2, 1))[:, ::2] if "strided" in has else x
        x = (
            tg.tensor(x, requires_grad="tracked_input" in has)
            if has & {"value", "tracked_input"}
            else x
        )
        with tg.no_grad() if "no_grad" in has else tg.enable_grad():
            hidden = self.first(x)
        hidden = hidden.sin() if "activation" in has else hidden.tanh()
        shift = tg.tensor(X[0])
        used = (hidden.detach() if "detach" in has else hidden) * (3.0 if "scale" in has else 2.0)
        used = used + shift - (shift if "same_array" not in has else tg.tensor(X[1]))
        logits = self.model[1:](used + hidden.mean(int("axis" in has), keepdim=True))
        labels = Y[: len(x)] + 3 * ("bad_label" in has)
        loss = F.cross_entropy(logits, labels) + logits.square().mean()
        if "only_forward" in has:
            return loss
        if "read" in has:
            self.seen.append(loss.item())
        if "slope" in has and hidden.requires_grad:
            self.seen += tg.autograd.grad(loss, [hidden, logits])
        if "write_weight" in has:
            self.last.weight.data[0] += 0.1
        loss.backward(2.0 if "seed" in has else None, retain_graph="free" not in has)
        if "twice" in has and "free" not in has:
            loss.backward()
        if "hidden_grad" in has and "free" not in has:
            self.seen.append(logits.grad)
        if "clip" in has:
            nn.utils.clip_grad_norm_(self.model.parameters(), 0.1)
        if "set_grad" in has:
            self.last.bias.grad = np.arange(3.0)
        kept = {"keep_hidden": hidden, "keep_logits": logits}
        self.seen += [kept[name] for name in sorted(has & kept.keys())]
        self.seen += [used.detach()] if "keep_detached" in has else []
        self.seen += [self.last.weight.detach()] if "keep_weight" in has else []
        for _ in range(("no_step" not in has) + ("two_steps" in has)):
            self.opt.step()
        if "zero_after" in has:
            self.opt.zero_grad()
        return self.last.bias * 2 if "after_step" in has else loss

    def call(self, number, has):
        weight = self.last.weight
        self.opt.param_groups[0].update(lr=0.01 + 0.01 * ("lr" in has), weight_decay="decay" in has)
        self.model.train("eval" not in has)
        self.first.bias.requires_grad = "freeze" not in has
        try:
            self.seen.append((self.body if "eager_step" in has else self.step)(X + number / 9, has))
        except IndexError:
            self.seen.append(-1)
        self.seen += [weight.data.sum()] if "read_weight" in has else []
        self.seen += [weight.data] if "hold_weight" in has else []
        self.seen += [weight.T.detach()] if "hold_view" in has else []
        self.seen += self.model.state_dict().values() if "state_dict" in has else []
        if "write_weight_after" in has:
            weight.data *= 0.9
        if weight.grad is not None if has & {"hold_grad", "write_grad"} else False:
            weight.grad[0] += "write_grad" in has
            self.seen.append(weight.grad)
        if "load" in has:
            self.opt.load_state_dict(self.opt.state_dict())


def check(calls):
    eager, jitted = Run(lambda f: f), Run(lambda f: tg.jit(f, force=True))
    repeats = 0
    for run in (eager, jitted):
        tg.manual_seed(1)
        for number, has in enumerate(calls):
            if run is jitted:
                run.step._plans.patience = 2
                repeats += bool(run.step._plans.spare)
            run.call(number, set(has))
        run.seen += run.model.parameters()
    assert len(jitted.seen) == len(eager.seen)
    for got, want in zip(jitted.seen, eager.seen):
        got, want = (x.data if isinstance(x, tg.Value) else x for x in (got, want))
        np.testing.assert_allclose(got, want, rtol=1e-7, atol=1e-9)
    return repeats


@pytest.mark.parametrize("change", INSIDE + BETWEEN)
def test_one_change_and_back(change):
    assert check([[]] * 5 + [[change]] * 6 + [[]] * 2) >= 2


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(st.lists(st.sampled_from(INSIDE + BETWEEN), max_size=3), min_size=2, max_size=4))
def test_any_changes(phases):
    check([[]] * 4 + [has for has in phases for _ in range(5)])


def test_gradients_that_used_to_be_dropped_are_there_when_they_are_kept():
    assert check([["zero_after"]] * 6 + [["hold_grad"]]) == 4


def test_a_steady_step_keeps_repeating():
    assert check([["clip", "keep_logits"]] * 20) == 17
