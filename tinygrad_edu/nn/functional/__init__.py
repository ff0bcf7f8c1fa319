"""Layers and losses as plain functions: `import tinygrad_edu.nn.functional as F`."""

from .activations import *  # noqa: F403
from .attention import *  # noqa: F403
from .binary import *  # noqa: F403
from .categorical import *  # noqa: F403
from .convolution import *  # noqa: F403
from .dense import *  # noqa: F403
from .hinges import *  # noqa: F403
from .losses import *  # noqa: F403
from .normalization import *  # noqa: F403
from .padding import *  # noqa: F403
from .pooling import *  # noqa: F403
from .resizing import *  # noqa: F403
from .symbols import *  # noqa: F403
