"""A network as an estimator: scaling, the cost, training, and the way back to the user's units."""

import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from .. import compiler
from ..engine.modes import no_grad
from ..engine.random import generator, seeded
from ..engine.value import Value, wrap
from ..nn import Module
from ..optim.minimize import minimize
from ..training.penalty import penalised
from .annealing import anneal
from .costs import penalty, squared_error
from .estimator import Classifier, Estimator, Regressor
from .inputs import as_classes, as_targets
from .logistic import Loss, classification_loss

Task = tuple[Module, Loss, np.ndarray]
_ROWS_AT_ONCE = 4096  # in predicting: this bounds the memory that the hidden layers take


def _mean_and_spread(array: np.ndarray, measured: bool) -> np.ndarray:
    if not measured:
        return np.array([0.0, 1.0])
    shifted = array - array[0]  # a constant column is then exactly 0
    spread = shifted.std(axis=0)
    return np.array([array[0] + shifted.mean(axis=0), np.where(spread > 0, spread, 1)])


@dataclass(eq=False, repr=False)
class Network(Estimator):
    """The training options, which `MLPClassifier` describes."""

    _: KW_ONLY
    l2: float = 0.1
    solver: str = "adam"
    lr: float = 0.005
    batch_size: int | None = None
    max_iter: int = 1000
    tol: float = 1e-4
    early_stopping: bool | None = None
    standardize: bool = True
    compile: bool | None = None
    random_state: int | None = None

    _is_built_in = False

    def _build(self, outputs: int) -> Module:
        raise NotImplementedError

    def _by_row(self, outputs: Value) -> Value:
        """The network's outputs as the loss takes them: (rows, outputs)."""
        return outputs.reshape(-1, 1) if len(outputs.shape) == 1 else outputs

    def _task(self, y: Any, X: np.ndarray) -> Task:
        """A new network for these targets, its loss, and the targets as that takes them."""
        raise NotImplementedError

    def _scaled(self, X: np.ndarray, dtype: Any) -> np.ndarray:
        if X.dtype.kind == "f":
            X = ((X - self.x_scaling_[0]) / self.x_scaling_[1]).astype(dtype, copy=False)
        return np.ascontiguousarray(X)

    def fit(self, X: Any, y: Any) -> Self:
        self._check_choice("solver", "adam", "lbfgs", "cg")
        for size in ("l2", "lr", "tol"):
            self._check_size(size)
        self._check_count("max_iter")
        if self.batch_size is not None:
            self._check_count("batch_size")
        if self.solver != "adam":
            for name in ("lr", "batch_size", "early_stopping", "compile"):
                is_unused = getattr(self, name) in (getattr(type(self), name), False)
                self._check_option(name, is_unused, "left out, since only Adam uses it")
        X = self._start_fit(X)
        self.x_scaling_ = _mean_and_spread(X, self.standardize)
        seed = generator().integers(2**31) if self.random_state is None else self.random_state
        with seeded(int(seed)):
            self.network_, loss, targets = self._task(y, X)
            costs, problem = self._train(X, loss, targets)
        self.loss_curve_ = np.array(costs)
        return self._finish_fit(len(costs) - (self.solver != "adam"), problem)

    def _train(self, X: np.ndarray, loss: Loss, y: np.ndarray) -> tuple[Any, str]:
        network = self.network_
        dtype = next(network.parameters()).dtype if self.solver == "adam" else np.float64
        train = self._scaled(X, dtype), y.astype(dtype) if y.dtype.kind == "f" else y

        def loss_of(outputs: Value, y: Value) -> Value:
            return loss(self._by_row(outputs), y)

        if self.solver != "adam":
            (x, targets), weights = map(wrap, train), list(penalised(network).values())
            found = minimize(
                lambda _: loss_of(network(x), targets) + penalty(weights, self.l2, len(X)),
                network.eval(),
                self.solver,
                max_iter=self.max_iter,
                tol=self.tol,
                warn=False,
            )
            return found.costs, "" if found.converged else found.message

        validation = None
        if len(X) >= 50 if self.early_stopping is None else self.early_stopping:
            self._check_option("early_stopping", len(X) >= 20, "False for fewer than 20 rows")
            held = self._held_out(y)
            validation, train = [(train[0][part], train[1][part]) for part in (held, ~held)]
        return anneal(
            network,
            loss_of,
            train,
            validation,
            l2=self.l2,
            lr=self.lr,
            batch_size=int(self.batch_size or (64 if len(X) < 4000 else 256)),
            max_iter=self.max_iter,
            tol=self.tol,
            compile=compiler.available() if self.compile is None else self.compile,
            built_in=self._is_built_in,
        )

    def _held_out(self, y: np.ndarray) -> np.ndarray:
        """Which rows early stopping watches: 40, but within a tenth to a fifth of them."""
        return generator().permutation(len(y)) < np.clip(40, len(y) // 10, len(y) // 5)

    def _outputs(self, X: Any) -> np.ndarray:
        # In float64, so that a row's result does not depend on which rows come with it.
        X = self._scaled(self._features_like_fit(X), np.float64)
        network = copy.deepcopy(self.network_).double()
        blocks = map(wrap, np.split(X, range(_ROWS_AT_ONCE, len(X), _ROWS_AT_ONCE)))
        with no_grad():
            return np.concatenate([self._by_row(network(block)).numpy() for block in blocks])

    def _count_outputs(self, network: Module, X: np.ndarray, allowed: set[int]) -> int:
        with no_grad():
            shape = self._by_row(network.eval()(wrap(self._scaled(X[:2], np.float64)))).shape
        if len(shape) != 2 or shape[1] not in allowed:
            raise ValueError(
                f"the Module gives outputs of shape {shape[1:]} for a row, but this y needs "
                f"{max(allowed)}: change the size of its last layer"
            )
        return shape[1]


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkClassifier(Classifier, Network):
    output: str = "softmax"

    def _task(self, y: Any, X: np.ndarray) -> Task:
        self._check_choice("output", "softmax", "sigmoid")
        self.classes_, codes = as_classes(y, len(X))
        classes = len(self.classes_)
        network = self._build(1 if classes == 2 else classes)
        outputs = self._count_outputs(network, X, {classes, 1 if classes == 2 else classes})
        return network, *classification_loss(codes, outputs, self.output)

    def _held_out(self, y: np.ndarray) -> np.ndarray:
        held = super()._held_out(y)
        held[np.unique(y, axis=0, return_index=True)[1]] = False  # every class is trained on
        return held

    def _logits(self, X: Any) -> np.ndarray:
        return self._outputs(X)


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkRegressor(Regressor, Network):
    def _task(self, y: Any, X: np.ndarray) -> Task:
        y = as_targets(y, len(X))
        self.y_scaling_, self.y_ndim_ = _mean_and_spread(y, self.standardize), y.ndim
        targets = ((y - self.y_scaling_[0]) / self.y_scaling_[1]).reshape(len(y), -1)
        network = self._build(targets.shape[1])
        self._count_outputs(network, X, {targets.shape[1]})
        return network, squared_error, targets

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X) * self.y_scaling_[1] + self.y_scaling_[0]
        return outputs if self.y_ndim_ == 2 else outputs[:, 0]
