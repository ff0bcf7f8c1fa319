"""A learner's loss, parameters and gradients, in whichever form they come."""

import inspect
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..engine.graph import Node
from ..engine.modes import using
from ..engine.storage import to_data
from ..engine.value import Value
from ..nn import Module
from ..ops import Primitive, settle
from ..reading.text import listed
from ..reading.variables import Variables
from .differences import FLOAT64_PRECISION, precision_of
from .isolation import leaving_no_trace, make_leaf

Point = dict[str, np.ndarray]


def _is_branch(x: Any) -> bool:
    """A container of arrays, as against a list of plain numbers, which is one array."""
    parts = x if isinstance(x, list | tuple) else ()
    return isinstance(x, Mapping) or any(isinstance(p, np.ndarray | Value | Mapping) for p in parts)


def _mapped(function: Callable[[str, Any], Any], tree: Any, path: str) -> Any:
    """The same tree, with `function(name, leaf)` for each leaf."""
    if not _is_branch(tree):
        return function(path, tree)
    if isinstance(tree, Mapping):
        return {k: _mapped(function, x, f"{path}.{k}" if path else str(k)) for k, x in tree.items()}
    return [_mapped(function, x, f"{path}[{i}]") for i, x in enumerate(tree)]


def _leaves(tree: Any, path: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    _mapped(found.__setitem__, tree, path)
    return found


def _numbers(what: str, x: Any) -> np.ndarray:
    try:
        return np.asarray(to_data(x._array() if isinstance(x, Value) else x))
    except (TypeError, ValueError):
        raise TypeError(f"compare: {what} must be numbers, but got {x!r:.60}") from None


def _accepts(function: Callable[..., Any], *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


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
        if self.module:
            params = {k: p for k, p in params.named_parameters() if p.requires_grad}
        elif isinstance(params, Iterator):
            params = list(params)
        self.tree, self.stem = params, ""
        if not isinstance(params, Mapping):
            arguments = list(inspect.signature(loss_fn).parameters)
            if _is_branch(params) and not _accepts(loss_fn, params) and arguments:
                self.tree = dict(zip(arguments, params))  # one argument for each array
            else:
                self.stem = arguments[0] if arguments else "params"
        given = _leaves(self.tree, self.stem)
        arrays = {name: _numbers(f"the parameter {name}", x) for name, x in given.items()}
        if not sum(x.size for x in arrays.values()):
            raise ValueError("compare: there are no parameters to check")
        self.held = {name: x for name, x in given.items() if isinstance(x, Value)}
        self.point: Point = {name: x.astype(np.float64) for name, x in arrays.items()}
        self.precision = precision_of(x.dtype for x in arrays.values())
        self.loss_precision = FLOAT64_PRECISION
        self.takes_values = True
        self.refusal = ""  # why it does not
        self.seconds = 0.0  # that the last call of the loss took

    def _call(self, function: Callable[..., Any], what: str, leaves: Mapping[str, Any]) -> Any:
        tree = _mapped(lambda name, _: leaves[name], self.tree, self.stem)
        keywords = {str(key): x for key, x in tree.items()} if isinstance(tree, dict) else None
        if keywords and _accepts(function, **keywords):
            return function(**keywords)
        if _accepts(function, whole := self.module or tree):
            return function(whole)
        if (self.held or function is not self.loss_fn) and _accepts(function):
            return function()
        raise TypeError(
            f"compare: {what} takes {inspect.signature(function)}, but the parameters are "
            f"{listed(self.point, 12)}: give its arguments the same names"
        )

    @contextmanager
    def _at(self, point: Point) -> Iterator[dict[str, Value]]:
        """The parameters as tracked Values. Those that the user holds are put back afterwards."""
        with leaving_no_trace(*self.held.values()):
            values = {}
            for name, array in point.items():
                value = values[name] = self.held[name] if name in self.held else Value(0.0)
                make_leaf(value, array).name = name
            yield values

    def _loss(self, point: Point, values: dict[str, Value]) -> Any:
        arrays = {name: settle(x.copy()) for name, x in point.items()}
        loss = self._call(self.loss_fn, "loss_fn", values if self.takes_values else arrays)
        loss = loss[0] if isinstance(loss, tuple) and loss else loss  # as in (cost, gradient)
        if (data := _numbers("the result of loss_fn", loss)).size != 1:
            raise ValueError(
                f"compare: the loss must be a scalar, but has shape {data.shape}: reduce it with "
                ".sum() or .mean()"
            )
        self.loss_precision = max(self.loss_precision, precision_of([data.dtype]))
        return loss

    def loss(self, point: Point) -> float:
        start = time.thread_time()
        with self._at(point) as values:
            loss = _numbers("the loss", self._loss(point, values)).item()
        self.seconds = time.thread_time() - start
        return loss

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
                loss = self._loss(point, values)
        except Exception as error:
            self.takes_values, self.refusal = False, f"given Values, it raised {error!r:.160}"
            try:
                self.loss(point)
            except Exception:
                raise error from None  # the fault is the function's, whatever it is given
            return None
        variables.finish()
        if not isinstance(loss, Value) and last and not last[0].shape and last[0].item() == loss:
            loss = last[0]  # `return float(cost)`
        return Traced(loss, leaves, variables) if isinstance(loss, Value) and loss._node else None

    def by_hand(self, point: Point) -> Point:
        """The learner's gradients: for every parameter, and for any intermediates."""
        found = self.manual
        if callable(found):
            with self._at(point):
                arrays = {name: settle(x.copy()) for name, x in point.items()}
                found = self._call(found, "manual", arrays)
        if (
            isinstance(found, tuple)
            and len(found) == 2
            and (_is_branch(found[1]) or len(point) == 1)
        ):
            found = found[1]  # as in (cost, gradients)
        named = _leaves(found, "" if isinstance(found, Mapping) else self.stem)
        if not isinstance(found, Mapping):
            if isinstance(found, list | tuple) and len(found) == len(point) > 1:
                named = dict(enumerate(found))  # type: ignore[arg-type]
            if len(named) != len(point) or found is None:
                raise ValueError(
                    f"compare: manual must give one gradient for each of {listed(point, 12)}, as "
                    f"a dict by name, but gave {found!r:.60}"
                )
            named = dict(zip(point, named.values()))
        if missing := [name for name in point if name not in named]:
            extra = listed([name for name in named if name not in point], 12)
            raise ValueError(
                f"compare: manual has no gradient for {listed(missing, 12)}"
                + f", though it has one for {extra}: use the parameters' own names" * bool(extra)
            )
        arrays = {name: _numbers(f"the gradient of {name}", named[name]) for name in point | named}
        self.precision = max(self.precision, precision_of(x.dtype for x in arrays.values()))
        return {name: x.astype(np.float64) for name, x in arrays.items()}
