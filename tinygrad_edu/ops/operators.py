"""Python's operators, as primitives. Whatever inherits them can be passed to any rule."""

from collections.abc import Callable
from typing import Any

from . import elementwise as each
from .primitive import Primitive, Traced
from .products import matmul


def _operator(op: Primitive, swapped: bool = False) -> Callable[[Any, Any], Any]:
    if swapped:
        return lambda self, other: self._apply(op, (other, self))
    return lambda self, other: self._apply(op, (self, other))


class Symbolic(Traced):
    """The base of a symbol: define `_apply`, `shape` and `dtype`, and rules will run on it."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `array * symbol` comes here, not to NumPy
    __hash__ = object.__hash__

    __add__, __radd__ = _operator(each.add), _operator(each.add, swapped=True)
    __sub__, __rsub__ = _operator(each.sub), _operator(each.sub, swapped=True)
    __mul__, __rmul__ = _operator(each.mul), _operator(each.mul, swapped=True)
    __truediv__, __rtruediv__ = _operator(each.div), _operator(each.div, swapped=True)
    __matmul__, __rmatmul__ = _operator(matmul), _operator(matmul, swapped=True)
    __lt__, __gt__ = _operator(each.less), _operator(each.less, swapped=True)
    __le__, __ge__ = _operator(each.less_equal), _operator(each.less_equal, swapped=True)
    __eq__, __ne__ = _operator(each.equal), _operator(each.not_equal)
    __and__ = __rand__ = _operator(each.logical_and)
    __or__ = __ror__ = _operator(each.logical_or)

    def __neg__(self) -> Any:
        return each.neg(self)

    def __bool__(self) -> bool:
        raise TypeError("a rule may branch on shapes, never on values: use `where`")
