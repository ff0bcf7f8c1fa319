"""A network as an estimator: scaling, the cost, training, and the way back to the user's units."""

import copy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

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
    lr: float = 0.01
    batch_size: int | None = None
    max_iter: int = 1000
    tol: float = 1e-4
    early_stopping: bool | None = None
    standardize: bool = True
    compile: bool | None = None
    random_state: int | None = None

    if TYPE_CHECKING:
        network_: Module = Module()

    def _build(self, outputs: int) -> Module:
        raise NotImplementedError

    def _forward(self, network: Module, x: Any) -> Value:
        return network(x)

    def _task(self, y: Any, X: np.ndarray) -> tuple[Loss, np.ndarray]:
        """Build `network_` for these targets. Gives the loss, and the targets as it takes them."""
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
            self._check_option("batch_size", not self.batch_size, "None for this solver")
            self._check_option("early_stopping", not self.early_stopping, "False for this solver")
        X = self._start_fit(X)
        self.x_scaling_ = _mean_and_spread(X, self.standardize)
        seed = generator().integers(2**31) if self.random_state is None else self.random_state
        with seeded(int(seed)):
            costs, problem = self._train(X, *self._task(y, X))
        self.loss_curve_ = np.array(costs)
        return self._finish_fit(len(costs) - (self.solver != "adam"), problem)

    def _train(self, X: np.ndarray, loss: Loss, y: np.ndarray) -> tuple[Any, str]:
        network: Module = self.network_
        dtype = next(network.parameters()).dtype if self.solver == "adam" else np.float64
        train = self._scaled(X, dtype), y.astype(dtype) if y.dtype.kind == "f" else y

        def error(x: Any, y: Any) -> Value:
            return loss(self._forward(network, x), y)

        if self.solver != "adam":
            rows, weights = tuple(map(wrap, train)), list(penalised(network).values())
            found = minimize(
                lambda _: error(*rows) + penalty(weights, self.l2, len(X)),
                network.eval(),
                self.solver,
                max_iter=self.max_iter,
                tol=self.tol,
                warn=False,
            )
            return found.costs, "" if found.converged else found.message

        watched = None
        if len(X) >= 200 if self.early_stopping is None else self.early_stopping:
            self._check_option("early_stopping", len(X) >= 20, "False for fewer than 20 rows")
            parts = np.split(generator().permutation(len(X)), [len(X) // 10])
            validation, train = [(train[0][part], train[1][part]) for part in parts]
            watched = partial(error, *map(wrap, validation))
        return anneal(
            network,
            error,
            train,
            watched,
            l2=self.l2,
            lr=self.lr,
            batch_size=int(self.batch_size or (64 if len(X) < 4000 else 256)),
            max_iter=self.max_iter,
            tol=self.tol,
            compile=compiler.available() if self.compile is None else self.compile,
        )

    def _outputs(self, X: Any) -> np.ndarray:
        # In float64, so that a row's result does not depend on which rows come with it.
        X = self._scaled(self._features_like_fit(X), np.float64)
        network = copy.deepcopy(self.network_).double()
        blocks = np.split(X, range(_ROWS_AT_ONCE, len(X), _ROWS_AT_ONCE))
        with no_grad():
            return np.concatenate([self._forward(network, block).numpy() for block in blocks])

    def _count_outputs(self, X: np.ndarray, allowed: set[int]) -> int:
        with no_grad():
            shape = self._forward(self.network_.eval(), self._scaled(X[:2], np.float64)).shape
        if len(shape) != 2 or shape[1] not in allowed:
            raise ValueError(
                f"the Module gives outputs of shape {shape[1:]} for a row, but this y needs "
                f"{max(allowed)}: change the size of its last layer"
            )
        return shape[1]


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkClassifier(Classifier, Network):
    output: str = "softmax"

    def _task(self, y: Any, X: np.ndarray) -> tuple[Loss, np.ndarray]:
        self._check_choice("output", "softmax", "sigmoid")
        self.classes_, codes = as_classes(y, len(X))
        classes = len(self.classes_)
        self.network_ = self._build(1 if classes == 2 else classes)
        outputs = self._count_outputs(X, {classes, 1 if classes == 2 else classes})
        return classification_loss(codes, outputs, self.output)

    def _logits(self, X: Any) -> np.ndarray:
        return self._outputs(X)


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkRegressor(Regressor, Network):
    def _task(self, y: Any, X: np.ndarray) -> tuple[Loss, np.ndarray]:
        y = as_targets(y, len(X))
        self.y_scaling_, self.y_ndim_ = _mean_and_spread(y, self.standardize), y.ndim
        targets = ((y - self.y_scaling_[0]) / self.y_scaling_[1]).reshape(len(y), -1)
        self.network_ = self._build(targets.shape[1])
        self._count_outputs(X, {targets.shape[1]})
        return squared_error, targets

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X) * self.y_scaling_[1] + self.y_scaling_[0]
        return outputs if self.y_ndim_ == 2 else outputs[:, 0]
