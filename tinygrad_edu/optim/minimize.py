"""`minimize`: hand a cost and its autograd gradient to an optimiser, as one unrolled vector."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize

from ..engine.backward import gradients
from ..engine.modes import using
from ..engine.transforms import _map_tree
from ..engine.value import Value
from ..functions import cat
from .blas import scipy_on_one_thread
from .methods import SGD, Adagrad


class ConvergenceWarning(UserWarning):
    """Training stopped before it reached a minimum."""


@dataclass
class Minimum:
    """Where `minimize` ended. `costs` and `path` have an entry for the start and for each step."""

    x: Any
    cost: float
    converged: bool
    message: str
    costs: np.ndarray
    path: np.ndarray | None = None

    @property
    def iterations(self) -> int:
        return len(self.costs) - 1

    def __repr__(self) -> str:
        verdict = "converged" if self.converged else f"did not converge ({self.message})"
        return f"cost {self.cost:.6g} after {self.iterations} iterations: {verdict}"


class _Unrolled:
    """A function of arrays, or of a Module, seen as a function of one float64 vector."""

    def __init__(self, f: Callable[[Any], Any], start: Any) -> None:
        self.f = f
        self.leaves: list[Value] = []
        self.is_module = hasattr(start, "parameters")
        if self.is_module:
            self.argument = start
            self.leaves = [p for p in start.parameters() if p.requires_grad]
        else:
            self.argument = _map_tree(self._leaf, start)
        if not self.leaves:
            raise ValueError("minimize: the start holds nothing to train")
        self.start = _joined(self.leaves)
        self.ends = np.cumsum([np.prod(leaf.shape, dtype=int) for leaf in self.leaves])

    def _leaf(self, numbers: Any) -> Value:
        self.leaves.append(Value(numbers, requires_grad=True, dtype=np.float64))
        return self.leaves[-1]

    def load(self, vector: np.ndarray) -> None:
        for leaf, begin, end in zip(self.leaves, (0, *self.ends), self.ends):
            leaf.data = vector[begin:end].reshape(leaf.shape)

    def __call__(self, vector: np.ndarray) -> Value:
        self.load(vector)
        out = self.f(self.argument)
        if not isinstance(out, Value) or not out.requires_grad:
            raise TypeError(_NOT_CONNECTED)
        return out

    def _pull(self, out: Value, seed: Any, create_graph: bool = False) -> list[Value]:
        found = gradients(out, seed, self.leaves, create_graph)
        if all(g is None for g in found):
            raise TypeError(_NOT_CONNECTED)
        return [Value(np.zeros(p.shape)) if g is None else g for g, p in zip(found, self.leaves)]

    def cost_and_gradient(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        out = self(vector)
        if set(out.shape) - {1}:
            raise ValueError(
                f"minimize needs a scalar cost, but got shape {out.shape}: reduce it with .sum(), "
                "or pass method='least_squares' if these are residuals"
            )
        return out.item(), _joined(self._pull(out, np.ones(out.shape) if out.shape else 1.0))

    def jacobian(self, vector: np.ndarray) -> np.ndarray:
        # The backward pass u -> J'u is linear in u. Differentiating it gives J by columns: one
        # walk for each parameter, however many residuals there are.
        out = self(vector)
        probe = Value(np.ones(out.shape))
        pulled = cat([g.reshape(-1) for g in self._pull(out, probe, create_graph=True)])
        picks = (np.eye(1, len(vector), i)[0] for i in range(len(vector)))
        return np.column_stack([_joined(gradients(pulled, e, [probe], False)) for e in picks])


_NOT_CONNECTED = "minimize: the function must compute its result from its argument, with Value ops"


def _joined(values: list[Any]) -> np.ndarray:
    return np.concatenate([np.ravel(v._array()) for v in values], dtype=np.float64)


class _Run(NamedTuple):
    method: str
    max_iter: int
    tol: float
    lr: float | None
    note: Callable[[np.ndarray, float], None]  # called at the start and after each step


Outcome = tuple[np.ndarray, str]  # the last point, and why that is no minimum ("" if it is one)
_AT_LIMIT = "it reached max_iter: raise that, or scale the inputs"


def _line_search(f: _Unrolled, run: _Run) -> Outcome:
    cost, gradient = f.cost_and_gradient(f.start)
    run.note(f.start, cost)
    first_slope = np.abs(gradient).max()
    options = {"maxiter": run.max_iter, "gtol": run.tol * min(1, first_slope)}
    if run.method == "lbfgs":
        options |= {"ftol": 0, "maxfun": 50 * run.max_iter, "maxls": 50}
    found = scipy.optimize.minimize(
        f.cost_and_gradient,
        f.start,
        jac=True,
        method={"lbfgs": "L-BFGS-B", "cg": "CG"}[run.method],
        callback=lambda intermediate_result: run.note(
            intermediate_result.x, intermediate_result.fun
        ),
        options=options,
    )
    slope = np.abs(found.jac).max()
    if found.nit >= run.max_iter and slope > options["gtol"]:
        return found.x, _AT_LIMIT
    # Rounding in the cost can end a search before the gradient is as small as `tol`.
    if slope <= max(run.tol, 1e-6) * max(1, first_slope) and np.isfinite(found.fun):
        return found.x, ""
    return found.x, f"no step lowers the cost, though the gradient is still {slope:.2g}"


def _least_squares(f: _Unrolled, run: _Run) -> Outcome:
    def residuals(vector: np.ndarray) -> np.ndarray:
        return _joined([f(vector)])

    def jacobian(vector: np.ndarray) -> np.ndarray:  # asked for once at each accepted point
        run.note(vector, np.sum(residuals(vector) ** 2))
        return f.jacobian(vector)

    run.note(f.start, np.sum(residuals(f.start) ** 2))
    tol = max(run.tol**2, 1e-15)  # near a minimum, the cost changes as the square of the step
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then shortened
        found = scipy.optimize.least_squares(
            residuals, f.start, jacobian, ftol=tol, xtol=tol, gtol=None, max_nfev=run.max_iter
        )
    return found.x, "" if found.success else _AT_LIMIT


def _descent(f: _Unrolled, run: _Run) -> Outcome:
    assert run.lr
    point = Value(f.start)
    optimizer = SGD([point], run.lr) if run.method == "gd" else Adagrad([point], run.lr, eps=1e-300)
    vector = f.start
    for step in range(run.max_iter + 1):
        cost, gradient = f.cost_and_gradient(point._array())
        if step and not np.isfinite(cost):
            return vector, f"the cost overflowed at step {step}: lower lr"
        vector, slope = point._array(), np.abs(gradient).max()
        run.note(vector, cost)
        if step == 0:
            goal = run.tol * min(1, slope)
        if slope <= goal:
            return vector, ""
        point.grad = gradient
        optimizer.step()
    return vector, _AT_LIMIT


_METHODS = {
    "lbfgs": _line_search,
    "cg": _line_search,
    "least_squares": _least_squares,
    "gd": _descent,
    "adagrad": _descent,
}


def minimize(
    f: Callable[[Any], Any],
    start: Any,
    method: str = "lbfgs",
    *,
    max_iter: int = 5000,
    tol: float = 1e-8,
    lr: float | None = None,
    keep_path: bool = False,
    warn: bool = True,
) -> Minimum:
    """Find the argument at which `f` is lowest, working in float64.

    `start` is a number, an array, a list or dict of arrays, or a Module, which is trained in place.
    `f` gets the same structure, holding Values. It returns a scalar cost, or for "least_squares"
    the residuals, whose sum of squares is the cost. "gd" and "adagrad" need `lr`. The search ends
    when no entry of the gradient exceeds `tol`; if it ends otherwise it warns, unless `warn=False`.
    """
    if method not in _METHODS:
        raise ValueError(f"minimize: method must be one of {list(_METHODS)}, but got {method!r}")
    if (lr is None) == (_METHODS[method] is _descent) or lr == 0:
        raise ValueError("minimize: 'gd' and 'adagrad' need an lr above 0; the others take none")
    if max_iter < 1 or not tol >= 0:
        raise ValueError(f"minimize needs max_iter >= 1 and tol >= 0, not {max_iter} and {tol}")
    costs: list[float] = []
    path: list[np.ndarray] = []

    def note(vector: np.ndarray, cost: float) -> None:
        if not costs and not np.isfinite(cost):
            raise ValueError(f"minimize: the cost is {cost} at the start: check the data and start")
        if len(costs) == 1 and method == "least_squares" and np.array_equal(vector, unrolled.start):
            return
        costs.append(float(cost))
        if keep_path:
            path.append(vector.copy())

    unrolled = _Unrolled(f, start)
    dtype, vector = unrolled.leaves[0].dtype, unrolled.start
    try:
        if unrolled.is_module:
            start.double()  # line searches need more digits than float32 has
        with using(grad=True, needs_graph=True), scipy_on_one_thread():
            vector, problem = _METHODS[method](unrolled, _Run(method, max_iter, tol, lr, note))
    finally:
        unrolled.load(vector)
        if unrolled.is_module:
            start.to(dtype)
    if problem and warn:
        warnings.warn(f"minimize did not converge: {problem}", ConvergenceWarning, stacklevel=2)
    x = start if unrolled.is_module else _map_tree(lambda leaf: leaf.data, unrolled.argument)
    trail = np.array(path) if keep_path else None
    return Minimum(x, costs[-1], not problem, problem or "converged", np.array(costs), trail)
