"""What happens when an op runs. Each thread has its own mode."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import Any, NamedTuple

import numpy as np


class Mode(NamedTuple):
    grad: bool = True  # ops add to the graph
    tape: Any = None  # inside `jit`: ops are written here, and run later
    needs_graph: bool = False  # a caller will read the graph, so `jit` must not give it up
    # Called as `watcher(op, inputs, result)` after every op. It too keeps `jit` eager.
    watcher: Callable[..., None] | None = None
    before_backward: Callable[..., None] | None = None  # called with a walk's root and seed


DEFAULT = Mode()
MODE: ContextVar[Mode] = ContextVar("mode", default=DEFAULT)

# inf and NaN are results like any other. `QUIETLY.copy().run(f, *args)` calls f in the default
# mode and with NumPy's warnings off, in a tenth of the time that `np.errstate` takes.
QUIETLY = Context()
QUIETLY.run(np.seterr, all="ignore")


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    """Change some fields of the mode, for a `with` block or a decorated function."""
    token = MODE.set(MODE.get()._replace(**changes))
    try:
        yield
    finally:
        MODE.reset(token)


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record no graph, in a `with` block or a decorated function."""
    return using(grad=False)(function) if function else using(grad=False)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record the graph again, inside `no_grad`."""
    return using(grad=True)(function) if function else using(grad=True)


class set_grad_enabled:
    """Switch recording on or off: for a `with` block, or from now on if it is simply called."""

    def __init__(self, mode: bool) -> None:
        changed = MODE.get()._replace(grad=bool(mode))
        self._token = MODE.set(DEFAULT if changed == DEFAULT else changed)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        MODE.reset(self._token)


def inference_mode(mode: Any = True) -> Any:
    """`no_grad`, under PyTorch's other name."""
    return no_grad(mode) if callable(mode) else using(grad=not mode)


def is_grad_enabled() -> bool:
    return MODE.get().grad
