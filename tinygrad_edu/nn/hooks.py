"""Functions that run before or after a Module's `forward`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Hook = Callable[..., Any]


class Handle:
    """A registered hook. `remove()` takes it off, as does the end of a `with` block."""

    def __init__(self, registry: dict[Handle, Hook], hook: Hook) -> None:
        self._registry = registry
        registry[self] = hook

    def remove(self) -> None:
        self._registry.pop(self, None)

    def __enter__(self) -> Handle:
        return self

    def __exit__(self, *_: Any) -> None:
        self.remove()


@dataclass
class Hooks:
    before: dict[Handle, Hook]
    after: dict[Handle, Hook]

    def __bool__(self) -> bool:
        return bool(self.before or self.after)

    def around(self, module: Any, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
        for hook in list(self.before.values()):  # a copy, since a hook may remove itself
            if (changed := hook(module, inputs)) is not None:
                inputs = changed if isinstance(changed, tuple) else (changed,)
        out = module.forward(*inputs, **options)
        for hook in list(self.after.values()):
            if (changed := hook(module, inputs, out)) is not None:
                out = changed
        return out
