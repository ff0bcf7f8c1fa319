"""A learner's loss and gradients, as functions of a point, however they like to be called."""

import inspect
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from ..engine.graph import Node
from ..engine.modes import using
from ..engine.value import Value
from ..nn import Module
from ..ops import Primitive, settle
from ..reading.text import listed
from ..reading.variables import SourceLine, Variables, is_users
from .differences import FLOAT64_PRECISION, precision_of
from .forms import Point, cost_and_gradients, leaves_of, mapped, numbers
from .isolation import holding, leaving_no_trace, make_leaf


def _accepts(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _tree_of(params: Any, loss_fn: Callable[..., Any]) -> tuple[Any, str]:
    """The parameters in dicts and lists, and the name that theirs begin with."""
    if isinstance(params, Module):
        return {name: p for name, p in params.named_parameters() if p.requires_grad}, ""
    if isinstance(params, Iterator):
        params = list(params)
        if all(isinstance(x, tuple) and isinstance(x[0], str) for x in params):
            params = dict(params)  # from named_parameters()
    if isinstance(params, Mapping):
        return params, ""
    arguments = list(inspect.signature(loss_fn).parameters)
    one_argument_each = isinstance(params, list | tuple) and 1 < len(params) <= len(arguments)
    if one_argument_each and not _accepts(loss_fn, params):
        return dict(zip(arguments, params)), ""
    return params, arguments[0] if arguments else "params"


def _refusal(error: Exception) -> str:
    """Why a function could not take Values, at the learner's own line if it can be shown."""
    lines = [
        SourceLine(frame.f_code.co_filename, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if is_users(frame) and "site-packages" not in frame.f_code.co_filename
    ]
    if not lines or not (code := lines[-1].code):
        return f"given Values, it raised {error!r:.160}"
    hint = ": write X @ W for X.dot(W)" if ".dot(" in code.replace("np.dot(", "") else ""
    return f"Values get no further than line {lines[-1].number}, `{code:.100}`{hint}"


class Traced(NamedTuple):
    loss: Value
    leaves: dict[str, Node]
    variables: Variables


class Problem:
    def __init__(self, loss_fn: Callable[..., Any], params: Any, manual: Any) -> None:
        if not callable(loss_fn) or isinstance(loss_fn, Value):
            raise TypeError("compare: loss_fn must be a function that computes the loss afresh")
        self.loss_fn, self.manual = loss_fn, manual
        self.module = params if isinstance(params, Module) else None
        self.tree, self.stem = _tree_of(params, loss_fn)
        given = leaves_of(self.tree, self.stem)
        self.arrays = {name: numbers(f"the parameter {name}", x) for name, x in given.items()}
        if not sum(x.size for x in self.arrays.values()):
            raise ValueError("compare: there are no parameters to check")
        self.point: Point = {name: x.astype(np.float64) for name, x in self.arrays.items()}
        self.precision = precision_of(x.dtype for x in self.arrays.values())
        self.loss_precision = FLOAT64_PRECISION
        self.seconds = 0.0  # that the last call of the loss took
        self.refusal = ""  # why the loss gives no graph, or gives it to no avail

        # A function with no arguments reads the very Values or arrays that were passed.
        self.held = {name: x for name, x in given.items() if isinstance(x, Value)}
        self.shared: Point = {}
        floats = (isinstance(x, np.ndarray) and x.dtype.kind == "f" for x in given.values())
        if not inspect.signature(loss_fn).parameters and all(floats):
            self.shared, self.loss_precision = given, self.precision
            self.refusal = "it takes no arguments, so it cannot be given Values"
        self.takes_values = not self.shared

    def _call(self, function: Callable[..., Any], what: str, leaves: Mapping[str, Any]) -> Any:
        tree = mapped(lambda name, _: leaves[name], self.tree, self.stem)
        keywords = {str(key): x for key, x in tree.items()} if isinstance(tree, dict) else None
        if keywords and _accepts(function, **keywords):
            return function(**keywords)
        if _accepts(function, whole := self.module or tree):
            return function(whole)
        if (self.held or self.shared or function is not self.loss_fn) and _accepts(function):
            return function()
        raise TypeError(
            f"compare: {what} takes {inspect.signature(function)}, but the parameters are "
            f"{listed(self.point, 12)}: give its arguments the same names, and fix any others, "
            "as in `lambda theta: cost(theta, X, y)`"
        )

    @contextmanager
    def _at(self, point: Point) -> Iterator[dict[str, Value]]:
        """The parameters as tracked Values. What the user holds is put back afterwards."""
        with leaving_no_trace(*self.held.values()), holding(self.shared, point):
            values = {name: self.held[name] if name in self.held else Value(0.0) for name in point}
            for name, value in values.items():
                make_leaf(value, point[name]).name = name
            yield values

    def _loss(self, arguments: Mapping[str, Any]) -> Any:
        loss = self._call(self.loss_fn, "loss_fn", arguments)
        loss = loss[0] if isinstance(loss, tuple) and loss else loss  # as in (cost, gradient)
        if (data := numbers("the result of loss_fn", loss)).size != 1:
            raise ValueError(
                f"compare: the loss must be a scalar, but has shape {data.shape}: reduce it with "
                ".sum() or .mean()"
            )
        self.loss_precision = max(self.loss_precision, precision_of([data.dtype]))
        return loss

    def loss(self, point: Point) -> float:
        start = time.thread_time()
        with self._at(point) as values:
            loss = self._loss(values if self.takes_values else _copies(point))
            number = numbers("the loss", loss).item()
        self.seconds = time.thread_time() - start
        return number

    def loss_or_nan(self, point: Point) -> float:
        """The loss at a point of our own choosing, which may lie outside the function's domain."""
        try:
            return self.loss(point)
        except ValueError, ArithmeticError:
            return np.nan

    def trace(self, point: Point) -> Traced | None:
        """The loss with its graph, or None if the function works on plain arrays only."""
        if not self.takes_values:
            return None
        variables, here, last = Variables(), sys._getframe(), list[Value]()

        def watch(op: Primitive, inputs: Any, result: Value) -> None:
            variables.look(result, below=here)
            last[:] = [result]

        try:
            with self._at(point) as values, using(watcher=watch):
                leaves: dict[str, Any] = {name: value._node for name, value in values.items()}
                loss = self._loss(values)
        except Exception as error:
            self.takes_values, self.refusal = False, _refusal(error)
            try:
                self.loss(point)
            except Exception:
                raise error from None  # the fault is the function's, whatever it is given
            return None
        variables.finish()
        if not isinstance(loss, Value) and last and not last[0].shape and last[0].item() == loss:
            loss = last[0]  # `return float(cost)`
        return Traced(loss, leaves, variables) if isinstance(loss, Value) and loss._node else None

    def by_hand(self, point: Point) -> tuple[float | None, Point]:
        """The learner's own cost, if given; and gradients, for parameters and intermediates."""
        result = self.manual
        if callable(result):
            with self._at(point):
                result = self._call(result, "manual", _copies(point))
        cost, gradients = cost_and_gradients(result, point)
        arrays = {name: numbers(f"the gradient of {name}", g) for name, g in gradients.items()}
        self.precision = max(self.precision, precision_of(x.dtype for x in arrays.values()))
        own_cost = None if cost is None else numbers("the cost from manual", cost).item()
        return own_cost, {name: x.astype(np.float64) for name, x in arrays.items()}

    def hand_back(self) -> None:
        """A loss that keeps its arguments, as in `self.W = W`, ends with those it began with."""
        if not self.held:
            with suppress(Exception), leaving_no_trace():  # it may need Values
                self._call(self.loss_fn, "loss_fn", _copies(self.arrays))


def _copies(point: Point) -> dict[str, Any]:
    return {name: settle(x.copy()) for name, x in point.items()}
