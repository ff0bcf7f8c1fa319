"""`save` and `load`: safetensors files, which hold data and never code."""

from .container import load, save

__all__ = ["load", "save"]
