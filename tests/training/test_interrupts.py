import signal
from contextlib import suppress

import pytest

from tests.support.training import blobs, frozen, mlp, quiet_fit
from tinygrad_edu import optim


class Interrupted(optim.Optimizer):
    """Gradient descent that gets Ctrl-C in the middle of one update."""

    def __init__(self, params, at=None, presses=1):
        super().__init__(params, {})
        self.steps, self.at, self.presses = 0, at, presses

    def step(self):
        self.steps += 1
        for i, p in enumerate(self.param_groups[0]["params"]):
            p.data -= 0.1 * p.grad
            for _ in range(self.presses if (self.steps, i) == (self.at, 1) else 0):
                signal.raise_signal(signal.SIGINT)


@pytest.fixture(autouse=True)
def usual_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def train(model, epochs, **options):
    optimizer = Interrupted(model.parameters(), **options)
    return quiet_fit(model, *blobs(), optimizer=optimizer, epochs=epochs, compile=False)


@pytest.mark.parametrize("at, presses, epochs_kept", [(6, 1, 3), (203, 2, 100)])
def test_ctrl_c_leaves_the_weights_of_a_whole_step(at, presses, epochs_kept):
    with pytest.raises(KeyboardInterrupt) as raised:
        train(model := mlp(), 500, at=at, presses=presses)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert raised.value.history.steps == 2 * epochs_kept
    train(expected := mlp(), epochs_kept)
    assert frozen(model) == frozen(expected)


def test_a_handler_of_the_users_own_is_called_and_may_let_training_go_on():
    calls = []
    signal.signal(signal.SIGINT, lambda *_: calls.append(1))
    assert train(mlp(), 4, at=3).epochs == 4 and calls == [1]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
@pytest.mark.parametrize("dropout", [0, 0.1])  # without its Python body, and with it
@pytest.mark.parametrize("seconds", [0.003, 0.011, 0.023])
def test_ctrl_c_at_any_moment_of_a_compiled_run(dropout, seconds):
    def run(epochs):
        model = mlp(dropout=dropout)
        optimizer = optim.Adam(model.parameters())
        schedule = optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: on_epoch(epoch) or 1)
        options = {"batch_size": None, "schedule": schedule, "compile": True}
        with suppress(KeyboardInterrupt):
            quiet_fit(model, *blobs(), optimizer=optimizer, epochs=epochs, **options)
        return frozen(model), frozen(optimizer)

    def on_epoch(epoch):
        if epoch == 2 and not interrupted:
            signal.setitimer(signal.ITIMER_REAL, seconds)

    interrupted = None
    before = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        interrupted = run(10**6)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert run(interrupted[1]["state"][0]["step"]) == interrupted
