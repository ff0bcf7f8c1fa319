import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.training import blobs, frozen, mlp, quiet_fit
from tinygrad_edu import nn, optim
from tinygrad_edu.data import DataLoader, TensorDataset

X, y = blobs()


@pytest.mark.parametrize("every", ["epoch", "step"])
def test_a_loader_and_a_schedule_give_the_weights_of_a_hand_written_loop(every):
    def setup():
        model = mlp(dropout=0.2)
        optimizer = optim.Adam(model.parameters(), 0.01)
        loader = DataLoader(TensorDataset(X, y), 16, shuffle=True, drop_last=True)
        next(iter(loader))  # a look at one batch leaves a pass half done
        return model, optimizer, optim.lr_scheduler.ExponentialLR(optimizer, 0.5), loader

    expected, optimizer, schedule, loader = setup()
    for _ in range(3):
        for inputs, labels in loader:
            optimizer.zero_grad()
            F.cross_entropy(expected(inputs), labels).backward()
            optimizer.step()
            if every == "step":
                schedule.step()
        if every == "epoch":
            schedule.step()

    model, optimizer, schedule, loader = setup()
    options = {"schedule": schedule, "schedule_every": every, "metrics": "accuracy"}
    history = quiet_fit(model, loader, optimizer=optimizer, epochs=3, validation=loader, **options)
    assert frozen(model) == frozen(expected)
    assert history["val_accuracy"][-1] == np.mean(model(X).numpy().argmax(1) == y)
    halvings = np.arange(3) * (3 if every == "step" else 1)
    assert history["lr"] == pytest.approx(0.01 * 0.5**halvings)


def test_a_loader_may_give_several_inputs():
    class Sum(nn.Linear):
        def forward(self, a, b):
            return super().forward(a + b)

    history = quiet_fit(Sum(4, 3), DataLoader(TensorDataset(X, X, y), 8), metrics="accuracy")
    assert history["accuracy"][-1] > 0.8


@pytest.mark.parametrize(
    "dataset, options, message",
    [
        (TensorDataset(X, y), {"y": y}, "its own y"),
        (TensorDataset(X, y), {"batch_size": 32}, "its own y, batch_size"),
        (TensorDataset(X, y), {"validation": 0.2}, "random_split"),
        (TensorDataset(X * np.nan, y), {}, r"tensors\[0\]\[0, 0\] is nan"),
        (X, {}, r"must be \(inputs, target\)"),
        ([], {}, "no batches"),
    ],
)
def test_bad_loaders(dataset, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        quiet_fit(mlp(), DataLoader(dataset, 8), **options)


def test_nan_in_a_batch_is_blamed_on_the_data():
    rows = [*zip(X, y)]
    rows[20] = (X[20] * np.nan, y[20])
    with pytest.raises(tg.TrainingDiverged, match="step 3 .* the batch itself"):
        quiet_fit(mlp(), loader := DataLoader(rows, 8))
    assert len(list(loader)) == 7  # a whole pass, though fit went back to the middle of one
