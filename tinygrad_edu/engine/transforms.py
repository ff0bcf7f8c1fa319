"""Derivatives of functions: `grad`, `value_and_grad`, `jacobian`, `hessian` and `jvp`. They nest.

Arguments may be numbers, arrays, Values, or dicts, lists and tuples of arrays. Plain data in
gives plain data out. The result is a Value if an argument is one, or if it depends on some other
tracked Value (a model's weights, say), so that no gradient is ever dropped.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import ops
from .backward import gradients, seed_for
from .graph import Node
from .modes import MODE, using
from .value import Value, apply, wrap

Function = Callable[..., Any]
Argnums = int | tuple[int, ...]


def _map_tree(function: Function, tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _map_tree(function, branch) for key, branch in tree.items()}
    if isinstance(tree, list | tuple) and any(
        isinstance(branch, np.ndarray | Value | dict) or _holds_arrays(branch) for branch in tree
    ):
        return type(tree)(_map_tree(function, branch) for branch in tree)
    return function(tree)


def _holds_arrays(branch: Any) -> bool:
    return isinstance(branch, tuple | list) and any(
        isinstance(leaf, np.ndarray | Value) for leaf in branch
    )


class _Call:
    """One call of a function, on fresh graph nodes for the arguments to differentiate."""

    def __init__(self, f: Function, argnums: Argnums, args: Any, kwargs: dict[str, Any]) -> None:
        self.inputs: list[Value] = []
        self.given_values = False
        args = list(args)
        positions = (argnums,) if isinstance(argnums, int) else argnums
        with using(grad=True, needs_graph=True):
            for position in positions:
                if not -len(args) <= position < len(args):
                    raise TypeError(f"argnums={position}, but the call has {len(args)} arguments")
                args[position] = _map_tree(self._track, args[position])
            out = f(*args, **kwargs)
        self.out = out if isinstance(out, Value) else Value(out, requires_grad=False)
        self.trees = [args[position] for position in positions]
        self.single = isinstance(argnums, int)
        self.nested = MODE.get().grad and self._depends_on_outside()

    def _track(self, arg: Any) -> Value:
        if isinstance(arg, Value):
            self.given_values = True
            # A new node, or a use of `arg` through a closure would count as a use of the argument.
            fresh = apply(ops.identity, arg)
            fresh.requires_grad = True
        else:
            fresh = Value(arg, requires_grad=True)
        self.inputs.append(fresh)
        return fresh

    def _depends_on_outside(self) -> bool:
        seen = {value._node for value in self.inputs if value.is_leaf}
        stack = [self.out._node]
        while stack:
            node = stack.pop()
            if isinstance(node, Node) and node not in seen:
                if not node.parents:
                    return True
                seen.add(node)
                stack.extend(node.parents)  # type: ignore[arg-type]
        return False

    def pull(self, seed: Any, create_graph: bool) -> list[Value]:
        found = gradients(self.out, seed, self.inputs, create_graph)
        return [_zeros_like(x) if g is None else g for g, x in zip(found, self.inputs)]

    def export(self, value: Value) -> Any:
        if self.nested:
            return value
        plain = wrap(value._operand())
        return plain if self.given_values else plain.data

    def shaped_like_arguments(self, values: list[Value]) -> Any:
        remaining: Iterator[Value] = iter(values)
        trees = [_map_tree(lambda _: self.export(next(remaining)), tree) for tree in self.trees]
        return trees[0] if self.single else tuple(trees)


def _zeros_like(x: Value) -> Value:
    return wrap(ops.settle(np.zeros(x.shape, x.dtype)))


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns `f`'s scalar result, and its gradient for the arguments `argnums`."""

    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = _Call(f, argnums, args, kwargs)
        if set(call.out.shape) - {1}:
            raise ValueError(
                f"grad needs a function with a scalar result, but got shape {call.out.shape}: "
                "reduce it with .sum(), or use jacobian"
            )
        seed = seed_for(call.out) if call.out.requires_grad else None
        return call.export(call.out), call.shaped_like_arguments(call.pull(seed, call.nested))

    return differentiated


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns the gradient of `f`'s scalar result for the arguments `argnums`."""
    both = value_and_grad(f, argnums)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns every d(output)/d(input), with shape `output.shape + input.shape`.

    It takes one backward walk for each entry of the output.
    """

    def differentiated(*args: Any, **kwargs: Any) -> Any:
        call = _Call(f, argnums, args, kwargs)
        rows = []
        for entry in np.ndindex(call.out.shape):
            seed = np.zeros(call.out.shape, call.out.dtype)
            seed[entry] = 1
            rows.append(call.pull(ops.settle(seed), call.nested))
        blocks = []
        for i, x in enumerate(call.inputs):
            flat = [apply(ops.reshape, row[i], (-1,)) for row in rows]
            flat = flat or [wrap(np.zeros(0, x.dtype))]
            blocks.append(apply(ops.reshape, apply(ops.cat, *flat, 0), call.out.shape + x.shape))
        return call.shaped_like_arguments(blocks)

    return differentiated


def hessian(f: Function, argnums: int = 0) -> Function:
    """A function that returns the second derivatives of `f`'s scalar result for one argument."""
    if not isinstance(argnums, int):
        raise TypeError("hessian takes one argument: join the others into it, or nest jacobian")
    return jacobian(grad(f, argnums), argnums)


def jvp(f: Function, primals: Any, tangents: Any) -> tuple[Any, Any]:
    """`f(*primals)`, and how fast it changes as the primals move along `tangents`."""
    if not isinstance(primals, tuple | list):
        primals, tangents = (primals,), (tangents,)
    call = _Call(f, tuple(range(len(primals))), primals, {})
    directions: list[Any] = []
    for tangent in tangents:
        _map_tree(directions.append, tangent)
    have = [d.shape if isinstance(d, Value) else np.shape(d) for d in directions]
    if have != (want := [x.shape for x in call.inputs]):
        raise ValueError(f"jvp needs tangents shaped like the primals, {want}, but got {have}")
    call.nested |= MODE.get().grad and any(getattr(d, "requires_grad", False) for d in directions)

    # The backward pass u -> J'u is linear, so its own backward pass is v -> Jv.
    probe = Value(np.ones(call.out.shape, call.out.dtype), requires_grad=True)
    with using(grad=True):
        pulled = call.pull(probe, create_graph=True)
        total: Any = sum((g * direction).sum() for g, direction in zip(pulled, directions))
    (change,) = gradients(total, ops.settle(total.dtype.type(1)), [probe], call.nested)
    return call.export(call.out), call.export(_zeros_like(probe) if change is None else change)
