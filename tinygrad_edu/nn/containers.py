"""Modules that hold other modules."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from .module import Module


class Sequential(Module):
    """Layers applied one after another. A dict gives them names."""

    def __init__(self, *layers: Any) -> None:
        named = len(layers) == 1 and isinstance(layers[0], Mapping)
        self._layers: dict[str, Module] = {}
        for name, layer in layers[0].items() if named else enumerate(layers):
            self._layers[str(name)] = self._checked(layer)

    def _checked(self, layer: Any) -> Module:
        if not isinstance(layer, Module):
            raise TypeError(
                f"Sequential takes Modules, but got {layer!r:.60}: write nn.ReLU() for nn.ReLU, "
                "and Sequential(*layers) for a list"
            )
        return layer

    def forward(self, x: Any) -> Any:
        for layer in self._layers.values():
            x = layer(x)
        return x

    def append(self, layer: Module) -> Self:
        self._layers[str(len(self))] = self._checked(layer)
        return self

    def _members(self) -> Iterator[tuple[str, Any]]:
        return ((name.removeprefix("_layers."), item) for name, item in super()._members())

    def __getattr__(self, name: str) -> Module:
        try:
            return vars(self)["_layers"][name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}") from None

    def __setattr__(self, name: str, item: Any) -> None:
        if name in vars(self).get("_layers", ()):
            self._layers[name] = self._checked(item)
        else:
            super().__setattr__(name, item)

    def __getitem__(self, position: int | slice) -> Any:
        if isinstance(position, slice):
            return Sequential(dict(list(self._layers.items())[position]))
        return list(self)[position]

    def __setitem__(self, position: int, layer: Module) -> None:
        self._layers[list(self._layers)[position]] = self._checked(layer)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._layers.values())

    def __len__(self) -> int:
        return len(self._layers)
