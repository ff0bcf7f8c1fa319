"""`jit`."""

import functools
import importlib.util
import sys
import types
from collections.abc import Callable
from typing import Any

from ..engine.modes import DEFAULT, MODE, Mode
from ..extras import install_hint, require
from .plans import Plans
from .repeat import Repeat
from .tape import Tape


@functools.cache
def available() -> bool:
    """Whether the compiler's one dependency, llvmlite, is installed."""
    return importlib.util.find_spec("llvmlite") is not None


@functools.cache
def _say_once_that_jit_is_eager() -> None:
    print(f"jit is running eagerly, without llvmlite: {install_hint('fast')}", file=sys.stderr)


def jit(function: Callable[..., Any] | None = None, *, force: bool = False) -> Any:
    """Make a function faster by compiling its ops. It never changes a number beyond rounding.

    The Python body still runs on every call, so closures, learning rates, `eval()` and branches
    all behave as they do without it. What it gives up is the graph: a Value that leaves the call
    has data only, so call `backward()` inside.

    A function whose ops keep changing, or that has too many, runs eagerly unless `force` is set.
    """
    return functools.partial(Jitted, force=force) if function is None else Jitted(function, force)


class Jitted:
    def __init__(self, function: Callable[..., Any], force: bool = False) -> None:
        if not callable(function):
            raise TypeError(f"jit needs a function, but got {type(function).__name__}")
        if force:
            require("llvmlite", "fast")
        functools.update_wrapper(self, function, updated=())
        self.compiled_calls = 0  # how many calls have run machine code
        self._function, self._plans = function, Plans(force)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        mode, plans = MODE.get(), self._plans
        if mode is not DEFAULT and (mode.tape or mode.needs_graph or mode.watcher) or plans.gave_up:
            return self._function(*args, **kwargs)
        if not plans.programs and not available():
            _say_once_that_jit_is_eager()
            return self._function(*args, **kwargs)
        try:
            tape = plans.spare.pop()
        except IndexError:
            tape = Tape(plans)
        plans.used = []
        MODE.set(Mode(mode.grad, tape))
        try:
            return self._function(*args, **kwargs)
        finally:
            grad = MODE.get().grad  # the body may have called `set_grad_enabled`
            MODE.set(mode if grad is mode.grad else Mode(grad))
            tape.close()
            if plans.used:
                self.compiled_calls += 1
            is_simple = type(tape) is Tape and tape.is_one_piece and tape.is_whole
            if is_simple and plans.has_settled(tape.entry):
                Repeat.learn(tape)
            elif plans.gave_up:
                plans.forget()

    def source(self) -> str:
        """The loops that the latest call ran, as Python."""
        if not self._plans.used:
            raise RuntimeError(
                "the latest call ran no compiled code, so there is no source to show"
            )
        return "\n\n".join(program.source() for program in self._plans.used)

    def profile(self, *args: Any, **kwargs: Any) -> list[tuple[str, float]]:
        """Make one call, and return each kernel's description with the seconds that it took."""
        timings: list[tuple[str, float]] = []
        self._plans.timings = timings
        try:
            self(*args, **kwargs)
        finally:
            self._plans.timings = None
        return timings

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        name = getattr(self._function, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        return Jitted, (self._function, self._plans.force)
