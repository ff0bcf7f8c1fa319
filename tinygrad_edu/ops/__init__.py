"""The primitives, by family, each with its backward rules."""

from .elementwise import *  # noqa: F403
from .movement import *  # noqa: F403
from .primitive import *  # noqa: F403
from .probability import *  # noqa: F403
from .products import *  # noqa: F403
from .reductions import *  # noqa: F403
