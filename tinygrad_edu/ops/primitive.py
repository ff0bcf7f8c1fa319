"""The primitive record: an operation's forward function and its backward rules.

A rule, `rule(g, out, *inputs)`, turns `g`, the gradient of the loss with respect to the output,
into the gradient with respect to one input. Rules use only operators and other primitives, so
one rule serves raw arrays (backprop), Values (higher derivatives) and symbols (the compiler).
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

Data = Any  # a Python float, a NumPy array or scalar, or something Traced that stands for one
Shape = tuple[int, ...]
Rule = Callable[..., Data]

FLOAT64 = np.dtype(np.float64)
PRIMITIVES: dict[str, Primitive] = {}  # the built-in ones, by name
_TRACED_TYPES: set[type] = set()  # asking this is three times as quick as `isinstance`


class Traced:
    """A stand-in for an array, which is told of every primitive that is applied to it."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        _TRACED_TYPES.add(cls)

    def _apply(self, op: Primitive, args: tuple[Any, ...]) -> Any:
        raise NotImplementedError


@dataclass(eq=False, repr=False, slots=True)
class Primitive:
    name: str
    forward: Callable[..., Data]  # on raw data; it never writes to its arguments
    rules: Sequence[Rule | None] = ()  # one per operand; None where no gradient flows
    _: KW_ONLY
    # In place of `rules`, where operands are many or share work:
    # `joint_rule(g, out, wanted, *inputs)` gives a gradient for each operand that is wanted.
    joint_rule: Callable[..., Sequence[Data]] | None = None
    settings: int = 0  # this many last arguments are hashable settings (axes, shapes), not data
    scalar: Callable[..., float] | None = None  # a faster forward for Python floats
    # The forward in terms of simpler primitives, which is how the compiler reads a fused op.
    expand: Callable[..., Data] | None = None
    elementwise: bool = False
    shielded: bool = False  # its rules could turn a zero gradient into NaN: see `shield`
    pure: bool = True  # its functions depend on their arguments alone, so they can be compiled
    listed: bool = True  # in PRIMITIVES
    hint: str = ""  # the likely fix, when NumPy rejects the operands' shapes

    def __post_init__(self) -> None:
        if self.listed:
            PRIMITIVES[self.name] = self

    def __call__(self, *args: Any) -> Data:
        """Raw data gives raw data. A Traced argument decides for itself what happens."""
        for arg in args:
            if type(arg) in _TRACED_TYPES:
                return arg._apply(self, args)
        out = self.forward(*args)
        return out if type(out) is np.ndarray and out.ndim else settle(out)

    def __repr__(self) -> str:
        return self.name


def fused(name: str, forward: Callable[..., Data], *rules: Rule | None, **traits: Any) -> Primitive:
    """A primitive whose forward is made of other primitives, but whose rule is its own."""
    return Primitive(name, forward, rules, expand=forward, **traits)


def settle(data: Data) -> Data:
    """One spelling for each scalar: a Python float for float64, a NumPy scalar for the rest."""
    if isinstance(data, np.ndarray) and data.ndim == 0:
        data = data[()]
    return float(data) if type(data) is np.float64 else data


def shape_of(data: Data) -> Shape:
    return getattr(data, "shape", ())


def dtype_of(data: Data) -> np.dtype:
    return getattr(data, "dtype", FLOAT64)
