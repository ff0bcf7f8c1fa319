"""A user's function, set up to be called many times in float64."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..engine.backward import gradients
from ..engine.graph import Node, nodes_behind
from ..engine.storage import to_data
from ..engine.value import Value
from ..functions import cat
from ..functions.arguments import as_value
from ..nn import Module
from .isolation import leaving_no_trace, make_leaf


class Trial:
    """`fn(*inputs)` as one number that depends on some arrays, the `point`."""

    def __init__(self, fn: Callable[..., Any], inputs: Sequence[Any]) -> None:
        self.fn = fn
        inputs = [list(x) if isinstance(x, Iterator) else x for x in inputs]
        self.variables: dict[Value, str] = {}
        self.modules = [fn] if isinstance(fn, Module) else []
        names = _argument_names(fn, len(inputs))
        for lenient in (False, True):
            self.arguments = [self._track(x, name, lenient) for x, name in zip(inputs, names)]
            if self.variables:
                break
        else:
            raise TypeError(
                "gradcheck has nothing to differentiate: pass float arrays, Values or a Module "
                "after the function"
            )
        if _takes_nothing(fn):
            if any(argument is not given for argument, given in zip(self.arguments, inputs)):
                raise TypeError("gradcheck: a function without arguments can only reach Values")
            self.arguments = []
        names = list(self.variables.values())
        self.names = [f"{n} ({i})" if names.count(n) > 1 else n for i, n in enumerate(names)]
        self.point = [np.array(value._array(), np.float64) for value in self.variables]
        self.weights: Any = None

    def _track(self, x: Any, name: str, lenient: bool) -> Any:
        """What to pass for `x`. Python's integers and untracked Values count only if `lenient`."""
        if isinstance(x, Module):
            self.modules.append(x)
            for key, parameter in x.named_parameters():
                if parameter.requires_grad or lenient:
                    self.variables.setdefault(parameter, key)
        elif isinstance(x, dict):
            return {key: self._track(part, str(key), lenient) for key, part in x.items()}
        elif isinstance(x, list | tuple) and any(isinstance(p, Value | np.ndarray) for p in x):
            parts = [self._track(part, f"{name}[{i}]", lenient) for i, part in enumerate(x)]
            return x if all(new is old for new, old in zip(parts, x)) else parts
        elif isinstance(x, Value):
            if x.requires_grad or (lenient and x.dtype.kind == "f"):
                self.variables.setdefault(x, x.name or name)
        elif np.asarray(x).dtype.kind in ("f" if hasattr(x, "dtype") or not lenient else "fi"):
            x = Value(x, dtype=np.float64)
            self.variables[x] = name
        return x

    @contextmanager
    def _called_at(self, point: Sequence[np.ndarray]) -> Iterator[Value]:
        """Every float result in one vector. Afterwards, all is as it was before the call."""
        state = [v for module in self.modules for v in (*module.parameters(), *module.buffers())]
        # The variables are tracked in every call: a layer would round a constant to float32.
        with leaving_no_trace(*self.variables, *state):
            for value in state:
                if value.dtype.kind == "f" and value not in self.variables:
                    value._data = to_data(value._array(), np.float64)
            for value, array in zip(self.variables, point):
                make_leaf(value, array)
            result = self.fn(*self.arguments)
            if result is None:
                raise TypeError("gradcheck: the function returned None: return the loss")
            floats = [part.reshape(-1) for part in _values_in(result) if part.dtype.kind == "f"]
            if not floats:
                raise TypeError("gradcheck: the function must return floats, which have slopes")
            yield cat(floats)

    def differentiate(self, point: Sequence[np.ndarray]) -> tuple[np.ndarray, list, list[Node]]:
        """The outputs, autograd's gradient for each variable, and the ops that lie between them."""
        with self._called_at(point) as out:
            outputs = out._array()
            if self.weights is None:
                # In a plain sum errors could cancel: the outputs of a softmax always sum to 1.
                random = np.random.default_rng(0).uniform(0.5, 1.5, outputs.size)
                self.weights = np.where(np.isfinite(outputs), random if random.size > 1 else 1, 0)
                self.weights = self.weights.astype(out.dtype)
            found = gradients(out, self.weights, list(self.variables), create_graph=False)
            slopes = [np.zeros_like(x) if g is None else g.numpy() for g, x in zip(found, point)]
            reached, between = {value._node for value in self.variables}, []
            nodes = nodes_behind(out._node) if out._node else []
            for node in nodes:
                if not reached.isdisjoint(node.parents):
                    reached.add(node)
                    between.append(node)
            return outputs, slopes, between

    def outputs(self, point: Sequence[np.ndarray]) -> np.ndarray:
        with self._called_at(point) as out:
            return out._array()


def _values_in(result: Any) -> list[Value]:
    if isinstance(result, dict | tuple | list):
        parts = result.values() if isinstance(result, dict) else result
        return [*_values_in(part) for part in parts if part is not None]
    return [as_value(result)]


def _parameters(fn: Callable[..., Any]) -> list[inspect.Parameter] | None:
    try:
        return list(inspect.signature(getattr(fn, "forward", fn)).parameters.values())
    except ValueError:  # built-in functions may have no signature
        return None


def _takes_nothing(fn: Callable[..., Any]) -> bool:
    return _parameters(fn) == []


def _argument_names(fn: Callable[..., Any], count: int) -> list[str]:
    named = [p.name for p in _parameters(fn) or () if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return [named[i] if i < len(named) else f"input {i}" for i in range(count)]
