"""`utils.data`, so that PyTorch's import lines work."""

from . import data

__all__ = ["data"]
