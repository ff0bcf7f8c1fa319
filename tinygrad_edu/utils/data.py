"""Datasets and loaders, under PyTorch's name for them. They live in `tinygrad_edu.data`."""

from ..data.datasets import Dataset, Subset, TensorDataset, random_split
from ..data.loader import DataLoader, default_collate

__all__ = ["DataLoader", "Dataset", "Subset", "TensorDataset", "default_collate", "random_split"]
