"""Formulas for rules. A rule that is run on Symbols writes itself down as it computes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import ops
from ..ops import Data, Primitive
from ..ops.operators import Symbolic
from .text import number

# How tightly a piece of text binds, which decides where brackets go.
COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(6)
Text = tuple[str, int]

_INFIX = {
    "add": ("+", SUM), "sub": ("-", SUM), "mul": ("*", PRODUCT), "div": ("/", PRODUCT),
    "matmul": ("@", PRODUCT), "back_matmul": ("@", PRODUCT),
    "power": ("**", POWER), "power_by": ("**", POWER),
    "less": ("<", COMPARISON), "less_equal": ("<=", COMPARISON),
    "equal": ("==", COMPARISON), "not_equal": ("!=", COMPARISON),
}  # fmt: skip
_REDUCTIONS = {"sum": "sum", "mean": "mean", "amax": "max", "amin": "min", "prod": "prod"}
_NUMPY_NAMES = ("where", "broadcast_to", "reshape", "cumsum", "cumprod", "remainder")


class Symbol(Symbolic):
    """Numbers, and the formula that gave them. Its last step was `op(*args)`."""

    __slots__ = ("data", "text", "binding", "writer", "op", "args")

    def __init__(self, data: Data, text: Text, writer: Writer) -> None:
        self.data, self.writer = data, writer
        self.op: Primitive | None = None
        self.args: tuple[Any, ...] = ()
        self.text, self.binding = text

    shape = property(lambda self: ops.shape_of(self.data))
    dtype = property(lambda self: ops.dtype_of(self.data))
    ndim = property(lambda self: len(self.shape))
    T = property(lambda self: ops.permute(self, tuple(range(self.ndim))[::-1]))

    def _apply(self, op: Primitive, args: tuple[Any, ...]) -> Symbol:
        return self.writer.apply(op, args)

    # The rules of `define_op` may use NumPy's functions too.

    def __pow__(self, exponent: Any) -> Symbol:
        return ops.power(self, exponent)

    def __array_ufunc__(self, ufunc: np.ufunc, how: str, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        same = [op for op in ops.PRIMITIVES.values() if op.forward is ufunc]
        if same and how == "__call__" and not options:
            return same[0](*args)
        if how != "__call__":
            return NotImplemented
        return self._numpy(ufunc, args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self._numpy(function, args, options)

    def _numpy(self, function: Any, args: Any, options: Any) -> Any:
        if getattr(np, function.__name__, None) != function:
            return NotImplemented
        data = function(*map(_raw, args), **{key: _raw(x) for key, x in options.items()})
        text = self.writer.call(self.writer.numpy + function.__name__, *args, **options)
        return Symbol(data, text, self.writer)

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("this rule needs real arrays, so it has no formula")


def _raw(arg: Any) -> Any:
    return arg.data if isinstance(arg, Symbol) else arg


class Writer:
    """Spells primitives for people: as NumPy would, without the `np.`."""

    numpy = ""
    longest = 100

    def symbol(self, data: Data, text: str) -> Symbol:
        return Symbol(data, (text, SIGN if text.startswith("-") else ATOM), self)

    @np.errstate(all="ignore")
    def apply(self, op: Primitive, args: tuple[Any, ...]) -> Symbol:
        if op is ops.shield:  # a guard against NaN, which is worth showing only if it acts
            g, result = args
            if isinstance(result, Symbol) and np.isfinite(result.data).all():
                return result
            return ops.where(ops.logical_or(g != 0, ops.isfinite(result)), result, 0.0)
        text = self.spell(op, *args)
        if text is None:
            return self.unspelled(op, args)
        return self.result(op, args, text)

    def result(self, op: Primitive, args: tuple[Any, ...], text: Text) -> Symbol:
        short = text if len(text[0]) <= self.longest else self.shorten(op, text[0])
        symbol = Symbol(op(*map(_raw, args)), short, self)
        symbol.op, symbol.args = op, args
        return symbol

    def shorten(self, op: Primitive, text: str) -> Text:
        if op.name in _INFIX:
            sign, binding = _INFIX[op.name]
            return f"(...) {sign} (...)", binding
        return f"{op.name}(...)", ATOM

    def unspelled(self, op: Primitive, args: tuple[Any, ...]) -> Symbol:
        """An op that NumPy has no word for."""
        return self.result(op, args, self.call(op.name, *args[: len(args) - op.settings]))

    def spell(self, op: Primitive, *args: Any) -> Text | None:
        """The op in NumPy's words, or None."""
        x, name = args[0], op.name if op.listed else ""
        if name in _INFIX:
            return self._infix(*_INFIX[name], x, args[1])
        if name in _REDUCTIONS:
            return self._reduction(_REDUCTIONS[name], *args)
        if name in _SPECIAL:
            return _SPECIAL[name](self, *args)
        if name in ("reshape", "broadcast_to") and ops.shape_of(x) == args[1]:
            return self.same(x)
        if name == "reshape" and ops.shape_of(x):
            return self.method(x, "reshape", *args[1] or [()])
        if isinstance(op.forward, np.ufunc):
            return self.call(self.numpy + op.forward.__name__, *args)
        return self.call(self.numpy + name, *args) if name in _NUMPY_NAMES else None

    def operand(self, x: Any, binding: int = COMPARISON) -> str:
        """The text of `x`, in brackets unless it binds at least this tightly."""
        text, own = (x.text, x.binding) if isinstance(x, Symbol) else (self.literal(x), ATOM)
        if text.startswith("-"):
            own = min(own, SIGN)
        return text if own >= binding else f"({text})"

    def literal(self, x: Any) -> str:
        if isinstance(x, np.ndarray) and x.ndim:
            return f"{self.numpy}array({x.tolist()})"
        return number(x) if isinstance(x, float | np.floating) else str(x)

    def call(self, function: str, *args: Any, **options: Any) -> Text:
        words = [*map(self.operand, args), *(f"{k}={self.operand(x)}" for k, x in options.items())]
        return f"{function}({', '.join(words)})", ATOM

    def method(self, x: Any, name: str, *args: Any, **options: Any) -> Text:
        return self.call(f"{self.operand(x, ATOM)}.{name}", *args, **options)

    def same(self, x: Any) -> Text:
        return (x.text, x.binding) if isinstance(x, Symbol) else (self.literal(x), SIGN)

    def _infix(self, sign: str, binding: int, a: Any, b: Any) -> Text:
        if binding == COMPARISON and not isinstance(a, Symbol):  # `0 < x` reads better as `x > 0`
            a, b, sign = b, a, sign.replace("<", ">")
        # `a - b - c` needs no brackets on the left, but `(a**b)**c` and `(a < b) < c` do.
        left = self.operand(a, binding + 1 if binding in (POWER, COMPARISON) else binding)
        space = "" if binding == POWER else " "
        return f"{left}{space}{sign}{space}{self.operand(b, binding + 1)}", binding

    def _reduction(self, name: str, x: Any, axes: ops.Axes, keepdims: bool) -> Text:
        if not axes:
            return self.same(x)
        options: dict[str, Any] = {}
        if len(axes) < len(x.shape):
            options["axis"] = axes if len(axes) > 1 else axes[0]
        if keepdims:
            options["keepdims"] = True
        return self.method(x, name, **options)

    def _permute(self, x: Any, order: tuple[int, ...]) -> Text:
        if len(order) < 2:
            return self.same(x)
        if order != (1, 0):
            return self.method(x, "transpose", *order)
        text = self.operand(x, ATOM)
        twice = x.op is ops.permute and text.endswith(".T")
        return text.removesuffix(".T") if twice else f"{text}.T", ATOM

    def _cat(self, *args: Any) -> Text:
        parts = ", ".join(map(self.operand, args[:-1]))
        return f"{self.numpy}concatenate([{parts}], axis={args[-1]})", ATOM


WRITER = Writer()


def key_text(key: ops.Key, shape: ops.Shape) -> str:
    """A slice's key as it stands between square brackets."""
    sizes, words = iter(shape), []
    for part, cut in zip(key, ops.as_slices(key)):
        size = 0 if part is None else next(sizes)
        if type(part) is range:
            stop = "" if cut.stop is None or (cut.step > 0 and cut.stop >= size) else cut.stop
            start = "" if cut.start == 0 and cut.step > 0 else cut.start
            words.append(f"{start}:{stop}" if cut.step == 1 else f"{start}:{stop}:{cut.step}")
        else:
            words.append(str(part))
    return ", ".join(words) or "()"


_SPECIAL: dict[str, Callable[..., Text]] = {
    "identity": Writer.same,
    "cast": lambda w, x, dtype: w.call(f"np.{dtype.type.__name__}", x) if w.numpy else w.same(x),
    "neg": lambda w, x: (f"-{w.operand(x, POWER)}", SIGN),
    "solve": lambda w, a, b: w.call(f"{w.numpy}linalg.solve", a, b),
    "permute": Writer._permute,
    "cat": Writer._cat,
    "slice": lambda w, x, key: (f"{w.operand(x, ATOM)}[{key_text(key, x.shape)}]", ATOM),
    "take": lambda w, x, index: (f"{w.operand(x, ATOM)}[{w.operand(index)}]", ATOM),
    "unslice": lambda w, x, key, shape: w.call(
        "zeros_with", x, at=w.symbol(None, f"np.s_[{key_text(key, shape)}]"), shape=shape
    ),
    "linear": lambda w, *args: w.same(ops.linear.expand(*args)),  # type: ignore[misc]
}
