"""What users call on Values. Each function checks its arguments, then applies primitives.

A function marked `@method` is a method of Value too: `tg.sum(x, 0)` is `x.sum(0)`.
"""

from .arithmetic import *  # noqa: F403
from .conversion import *  # noqa: F403
from .creation import *  # noqa: F403
from .indexing import *  # noqa: F403
from .numpy_bridge import *  # noqa: F403
from .products import *  # noqa: F403
from .reductions import *  # noqa: F403
from .shapes import *  # noqa: F403
from .views import *  # noqa: F403
