"""Data: bundled and generated sets, loaders, and readers for files."""

import importlib
from typing import Any

# Each name and its module, which loads on first use: some of them need an extra.
_LAZY_NAMES = {
    **dict.fromkeys(["Dataset", "Subset", "TensorDataset", "random_split"], "datasets"),
    **dict.fromkeys(["DataLoader", "default_collate"], "loader"),
    **dict.fromkeys(["read_idx", "read_mat", "read_npz"], "readers"),
    "load_digits": "bundled",
    "read_table": "tables",
    "moons": "generated",
    "noisy_curve": "generated",
    "spirals": "generated",
    "true_curve": "generated",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"{__name__} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_LAZY_NAMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_LAZY_NAMES)
