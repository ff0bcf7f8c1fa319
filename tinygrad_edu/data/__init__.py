"""Data: bundled and generated sets, loaders, and readers for files."""

# Each module loads on first use: some of them need an extra.
# ruff: noqa: F401
lazy from .augmentation import mix_noise, rotate_images, with_noise, with_rotations
lazy from .bundled import load_digits
lazy from .datasets import Dataset, Subset, TensorDataset, random_split
lazy from .generated import moons, noisy_curve, spirals, true_curve
lazy from .loader import DataLoader, default_collate
lazy from .readers import read_idx, read_mat, read_npz
lazy from .road import Road, shifted_views, steering_of, steering_targets
lazy from .tables import read_table
