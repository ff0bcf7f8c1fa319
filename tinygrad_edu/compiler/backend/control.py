"""Loops, conditions and positions, for code that is being written and not run.

A kernel's Python source runs just once. Each `for` takes one turn, in which its body's arithmetic
on these objects appends LLVM instructions to the function under construction.
"""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

I32, I64, POINTER = ir.IntType(32), ir.IntType(64), ir.PointerType()


@dataclass
class Writing:
    builder: ir.IRBuilder
    lanes: int = 1  # in a vector
    thread: Any = 0
    threads: Any = 1


WRITING: ContextVar[Writing] = ContextVar("writing")


def builder() -> ir.IRBuilder:
    return WRITING.get().builder


def raw(number: Index | int) -> ir.Value:
    return number.value if isinstance(number, Index) else I64(number)


def _arithmetic(instruction: str, swapped: bool = False) -> Callable[[Any, Any], Index]:
    def operator(a: Any, b: Any) -> Index:
        a, b = (b, a) if swapped else (a, b)
        flags = () if instruction in ("sdiv", "srem") else ("nsw",)
        return Index(getattr(builder(), instruction)(raw(a), raw(b), flags=flags))

    return operator


def _comparison(symbol: str) -> Callable[[Any, Any], Any]:
    return lambda a, b: builder().icmp_signed(symbol, raw(a), raw(b))


class Index:
    """An integer that is known only at run time."""

    def __init__(self, value: ir.Value) -> None:
        self.value = value

    __add__ = __radd__ = _arithmetic("add")
    __mul__ = __rmul__ = _arithmetic("mul")
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", swapped=True)
    __floordiv__, __mod__ = _arithmetic("sdiv"), _arithmetic("srem")
    __lt__, __gt__, __eq__, __ne__ = map(_comparison, ("<", ">", "==", "!="))


def least(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        return min(a, b)
    return Index(builder().select(_comparison("<")(a, b), raw(a), raw(b)))


def loop(start: Any, stop: Any = None, step: int = 1) -> Iterator[Any]:
    """`range`, as a loop in the code being written."""
    start, stop = (0, start) if stop is None else (start, stop)
    if isinstance(start, int) and isinstance(stop, int) and stop - start <= step:
        yield from range(start, stop, step)
        return
    code = builder()
    before, body, after = code.block, code.append_basic_block(), code.append_basic_block()
    code.cbranch(_comparison("<")(start, stop), body, after)
    code.position_at_end(body)
    counter = code.phi(I64)
    counter.add_incoming(raw(start), before)
    yield Index(counter)
    following = Index(counter) + step
    counter.add_incoming(following.value, code.block)
    code.cbranch(following < stop, body, after)
    code.position_at_end(after)


def my_share(start: int, stop: int | None = None, step: int = 1) -> Iterator[Any]:
    """This thread's part of `range(0, stop, step)`."""
    turns = -(-(start if stop is None else stop) // step)
    thread, threads = WRITING.get().thread, WRITING.get().threads
    return loop(thread * turns // threads * step, (thread + 1) * turns // threads * step, step)


def when(condition: ir.Value) -> Any:
    """`if`, as a context manager."""
    return builder().if_then(condition)


def variable(kind: ir.Type, count: int | None = None) -> ir.Value:
    """Room on the stack. LLVM keeps it in registers where it can."""
    code = builder()
    with code.goto_entry_block():
        slot = code.alloca(kind, count)
    slot.type = POINTER
    return slot


def intrinsic(name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    module = builder().module
    if name not in module.globals:
        ir.Function(module, ir.FunctionType(result, [arg.type for arg in args]), name)
    return builder().call(module.globals[name], args)
