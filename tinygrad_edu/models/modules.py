"""Your own Module as an estimator, so that it can be cross-validated like any other."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .. import ops
from ..engine.modes import enable_grad, no_grad
from ..engine.value import Value
from ..functions import tensor
from ..functions.views import logits_of
from ..nn import Module
from .inputs import as_array, as_numbers, distinct
from .networks import Network, NetworkClassifier, NetworkRegressor


def _as_inputs(X: Any) -> np.ndarray:
    """Rows of any shape. Integers stay integers, since they may be tokens."""
    X = as_array(X, "X")
    X = X if X.dtype.kind in "iu" else as_numbers(X, "X")
    return X[:, None] if X.ndim == 1 else X


@dataclass(eq=False, repr=False)
class _Custom(Network):
    build: Callable[[], Module]
    _: KW_ONLY
    l2: float = 0.0
    lr: float = 0.01
    standardize: bool = False

    def _as_features(self, X: Any) -> np.ndarray:
        return as_numbers(_as_inputs(X), "X") if self.standardize else _as_inputs(X)

    def _build(self, outputs: int) -> Module:
        builds = callable(self.build) and not isinstance(self.build, Module)
        self._check_option("build", builds, "a function that makes a new Module")
        network = self.build()
        shared = set(network.parameters()) & set(self.build().parameters())
        is_new = not any(parameter.requires_grad for parameter in shared)
        self._check_option("build", is_new, "a function that makes new weights at every call")
        return network


@dataclass(eq=False, repr=False)
class ModuleClassifier(_Custom, NetworkClassifier):
    """Trains `build()`, which gives a logit for each class, or one logit for two classes.

    It may also end in a sigmoid. The options are those of `MLPClassifier`, but by default the data
    are not scaled, the weights are not penalised, and lr is 0.01.
    """

    def _count_outputs(self, network: Module, X: np.ndarray, allowed: set[int]) -> int:
        with enable_grad():
            node: Any = self._by_row(network.eval()(tensor(X[:2])))._node
        while (op := getattr(node, "op", None)) in (ops.reshape, ops.permute, ops.cast):
            node = node.parents[0]
        if op in (ops.softmax, ops.sigmoid):  # taken for logits, they would give wrong predictions
            raise ValueError(f"the Module ends in a {op.name}, but must give logits: leave it out")
        return super()._count_outputs(network, X, allowed)

    def _by_row(self, outputs: Value) -> Value:
        logits = logits_of(outputs)
        return super()._by_row(outputs if logits is None else logits)


@dataclass(eq=False, repr=False)
class ModuleRegressor(_Custom, NetworkRegressor):
    """Trains `build()` to the least squared error. The options are `ModuleClassifier`'s."""


def estimator_for(build: Callable[[], Module], sample: Module, X: Any, y: Any) -> Network:
    """A classifier if y holds labels or the Module has more outputs than y, else a regressor."""
    y = as_array(y, "y")
    with no_grad():
        outputs = np.size(sample.eval()(tensor(_as_inputs(X)[:1])).numpy())
    if y.size > len(y):
        return ModuleRegressor(build)
    labels = distinct(y.ravel(), "y")[0]
    is_binary = len(labels) == 2 and (y.dtype.kind != "f" or set(labels) <= {-1, 0, 1})
    classifies = outputs > 1 or is_binary or y.dtype.kind not in "fiu"
    return ModuleClassifier(build) if classifies else ModuleRegressor(build)
