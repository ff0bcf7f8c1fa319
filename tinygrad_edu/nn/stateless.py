"""The base of layers that only remember the options of a function in `F`."""

import inspect
from collections.abc import Callable
from typing import Any

from .module import Module


def _option(name: str, default: Any) -> property:
    def change(self: Stateless, new: Any) -> None:
        self._given = {**self._given, name: new}

    return property(lambda self: self._given.get(name, default), change)


class Stateless(Module):
    """`class Softmax(Stateless, function=F.softmax)`: `Softmax(dim=1)(x)` is `F.softmax(x, dim=1)`.

    The function's first `inputs` arguments go to the call, and the rest to the constructor,
    which shows them as attributes. `training` is the Module's own flag.
    """

    _function: Callable[..., Any]
    _options: inspect.Signature
    __signature__: inspect.Signature
    _given: dict[str, Any] = {}

    def __init_subclass__(cls, function: Callable[..., Any] | None = None, inputs: int = 1) -> None:
        if function:
            options = list(inspect.signature(function).parameters.values())[inputs:]
            options = [option for option in options if option.name != "training"]
            cls._function = staticmethod(function)
            cls._options = cls.__signature__ = inspect.Signature(options)
            cls.__doc__ = cls.__doc__ or function.__doc__
            for option in options:
                setattr(cls, option.name, _option(option.name, option.default))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if "axis" in kwargs:
            kwargs["dim"] = kwargs.pop("axis")
        try:
            self._given = dict(self._options.bind(*args, **kwargs).arguments)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None

    def forward(self, *inputs: Any, **named: Any) -> Any:
        if named or self._given:
            return self._function(*inputs, **named, **self._given)
        return self._function(*inputs)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={option!r}" for name, option in self._given.items())
