"""What users call on Values. Each function checks its arguments, then applies primitives.

A function marked `@method` is a method of Value too: `tg.sum(x, 0)` is `x.sum(0)`.
"""

from math import e, inf, nan, pi  # noqa: F401
from types import ModuleType as _Module

from . import in_place, indexing, numpy_bridge, operators  # noqa: F401 (they only attach methods)
from .arithmetic import *  # noqa: F403
from .blends import *  # noqa: F403
from .contraction import *  # noqa: F403
from .conversion import *  # noqa: F403
from .creation import *  # noqa: F403
from .devices import *  # noqa: F403
from .dtypes import *  # noqa: F403
from .joining import *  # noqa: F403
from .products import *  # noqa: F403
from .reductions import *  # noqa: F403
from .running import *  # noqa: F403
from .sampling import *  # noqa: F403
from .selection import *  # noqa: F403
from .shapes import *  # noqa: F403
from .views import *  # noqa: F403

Size = tuple

# Not the files' own names. It is set through `vars()`, or type checkers would see no names at all.
vars()["__all__"] = [n for n, item in vars().items() if n[0] != "_" and type(item) is not _Module]
