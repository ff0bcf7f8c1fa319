"""Modules that hold other modules, or parameters. Plain lists and dicts work too."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, MutableSequence
from typing import Any, Self

from ..engine.value import Value
from .module import Module, Parameter

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


class _Container(Module):
    """Its items go by their own keys, as if they were attributes."""

    __eq__, __hash__ = object.__eq__, object.__hash__  # a Mapping would compare the items

    def __init__(self) -> None:
        self._items: dict[str, Any] = {}

    def _checked(self, item: Any) -> Any:
        if not isinstance(item, Module):
            raise TypeError(
                f"{type(self).__name__} takes Modules, but got {item!r:.60}: write nn.ReLU() for "
                "nn.ReLU, and Sequential(*layers) for a list"
            )
        return item

    def add_module(self, name: str, module: Module | None) -> None:
        self._items[name] = self._checked(module)

    def _members(self) -> Iterator[tuple[str, Any]]:
        return ((name.removeprefix("_items."), item) for name, item in super()._members())

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_items"][name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}") from None

    def __setattr__(self, name: str, item: Any) -> None:
        if name in vars(self).get("_items", ()):
            self._items[name] = self._checked(item)
        else:
            super().__setattr__(name, item)

    def __len__(self) -> int:
        return len(self._items)


class ModuleList(_Container, MutableSequence[Any]):
    """A list of Modules."""

    def __init__(self, modules: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def _renumber(self, items: list[Any]) -> None:
        """Numbers follow the positions, and names stay."""
        self._items = {str(i) if k.isdigit() else k: item for i, (k, item) in enumerate(items)}

    def insert(self, index: int, value: Any) -> None:
        items = list(self._items.items())
        items.insert(index, ("0", self._checked(value)))
        self._renumber(items)

    def append(self, value: Any) -> Self:  # type: ignore[override]
        if str(len(self)) in self._items:  # a slice of a Sequential keeps its numbers
            self._renumber(list(self._items.items()))
        self.add_module(str(len(self)), value)
        return self

    def __getitem__(self, position: Any) -> Any:
        found = list(self._items.values())[position]
        return type(self)(found) if isinstance(position, slice) else found

    def __setitem__(self, position: Any, item: Any) -> None:
        self._items[list(self._items)[position]] = self._checked(item)

    def __delitem__(self, position: Any) -> None:
        items = list(self._items.items())
        del items[position]
        self._renumber(items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items.values())


class Sequential(ModuleList):
    """Layers applied one after another. A dict gives them names."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        named = len(layers) == 1 and isinstance(layers[0], dict)
        for name, layer in layers[0].items() if named else enumerate(layers):
            self.add_module(str(name), layer)

    def forward(self, input: Any) -> Any:
        for layer in self._items.values():
            input = layer(input)
        return input

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return Sequential(dict(list(self._items.items())[position]))
        return super().__getitem__(position)


class ModuleDict(_Container, MutableMapping[str, Any]):
    """A dict of Modules. Each is an attribute too."""

    def __init__(self, modules: Mapping[str, Any] | Iterable[Any] | None = None) -> None:
        super().__init__()
        self.update(() if modules is None else modules)

    def __getitem__(self, key: str) -> Any:
        return self._items[key]

    def __setitem__(self, key: str, item: Any) -> None:
        self.add_module(key, item)

    def __delitem__(self, key: str) -> None:
        del self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)


def _as_parameter(container: _Container, item: Value) -> Parameter:
    return item if isinstance(item, Parameter) else Parameter(item)


class ParameterList(ModuleList):
    """A list of Parameters."""

    _checked = _as_parameter


class ParameterDict(ModuleDict):
    """A dict of Parameters."""

    _checked = _as_parameter
