"""The base of layers that only remember the options of a function in `F`."""

import inspect
from collections.abc import Callable
from typing import Any

from .module import Module


class Stateless(Module):
    """`class Softmax(Stateless, function=F.softmax)`: `Softmax(dim=1)(x)` is `F.softmax(x, dim=1)`.

    The function's first `inputs` arguments go to the call, and the rest to the constructor,
    which keeps them as attributes.
    """

    _function: Callable[..., Any]
    _options: tuple[str, ...]
    __signature__: inspect.Signature

    def __init_subclass__(cls, function: Callable[..., Any] | None = None, inputs: int = 1) -> None:
        if function:
            options = list(inspect.signature(function).parameters.values())[inputs:]
            cls._function = staticmethod(function)
            cls._options = tuple(option.name for option in options)
            cls.__signature__ = inspect.Signature(options)
            cls.__doc__ = cls.__doc__ or function.__doc__

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if "axis" in kwargs:
            kwargs["dim"] = kwargs.pop("axis")
        try:
            options = self.__signature__.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        options.apply_defaults()
        vars(self).update(options.arguments)

    def forward(self, *inputs: Any) -> Any:
        if not self._options:
            return self._function(*inputs)
        return self._function(*inputs, **{name: getattr(self, name) for name in self._options})

    def extra_repr(self) -> str:
        defaults = self.__signature__.parameters
        options = {name: getattr(self, name) for name in self._options}
        return ", ".join(f"{k}={v!r}" for k, v in options.items() if v is not defaults[k].default)
