"""Layers and losses as plain functions: `import tinygrad_edu.nn.functional as F`."""

from .activations import *  # noqa: F403
from .dense import *  # noqa: F403
from .losses import *  # noqa: F403
