"""Layers and losses, with PyTorch's names and weight layouts."""

from . import functional, init, utils  # noqa: F401
from .activations import *  # noqa: F403
from .containers import *  # noqa: F403
from .convolution import *  # noqa: F403
from .embedding import *  # noqa: F403
from .linear import *  # noqa: F403
from .losses import *  # noqa: F403
from .module import *  # noqa: F403
from .normalization import *  # noqa: F403
from .overview import *  # noqa: F403
from .pooling import *  # noqa: F403
from .recurrent import *  # noqa: F403
from .shapes import *  # noqa: F403
from .transformer import *  # noqa: F403
