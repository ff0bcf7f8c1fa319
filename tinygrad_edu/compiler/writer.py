"""Writing Python source: nested loops over axes, and expressions inside them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from ..ops import Shape
from .jobs import Access, Buffer, Expr, Number

SYMBOLS = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "less": "<", "less_equal": "<=",
    "equal": "==", "not_equal": "!=", "logical_and": "&", "logical_or": "|",
}  # fmt: skip
PANEL: Any = sentinel("PANEL")  # stands for the buffer that a product packs its columns into


class Writer:
    def __init__(self, sizes: Shape, rank: int) -> None:
        """The first `rank` of the axes are the result's, and the rest are reduced."""
        self.sizes, self.rank = sizes, rank
        self.lines: list[str] = []
        self.head: list[str] = []  # what no loop changes
        self.depth = 1
        self.arguments: dict[tuple[Buffer, int], str] = {}
        self.index = dict.fromkeys(range(len(sizes)), "0")
        self.shared: int | None = None  # the axis that threads split
        self.known: dict[str, str] = {}  # the name of each expression computed so far,
        self.fixed: dict[str, str] = {}  # of each in the head,
        self.written: dict[Access, str] = {}  # and of memory whose contents are in a register
        self.names = (f"v{i}" for i in itertools.count())

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.line(f"{opening}:")
        outside = dict(self.known), dict(self.index)
        self.depth += 1
        yield
        self.depth -= 1
        self.known, self.index = outside

    @contextmanager
    def loop(self, axis: int, step: int = 1) -> Iterator[None]:
        if step >= self.sizes[axis]:
            yield
            return
        name = f"i{axis}" if axis < self.rank else f"k{axis - self.rank}"
        kind = "my_share" if axis == self.shared else "range"
        steps = f"0, {self.sizes[axis]}, {step}" if step > 1 else self.sizes[axis]
        with self.block(f"for {name} in {kind}({steps})"):
            self.index[axis] = name
            yield

    @contextmanager
    def loops(self, axes: Sequence[int]) -> Iterator[None]:
        with ExitStack() as stack:
            for axis in axes:
                stack.enter_context(self.loop(axis))
            yield

    @contextmanager
    def loop_within(self, axis: int, name: str, start: str, stop: int) -> Iterator[None]:
        with self.block(f"for {name} in range({start}, {stop})"):
            self.index[axis] = name if self.index[axis] == "0" else f"({self.index[axis]} + {name})"
            yield

    def tiles(self, axis: int, width: int, body: Callable[[int], None]) -> None:
        """Run `body(width)` along an axis, and a narrower one on what is left at its end."""
        size = self.sizes[axis]
        left_over = size % width
        with self.loop(axis, width):
            if size <= width or not left_over:
                return body(min(size, width))
            for test, count in (("<", width), ("==", left_over)):
                with self.block(f"with when({self.index[axis]} {test} {size - left_over})"):
                    body(count)

    # Expressions

    def array(self, access: Access) -> str:
        if access.buffer is PANEL:
            return "panel"
        return self.arguments.setdefault((access.buffer, access.offset), f"a{len(self.arguments)}")

    def address(self, access: Access) -> str:
        strides = access.strides
        if access.buffer is PANEL:  # it holds only the current columns
            strides = (0,) * self.rank + strides[self.rank :]
        steps = [(self.index[axis], n) for axis, n in enumerate(strides) if n]
        return " + ".join(i if n == 1 else f"{i} * {n}" for i, n in steps if i != "0") or "0"

    def place(self, access: Access, axis: int, width: int) -> tuple[str, str]:
        """An access's first position, and the arguments that say where its other lanes lie."""
        address, stride, lookup = self.address(access), access.strides[axis], access.lookup
        if lookup and lookup.strides[axis] and width > 1:
            positions = f"{self.value(lookup, axis, width)} * {access.lookup_stride}"
            return address, f"{width}, {stride}, plus={positions}"
        if lookup:
            row = f"{self.array(lookup)}.index({self.address(lookup)})"
            address = f"{address} + {row} * {access.lookup_stride}"
        return address, f"{width}" if stride == 1 or width == 1 else f"{width}, {stride}"

    def name(self, text: str) -> str:
        self.line(f"{(name := next(self.names))} = {text}")
        return name

    def value(self, expr: Expr, axis: int, width: int) -> str:
        """Compute `width` entries of an expression along an axis, and return their name."""
        if isinstance(expr, Number):
            return f"{expr.dtype}({expr.value})"
        if isinstance(expr, Access):
            if expr in self.written:
                return self.written[expr]
            text = "{}.load({}, {})".format(self.array(expr), *self.place(expr, axis, width))
            if is_fixed := not any(expr.strides) and not expr.lookup:
                text = f"{self.array(expr)}.load(0, 1)"
        else:
            args = [self.value(arg, axis, width) for arg in expr.args]
            text = f"{expr.dtype if expr.name == 'cast' else expr.name}({', '.join(args)})"
            if expr.name in SYMBOLS:
                text = f" {SYMBOLS[expr.name]} ".join(args)
            is_fixed = all(arg in self.fixed.values() or "(" in arg for arg in args)
        if is_fixed:
            if text not in self.fixed:
                self.fixed[text] = next(self.names)
                self.head.append(f"    {self.fixed[text]} = {text}")
            return self.fixed[text]
        if text not in self.known:
            self.known[text] = self.name(text)
        return self.known[text]
