"""Multi-layer perceptrons."""

import itertools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from .. import nn
from .networks import Network, NetworkClassifier, NetworkRegressor

ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}


@dataclass(eq=False, repr=False)
class MLP(Network):
    hidden: int | Sequence[int] | None = None
    _: KW_ONLY
    activation: str = "relu"

    _is_built_in = True

    def _build(self, outputs: int) -> nn.Module:
        self._check_choice("activation", *ACTIVATIONS)
        inputs = self.n_features_in_
        widths = np.ravel(np.clip(3 * inputs, 100, 200) if self.hidden is None else self.hidden)
        valid = not widths.size or (widths.dtype.kind == "i" and widths.min() > 0)
        self._check_option("hidden", valid, "a width, or a list of widths")
        layers: list[nn.Module] = []
        for fan_in, fan_out in itertools.pairwise([inputs, *widths.tolist(), outputs]):
            linear = nn.Linear(fan_in, fan_out)
            # Uniform in [-e, e], with e = sqrt(6 / (fan_in + fan_out)): 0.12 for 400 and 25.
            nn.init.xavier_uniform_(linear.weight)
            layers += [linear, ACTIVATIONS[self.activation]()]
        return nn.Sequential(*layers[:-1])


@dataclass(eq=False, repr=False)
class MLPClassifier(NetworkClassifier, MLP):
    """A network that minimises the mean cross-entropy plus l2 / 2m * sum(w^2).

    hidden: the hidden layers' widths. By default one, of 3 x the features, within 100 to 200.
    activation: "relu", "tanh" or "sigmoid".
    output: "softmax", or "sigmoid" for one for each class. Two classes always take one sigmoid.
    solver: "adam" on batches, or "lbfgs" or "cg" on all rows at once.
    max_iter: the limit on iterations. For Adam, one is a pass over the rows, or 50 steps if more.
    tol: the least fall in the loss that counts as progress; for the others, as in `minimize`.
    early_stopping: hold out 10-20% of the rows, and keep the weights that did best on them.
        By default Adam does so from 50 rows up.
    standardize: scale each column to mean 0 and deviation 1, as measured on the training rows.
    compile: whether Adam's step runs through `jit`. By default it does if that is installed.
    """


@dataclass(eq=False, repr=False)
class MLPRegressor(NetworkRegressor, MLP):
    """A network that minimises (SSE + l2 * sum(w^2)) / 2m.

    The options are those of `MLPClassifier`. With `standardize`, y is scaled for training too.
    """
