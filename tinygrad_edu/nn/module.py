"""Module: a function with parameters."""

import textwrap
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

import numpy as np

from ..engine.graph import next_order
from ..engine.modes import MODE
from ..engine.storage import to_data
from ..engine.value import Value
from ..functions import tensor
from ..functions.devices import wanted_dtype
from ..functions.views import snapshot
from ..ops import shape_of
from .hooks import Handle, Hook, Hooks

__all__ = ["Module", "Parameter"]

_ABOVE: ContextVar[tuple[Module, ...]] = ContextVar("modules above", default=())


class Parameter(Value):
    """A Value that a Module reports as its own, for an optimiser to train."""

    def __init__(self, data: Any, requires_grad: bool = True, *, name: str | None = None) -> None:
        super().__init__(data, requires_grad, name=name)


class KeyMismatch(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def _held(name: str, item: Any) -> Iterator[tuple[str, Any]]:
    """The Modules and Parameters in an attribute, also inside lists, tuples and dicts."""
    if isinstance(item, Module | Parameter):
        yield name, item
    elif isinstance(item, list | tuple | dict):
        for key, part in item.items() if isinstance(item, dict) else enumerate(item):
            if isinstance(part, Module | Parameter | list | tuple | dict):
                yield from _held(f"{name}.{key}", part)


class Module:
    """Subclass it, keep layers and Parameters as attributes, and define `forward`."""

    training = True
    _buffers: Mapping[str, bool] = {}  # for each buffer's name, whether it is saved
    _hooks: Hooks | None = None

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if MODE.get().tape and not self._hooks:  # no graph is kept, so there is none to mark
            return self.forward(*args, **kwargs)
        start = next_order()
        if self._hooks:
            out = self._hooks.around(self, args, kwargs)
        else:
            out = self.forward(*args, **kwargs)
        if type(out) is Value and (node := out._node) and node.order < start:
            # Nodes from `start` down to this one were made in this call: drawings fold by that.
            node.modules = (weakref.ref(self), start, node.modules)
        return out

    def __setattr__(self, name: str, item: Any) -> None:
        if isinstance(vars(self).get(name), Parameter) and not isinstance(item, Parameter | None):
            raise TypeError(
                f"{type(self).__name__}.{name} is a Parameter, and a {type(item).__name__} in its "
                f"place would be neither trained nor saved: assign to {name}.data, or wrap it in "
                "nn.Parameter"
            )
        super().__setattr__(name, item)

    def register_forward_pre_hook(self, hook: Hook) -> Handle:
        """Call `hook(module, inputs)` before each call. What it returns replaces the inputs."""
        self._hooks = self._hooks or Hooks({}, {})
        return Handle(self._hooks.before, hook)

    def register_forward_hook(self, hook: Hook) -> Handle:
        """Call `hook(module, inputs, output)` after each call. What it returns is the output."""
        self._hooks = self._hooks or Hooks({}, {})
        return Handle(self._hooks.after, hook)

    def _members(self) -> Iterator[tuple[str, Any]]:
        for name, item in vars(self).items():
            yield from _held(name, item)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return ((name, item) for name, item in self._members() if isinstance(item, Module))

    def _paths(self, prefix: str = "", above: tuple[Module, ...] = ()) -> Iterator[Any]:
        """Each module with its key prefix. One that is shared comes once for each place."""
        yield prefix, self
        for name, child in self.named_children():
            if child is not self and child not in above:
                yield from child._paths(f"{prefix}{name}.", (*above, self))

    @contextmanager
    def _descending(self) -> Iterator[list[tuple[str, Module]]]:
        """The named children for one level of a recursion, less any that point back up."""
        above = (*_ABOVE.get(), self)
        token = _ABOVE.set(above)
        try:
            yield [(name, child) for name, child in self.named_children() if child not in above]
        finally:
            _ABOVE.reset(token)

    def _own_parameters(self) -> Iterator[tuple[str, Value]]:
        return ((name, item) for name, item in self._members() if isinstance(item, Parameter))

    def _own_buffers(self) -> Iterator[tuple[str, Value]]:
        held = ((name, getattr(self, name)) for name in self._buffers)
        return ((name, buffer) for name, buffer in held if buffer is not None)

    def named_modules(self) -> Iterator[tuple[str, Module]]:
        return _once((prefix[:-1], module) for prefix, module in self._paths())

    def named_parameters(self, *, recurse: bool = True) -> Iterator[tuple[str, Value]]:
        paths = self._paths() if recurse else [("", self)]
        return _once((path + n, p) for path, m in paths for n, p in m._own_parameters())

    def named_buffers(self, *, recurse: bool = True) -> Iterator[tuple[str, Value]]:
        paths = self._paths() if recurse else [("", self)]
        return _once((path + n, b) for path, m in paths for n, b in m._own_buffers())

    def children(self) -> Iterator[Module]:
        return (child for _, child in _once(self.named_children()))

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def parameters(self, recurse: bool = True) -> Iterator[Value]:
        """Every Parameter, once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Value]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path, such as "blocks.0.attention"."""
        for prefix, module in self._paths():
            if prefix[:-1] == target:
                return module
        raise AttributeError(f"{type(self).__name__} has no module called {target!r}")

    def apply(self, function: Callable[[Module], Any]) -> Self:
        """Call `function` on every module, children first. Usually it sets starting weights."""
        with self._descending() as children:
            for _, child in _once(children):
                child.apply(function)
        function(self)
        return self

    def add_module(self, name: str, module: Module | None) -> None:
        setattr(self, name, module)

    def register_parameter(self, name: str, parameter: Parameter | None) -> None:
        if not isinstance(parameter, Parameter | None):
            raise TypeError(f"register_parameter: wrap {name!r} in nn.Parameter")
        setattr(self, name, parameter)

    def register_buffer(self, name: str, value: Any, persistent: bool = True) -> None:
        """Keep state that is saved with the weights but not trained, such as a running mean."""
        setattr(self, name, None if value is None else tensor(value))
        self._buffers = {**self._buffers, name: persistent}

    def train(self, mode: bool = True) -> Self:
        """Switch layers such as Dropout to their training behaviour."""
        self.training = mode
        with self._descending() as children:
            for _, child in children:
                child.train(mode)  # it may have a `train` of its own
        return self

    def eval(self) -> Self:
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            parameter.grad = None if set_to_none or parameter.grad is None else 0

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def to(self, *targets: Any, **options: Any) -> Self:
        """Convert the float parameters and buffers to a dtype. The only device is "cpu"."""
        if (dtype := wanted_dtype(*targets, **options)) is None:
            return self
        if dtype.kind != "f":
            raise TypeError(f"a Module's parameters are floats, so they cannot become {dtype}")
        for value in (*self.parameters(), *self.buffers()):
            if value.dtype.kind == "f" and value.dtype != dtype:
                gradient, tracked = value.grad, value.requires_grad
                # A new leaf, which tells an optimiser to convert its state too.
                value._data, value._node = to_data(value._array(), dtype), None
                value.requires_grad, value.grad = tracked, gradient
        return self

    def cpu(self) -> Self:
        return self

    def double(self) -> Self:
        return self.to(np.float64)

    def float(self) -> Self:
        return self.to(np.float32)

    def _saved_values(self) -> dict[str, Value]:
        return {
            prefix + name: value
            for prefix, module in self._paths()
            for name, value in (*module._own_parameters(), *module._own_buffers())
            if module._buffers.get(name, True)
        }

    def state_dict(self) -> dict[str, Value]:
        """A snapshot of the parameters and buffers, which later training does not change.

        As in PyTorch, a write to an entry, such as `copy_`, is a write to the model.
        """
        return {key: snapshot(value) for key, value in self._saved_values().items()}

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> KeyMismatch:
        """Copy in a `state_dict`. If any part of it does not fit, nothing changes."""
        own = self._saved_values()
        where = f"{type(self).__name__}.load_state_dict"
        keys = KeyMismatch([k for k in own if k not in state], [k for k in state if k not in own])
        if strict and any(keys):
            raise ValueError(
                f"{where}: missing keys {keys.missing_keys}, unexpected keys "
                f"{keys.unexpected_keys}: build the same model, or pass strict=False"
            )
        loaded = {}
        for key in own.keys() & state.keys():
            source = state[key]._array() if isinstance(state[key], Value) else state[key]
            loaded[key] = to_data(source, own[key].dtype)
            if shape_of(loaded[key]) != own[key].shape:
                raise ValueError(
                    f"{where}: {key} has shape {own[key].shape} in the model, but "
                    f"{shape_of(loaded[key])} in the state: build the model with the same sizes"
                )
        for key, data in loaded.items():
            own[key]._data = data
        return keys

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        return ""

    def _unusual(self, **usual: Any) -> list[str]:
        """`name=value` for each of these attributes that differs from its usual value."""
        actual = {name: getattr(self, name, default) for name, default in usual.items()}
        return [f"{name}={item!r}" for name, item in actual.items() if item != usual[name]]

    def __repr__(self) -> str:
        with self._descending() as children:
            lines = "".join(f"({name}): {child!r}\n" for name, child in children)
        inside = "\n" + textwrap.indent(lines, "  ") if lines else ""
        return f"{type(self).__name__}({self.extra_repr()}{inside})"


def _once(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, item in named:
        if id(item) not in seen:
            seen.add(id(item))
            yield name, item
