"""The primitives, by family, each with its backward rules."""

from .assignment import *  # noqa: F403
from .convolution import *  # noqa: F403
from .division import *  # noqa: F403
from .elementwise import *  # noqa: F403
from .movement import *  # noqa: F403
from .normal import *  # noqa: F403
from .pooling import *  # noqa: F403
from .primitive import *  # noqa: F403
from .probability import *  # noqa: F403
from .products import *  # noqa: F403
from .recurrence import *  # noqa: F403
from .reductions import *  # noqa: F403
from .sequences import *  # noqa: F403
