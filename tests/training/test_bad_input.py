"""Bad input gets a clear error, and leaves the weights and the optimiser as they were."""

import numpy as np
import pytest

import tinygrad_edu.nn.functional as F
from tests.support.training import blobs, frozen, mlp, quiet_fit
from tinygrad_edu import nn, optim

X, y = blobs()


def with_entry(array, place, entry):
    changed = array.copy()
    changed[place] = entry
    return changed


CASES = [
    ({"X": X[:, :3]}, r"Linear\(4, 8\) needs 4 features"),
    ({"X": X[:-1]}, r"X has shape \(49, 4\) and y has shape \(50,\)"),
    ({"X": X[:0], "y": y[:0]}, r"X has shape \(0, 4\)"),
    ({"X": 3.0}, r"X has shape \(\)"),
    ({"X": [[1, 2], [3]]}, "X: .* rows of different lengths"),
    ({"X": with_entry(X, (41, 2), np.nan)}, r"X\[41, 2\] is nan"),
    ({"X": with_entry(X, (3, 0), -np.inf)}, r"X\[3, 0\] is -inf"),
    ({"X": np.ma.masked_less(X, 0)}, "X: .* mask"),
    ({"y": None}, "y is missing"),
    ({"y": y.astype(str)}, "y: .* text"),
    ({"y": y * 1.0}, "astype"),
    ({"y": X[:, :3]}, "F.mse_loss for quantities"),
    ({"y": np.ones((50, 1)), "loss": nn.CrossEntropyLoss()}, "rows of probabilities"),
    ({"y": y[:, None]}, r"labels of shape \(8,\)"),
    ({"y": with_entry(y, -1, 3)}, "label 3 is outside the range 0 to 2"),
    ({"y": with_entry(y, -1, -1)}, "label -1 is outside"),
    ({"y": y * 0.5, "loss": F.mse_loss}, r"shape \(8, 3\), but the targets have shape \(8,\)"),
    ({"validation": (X, with_entry(y, -1, 7))}, "label 7 is outside"),
    ({"validation": (X[:, :2], y)}, "needs 4 features"),
    ({"validation": (with_entry(X, (0, 0), np.nan), y)}, r"validation X\[0, 0\] is nan"),
    ({"validation": X}, "validation is a pair"),
    ({"validation": 1}, "between 0 and 1"),
    ({"validation": 0.001}, "leaves none"),
    ({"validation": float("nan")}, "between 0 and 1"),
    ({"epochs": 0}, "epochs must be a whole number"),
    ({"epochs": None}, "epochs must be a whole number"),
    ({"batch_size": 2.5}, "batch_size must be a whole number"),
    ({"l2": -1}, "l2 must be"),
    ({"l2": float("nan")}, "l2 must be"),
    ({"patience": 3}, "pass validation"),
    ({"metrics": ["acuracy"]}, "no metric 'acuracy'"),
    ({"metrics": [lambda a, b: 0, lambda a, b: 1]}, "two metrics have one name"),
    ({"metrics": {"loss": "mae"}}, "rename"),
    ({"metrics": "mae"}, "shape"),
    ({"loss": nn.CrossEntropyLoss}, r"with its \(\)"),
    ({"loss": "mse"}, "loss is 'mse'"),
    ({"loss": nn.CrossEntropyLoss(reduction="none")}, r"the loss has shape \(8,\)"),
    ({"loss": lambda outputs, targets: 1.0}, "must return a Value"),
    ({"optimizer": optim.Adam}, "optimizer is"),
    ({"optimizer": optim.Adam(mlp().parameters())}, "none of this model's"),
    ({"schedule": object()}, "optimizer that it was built on"),
    ({"schedule_every": "batch"}, "'epoch' or 'step'"),
    ({"model": lambda x: x}, "must be an nn.Module"),
    ({"model": nn.ReLU()}, "nothing to train"),
]


@pytest.mark.parametrize("change, message", CASES, ids=[message for _, message in CASES])
def test_bad_input(change, message):
    model = mlp()
    optimizer = optim.Adam(model.parameters())
    good = {"model": model, "X": X, "y": y, "optimizer": optimizer, "epochs": 1}
    good |= {"batch_size": 8, "shuffle": False}
    quiet_fit(**good)
    before = frozen(model.train()), frozen(optimizer)
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        quiet_fit(**good | change)
    assert (frozen(model), frozen(optimizer)) == before and model.training


def test_a_model_that_is_broken_already():
    model = mlp()
    model[0].bias.data[1] = np.nan
    with pytest.raises(ValueError, match="has a weight of nan"):
        quiet_fit(model, X, y)
