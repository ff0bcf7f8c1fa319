"""Data: bundled and generated sets, loaders, and readers for files."""

import importlib
from typing import Any

# Each name and its module, which loads on first use: some of them need an extra.
_LAZY_NAMES = {
    **dict.fromkeys(["Dataset", "Subset", "TensorDataset", "random_split"], "datasets"),
    **dict.fromkeys(["DataLoader", "default_collate"], "loader"),
    **dict.fromkeys(["read_idx", "read_mat", "read_npz"], "readers"),
    **dict.fromkeys(["moons", "noisy_curve", "spirals", "true_curve"], "generated"),
    **dict.fromkeys(["mix_noise", "rotate_images", "with_noise", "with_rotations"], "augmentation"),
    **dict.fromkeys(["Road", "shifted_views", "steering_of", "steering_targets"], "road"),
    "load_digits": "bundled",
    "read_table": "tables",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"{__name__} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_LAZY_NAMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_LAZY_NAMES)
