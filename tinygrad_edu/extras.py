"""Optional libraries: load one on first use, or say in one line how to install it."""

import importlib
from types import ModuleType


class MissingExtra(ImportError):
    """A feature needs a library that this install left out."""


def install_hint(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in your clone of tinygrad_edu'


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, which the install option `extra` brings."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        library = module.partition(".")[0]
        raise MissingExtra(f"this needs {library}: {install_hint(extra)}") from None
