import gc
import pickle
import threading
import tracemalloc

import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.training import blobs, flat_weights, frozen, mlp, quiet_fit
from tinygrad_edu import nn, optim


class Recorder(nn.Module):
    """Notes the first feature of every row that it sees, in training and in eval mode."""

    def __init__(self, features=1):
        self.linear = nn.Linear(features, 2)
        self.seen = {True: [], False: []}

    def forward(self, x):
        self.seen[self.training].append(x.numpy()[:, 0].astype(int).tolist())
        return self.linear(x * 0)


def numbered(rows, features=1):
    return np.repeat(np.arange(rows, dtype=np.float32)[:, None], features, 1), np.arange(rows) % 2


def test_it_follows_a_hand_written_pytorch_loop(torch):
    X, y = blobs()
    model = mlp().double()
    theirs = torch.nn.Sequential(
        torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Dropout(0), torch.nn.Linear(8, 3)
    ).double()
    theirs.load_state_dict({k: torch.tensor(v.numpy()) for k, v in model.state_dict().items()})
    optimizer = optim.SGD(model.parameters(), 0.05, momentum=0.9)
    history = quiet_fit(model, X, y, optimizer=optimizer, epochs=3, batch_size=16, shuffle=False)

    parameters = list(theirs.parameters())
    velocities, losses = [0] * 4, []
    for _ in range(3):
        total = 0
        for xb, yb in zip(torch.tensor(X).double().split(16), torch.tensor(y).split(16)):
            loss = torch.nn.functional.cross_entropy(theirs(xb), yb)
            total += loss.item() * len(yb)
            for i, g in enumerate(torch.autograd.grad(loss, parameters)):
                velocities[i] = 0.9 * velocities[i] + g
                parameters[i].data -= 0.05 * velocities[i]
        losses.append(total / 50)
    np.testing.assert_allclose(history["loss"], losses, rtol=1e-10)
    np.testing.assert_allclose(flat_weights(model), flat_weights(theirs), rtol=1e-9)
    assert (history.epochs, history.steps) == (3, 12)


@pytest.mark.parametrize("features", [1, 3000])  # one block of rows, and several
def test_each_epoch_deals_every_row_once_in_a_new_order(features):
    model = Recorder(features)
    quiet_fit(model, *numbered(70, features), epochs=2, batch_size=8)
    batches = model.seen[True]
    assert [len(batch) for batch in batches] == ([8] * 8 + [6]) * 2
    first, second = sum(batches[:9], []), sum(batches[9:], [])
    assert sorted(first) == sorted(second) == list(range(70))
    assert first != second and first != sorted(first)


@pytest.mark.parametrize("batch_size", [None, 10, 1000])
def test_a_full_batch(batch_size):
    model = Recorder()
    quiet_fit(model, *numbered(10), epochs=2, batch_size=batch_size)
    assert model.seen[True] == [list(range(10))] * 2


def test_a_seed_repeats_the_run():
    def weights(seed):
        model = mlp(dropout=0.3)
        tg.manual_seed(seed)
        quiet_fit(model, *blobs(), epochs=2, batch_size=8)
        return frozen(model)

    assert weights(1) == weights(1) != weights(2)


def test_held_out_rows_are_never_trained_on_even_by_a_second_call():
    model = Recorder()
    for _ in range(2):
        quiet_fit(model, *numbered(50), epochs=1, validation=0.2)
    trained, validated = (set(sum(model.seen[mode], [])) for mode in (True, False))
    assert (len(trained), len(validated), len(trained | validated)) == (40, 10, 50)
    assert min(validated) < 25 < max(validated)  # not the tail, which sorted labels would spoil


def test_without_shuffling_the_last_rows_are_held_out():
    model = Recorder()
    quiet_fit(model, *numbered(10), epochs=1, validation=0.3, shuffle=False)
    assert model.seen == {True: [list(range(7))], False: [[7, 8, 9]]}


def test_measures_are_of_the_whole_set_with_dropout_off():
    (X, y), (Xv, yv), model = blobs(), blobs(37, seed=1), mlp(dropout=0.5)

    def worst(outputs, targets):
        return np.abs(outputs).max() + len(targets)

    options = {"validation": (Xv, yv), "metrics": ["accuracy", worst], "batch_size": 2}
    history = quiet_fit(model, X, y, epochs=2, **options)
    assert not model.training
    assert history["val_loss"][-1] == pytest.approx(F.cross_entropy(model(Xv), yv).item(), 1e-5)
    assert history["val_accuracy"][-1] == np.mean(model(Xv).numpy().argmax(1) == yv)
    assert history["accuracy"][-1] == np.mean(model(X).numpy().argmax(1) == y)
    assert history["val_worst"][-1] == pytest.approx(worst(model(Xv).numpy(), yv))


@pytest.mark.parametrize(
    "loss, squash, threshold",
    [
        (lambda out, y: F.binary_cross_entropy_with_logits(out, y), False, 0),
        (F.binary_cross_entropy, True, 0.5),
        (nn.MSELoss(), False, 0.5),
    ],
)
def test_binary_accuracy_uses_the_threshold_that_the_loss_implies(loss, squash, threshold):
    X, y = blobs(200)
    y = (y[:, None] == 0).astype(np.float32)
    model = nn.Sequential(nn.Linear(4, 1), *[nn.Sigmoid()] * squash)
    history = quiet_fit(model, X, y, loss, epochs=2, metrics="accuracy")
    outputs = model(X).numpy()
    assert history["accuracy"][-1] == np.mean((outputs > threshold) == y)
    assert history["accuracy"][-1] != np.mean((outputs > 0.5 - threshold) == y)


def test_one_hot_accuracy_and_regression_metrics():
    (X, y), model = blobs(), mlp()
    Y = np.eye(3)[y]
    history = quiet_fit(model, X, Y, F.mse_loss, epochs=1, metrics=["accuracy", "mae", "mse"])
    outputs = model(X).numpy()
    assert history["accuracy"] == [np.mean(outputs.argmax(1) == y)]
    assert history["mae"] == pytest.approx([np.abs(outputs - Y).mean()])
    assert history["mse"] == pytest.approx([np.square(outputs - Y).mean()])


def test_early_stopping_keeps_the_best_weights():
    (X, y), (Xv, yv), model = blobs(15), blobs(60, seed=1), mlp()
    optimizer = optim.Adam(model.parameters(), 0.03)
    history = quiet_fit(model, X, y, F.cross_entropy, optimizer, 300, 8, (Xv, yv), patience=4)
    assert history.stopped_early and history.epochs == history.best_epoch + 4
    assert history.best_epoch == np.argmin(history["val_loss"]) + 1 > 1
    assert F.cross_entropy(model(Xv), yv).item() == pytest.approx(min(history["val_loss"]), 1e-6)


def test_a_layer_frozen_in_eval_mode_stays_so():
    inner = Recorder()
    model = nn.Sequential(inner)
    inner.eval()
    quiet_fit(model, *numbered(10), epochs=2, validation=0.2)
    assert inner.seen[True] == []


def test_it_trains_a_model_in_eval_mode_and_under_no_grad():
    model = Recorder().eval()
    before = frozen(model)
    with tg.no_grad():
        quiet_fit(model, *numbered(5), epochs=1)
    assert len(model.seen[True]) == 1 and frozen(model) != before


@pytest.mark.parametrize("form", [tg.tensor, np.ndarray.tolist, np.asfortranarray])
def test_other_forms_of_data_give_the_same_weights(form):
    X, y = blobs()
    weights = []
    for data in ((X, y), (form(X), form(y))):
        quiet_fit(model := mlp(), *data, epochs=2)
        weights.append(frozen(model))
    assert weights[0] == weights[1]


@pytest.mark.parametrize("batch_size", [None, 8])
def test_a_model_that_writes_to_its_input_cannot_change_the_data(batch_size):
    class Scribbler(nn.Linear):
        def forward(self, x):
            x.data[:] += 1
            return super().forward(x)

    X, y = blobs()
    quiet_fit(Scribbler(4, 3), X, y, epochs=2, batch_size=batch_size, shuffle=False)
    assert np.array_equal(X, blobs()[0])


def test_it_runs_in_another_thread():
    histories = []
    thread = threading.Thread(target=lambda: histories.append(quiet_fit(mlp(), *blobs())))
    thread.start()
    thread.join()
    assert histories[0].epochs == 10


def test_progress_goes_to_standard_error(capsys):
    history = tg.fit(mlp(), *blobs(), epochs=3)
    out, err = capsys.readouterr()
    assert not out and "epoch 3/3 100%" in err and f"loss {history['loss'][-1]:.4g}" in err
    quiet_fit(mlp(), *blobs())
    assert capsys.readouterr() == ("", "")


def test_the_history_prints_briefly_and_pickles():
    metrics = {"<b>": lambda outputs, targets: 1}
    history = quiet_fit(mlp(), *blobs(), epochs=30, metrics=metrics)
    lines = repr(history).splitlines()
    assert lines[0].split() == ["epoch", "loss", "<b>"] and len(lines) == 13
    assert "&lt;b&gt;" in history._repr_html_() and "<b>" not in history._repr_html_()
    copy = pickle.loads(pickle.dumps(history))
    assert copy == history and copy.steps == 60


@pytest.mark.slow
def test_memory_is_flat_over_ten_thousand_steps():
    sizes = []

    def memory(outputs, targets):
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
        return 0

    tracemalloc.start()
    quiet_fit(mlp(), *blobs(2000), epochs=10, batch_size=2, metrics=memory)
    tracemalloc.stop()
    assert sizes[-1] - sizes[2] < 100_000


def test_batch_norm_never_gets_a_last_batch_of_one_row():
    inner = Recorder()
    quiet_fit(nn.Sequential(inner, nn.BatchNorm1d(2)), *numbered(17), epochs=1, batch_size=8)
    assert [len(batch) for batch in inner.seen[True]] == [8, 9]


def test_its_copy_of_the_data_is_freed_without_the_garbage_collector():
    X, y = np.ones((1000, 1000), np.float32), np.zeros(1000, int)
    quiet_fit(nn.Linear(1000, 2), X[:10], y[:10])
    gc.disable()
    tracemalloc.start()
    try:
        quiet_fit(nn.Linear(1000, 2), X, y, validation=0.5, metrics="accuracy", l2=1, epochs=1)
        assert tracemalloc.get_traced_memory()[0] < X.nbytes / 10
    finally:
        tracemalloc.stop()
        gc.enable()
