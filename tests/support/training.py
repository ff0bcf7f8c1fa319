"""Small problems and models for the tests of training."""

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn


def blobs(rows=50, seed=0):
    """Three overlapping classes with four features."""
    random = np.random.default_rng(seed)
    y = random.permutation(rows) % 3
    return (random.normal(size=(rows, 4)) + 2 * np.eye(4)[y]).astype(np.float32), y


def mlp(seed=0, dropout=0.0):
    tg.manual_seed(seed)
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Dropout(dropout), nn.Linear(8, 3))


def frozen(state):
    """A model's or an optimiser's state as plain data, to compare with ==."""
    if hasattr(state, "state_dict"):
        return frozen(state.state_dict())
    if isinstance(state, dict):
        return {key: frozen(item) for key, item in state.items()}
    return state.tolist() if isinstance(state, tg.Value | np.ndarray) else state


def flat_weights(model):
    return np.concatenate([np.ravel(p.tolist()) for p in model.parameters()])


def quiet_fit(*args, **options):
    return tg.fit(*args, progress=False, **options)
