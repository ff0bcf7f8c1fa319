"""Nested data as a flat set of named arrays, and a JSON outline that says where each belongs.

In the outline, None, numbers, text and lists stand for themselves. Anything else is an object
with one key, its kind: {"dict": [[key, item], ...]}, {"tuple": [...]}, or {"value": array name}.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..engine.value import Value, wrap
from ..ops import settle

Arrays = dict[str, np.ndarray]

_FROM_ARRAY: dict[str, Callable[[np.ndarray], Any]] = {
    "value": lambda array: wrap(settle(array)),
    "tracked": lambda array: wrap(settle(array)).requires_grad_(),
    "array": lambda array: array,
    "scalar": lambda array: array[()],
}


def take_apart(item: Any, arrays: Arrays, path: tuple[Any, ...] = ()) -> Any:
    """The outline of `item`. Its arrays go into `arrays`, named by their keys joined with dots."""
    if isinstance(item, Value):
        kind = "tracked" if item.requires_grad else "value"
        return {kind: _store(item._array(), arrays, path)}
    if isinstance(item, np.number | np.bool_):
        return {"scalar": _store(item, arrays, path)}
    if item is None or isinstance(item, int | float | str):
        return item
    if isinstance(item, np.ndarray) and not isinstance(item, np.ma.MaskedArray):
        return {"array": _store(item, arrays, path)}
    if isinstance(item, Mapping):
        pairs = [
            [take_apart(key, arrays, (*path, "key")), take_apart(part, arrays, (*path, key))]
            for key, part in item.items()
        ]
        return {"dict": pairs}
    if isinstance(item, list | tuple):
        parts = [take_apart(part, arrays, (*path, i)) for i, part in enumerate(item)]
        return parts if isinstance(item, list) else {"tuple": parts}
    fix = "use Values, arrays, numbers and text, in dicts, lists and tuples"
    if hasattr(item, "state_dict"):
        fix = "save its .state_dict() instead"
    raise TypeError(f"save cannot store {_place(path)}, of type {type(item).__name__}: {fix}")


def _store(data: Any, arrays: Arrays, path: tuple[Any, ...]) -> str:
    array = np.asarray(data, order="C")
    if array.dtype.kind not in "fiub" or array.itemsize > 8:
        raise TypeError(
            f"save cannot store {_place(path)}, an array of {array.dtype}: convert it to real "
            "numbers, or use .tolist() for text"
        )
    name = ".".join(map(str, path)) if path else "value"
    while name in arrays or name == "__metadata__":  # {"a.b": x, "a": {"b": y}} names two alike
        name += f"#{len(arrays)}"
    arrays[name] = array
    return name


def _place(path: tuple[Any, ...]) -> str:
    return "obj" + "".join(f"[{key!r}]" for key in path)


def put_together(outline: Any, arrays: Arrays) -> Any:
    """The item that `take_apart` was given. Each array that is used leaves `arrays`."""
    if isinstance(outline, list):
        return [put_together(part, arrays) for part in outline]
    if not isinstance(outline, dict):
        return outline
    ((kind, content),) = outline.items()
    if kind == "dict":
        return dict(put_together(content, arrays))
    if kind == "tuple":
        return tuple(put_together(content, arrays))
    return _FROM_ARRAY[kind](arrays.pop(content))
