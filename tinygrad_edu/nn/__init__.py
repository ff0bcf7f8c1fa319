"""Layers and losses, with PyTorch's names and weight layouts."""

from . import functional, init  # noqa: F401
from .activations import *  # noqa: F403
from .containers import *  # noqa: F403
from .linear import *  # noqa: F403
from .losses import *  # noqa: F403
from .module import *  # noqa: F403
