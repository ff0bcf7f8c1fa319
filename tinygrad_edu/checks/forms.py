"""Parameters and gradients come in dicts, lists and tuples. Here each array gets a flat name."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..engine.storage import to_data
from ..engine.value import Value
from ..reading.text import listed

Point = dict[str, np.ndarray]


def _is_branch(x: Any) -> bool:
    """A container of arrays, as against a list of plain numbers, which is one array."""
    if isinstance(x, list | tuple):
        return any(isinstance(part, np.ndarray | Value) or _is_branch(part) for part in x)
    return isinstance(x, Mapping)


def mapped(function: Callable[[str, Any], Any], tree: Any, path: str) -> Any:
    """The same tree, with `function(name, leaf)` for each leaf."""
    if not _is_branch(tree):
        return function(path, tree)
    if isinstance(tree, Mapping):
        return {k: mapped(function, x, f"{path}.{k}" if path else str(k)) for k, x in tree.items()}
    return [mapped(function, x, f"{path}[{i}]") for i, x in enumerate(tree)]


def leaves_of(tree: Any, path: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    mapped(found.__setitem__, tree, path)
    return found


def numbers(what: str, x: Any) -> np.ndarray:
    try:
        return np.asarray(to_data(x._array() if isinstance(x, Value) else x))
    except TypeError, ValueError:
        raise TypeError(f"compare: {what} must be numbers, but got {x!r:.60}") from None


def _size(x: Any) -> int:
    return sum(map(_size, x)) if isinstance(x, list | tuple) else np.size(x)


def _readings(result: Any) -> Iterator[tuple[Any, Any]]:
    """The ways to take what a function returned as a cost, or None, and gradients."""
    yield None, result
    if isinstance(result, list | tuple) and len(result) > 1:
        if _size(result[0]) == 1:
            yield result[0], result[1] if len(result) == 2 else result[1:]
        if len(result) == 2 and _size(result[1]) == 1:
            yield result[1], result[0]


def _in_order(gradients: Any, point: Point) -> list[Any]:
    is_vector = isinstance(gradients, np.ndarray) and gradients.ndim == 1
    if (is_vector or isinstance(gradients, list | tuple)) and len(gradients) == len(point) > 1:
        return list(gradients)
    return list(leaves_of(gradients).values())


def _by_name(gradients: Mapping[Any, Any], point: Point) -> dict[str, Any]:
    named = leaves_of(gradients)
    if all(f"d{name}" in named and name not in named for name in point):  # dW1 for W1
        named = {name.removeprefix("d"): g for name, g in named.items()}
    if missing := [name for name in point if name not in named]:
        message = f"compare: manual has no gradient for {listed(missing, 12)}"
        if extra := listed([name for name in named if name not in point], 12):
            message += f", though it has one for {extra}: use the parameters' own names"
        raise ValueError(message)
    return {name: named[name] for name in point | named}


def cost_and_gradients(result: Any, point: Point) -> tuple[Any, dict[str, Any]]:
    """What `manual` gave: its own cost, if any, and each gradient by name."""
    options = []
    for cost, gradients in _readings(result):
        if isinstance(gradients, Mapping):
            return cost, _by_name(gradients, point)
        if gradients is not None and len(parts := _in_order(gradients, point)) == len(point):
            options.append((cost, dict(zip(point, parts))))
    if not options:
        raise ValueError(
            f"compare: manual must give one gradient for each of {listed(point, 12)}, as a dict "
            f"by name or a list in that order, but gave {result!r:.60}"
        )
    return max(options, key=lambda o: sum(_size(g) == point[k].size for k, g in o[1].items()))
