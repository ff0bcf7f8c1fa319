"""The words that kernels are written in, and the step from their source to an LLVM function."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir

from . import control, maths, memory, vectors
from .control import I64, POINTER, WRITING, Index, Writing
from .memory import Array, address_in, words

# kernel(addresses, arguments, thread, threads). Each argument is two numbers: a position among
# the addresses, and a byte offset from that address.
KERNEL = ir.FunctionType(ir.VoidType(), [POINTER, POINTER, I64, I64])


class Type:
    """A dtype as a word: `float32(0.5)` is a constant, and `float32(v)` a conversion."""

    def __init__(self, name: str) -> None:
        self.dtype = np.dtype(name)

    def __call__(self, x: Any) -> vectors.Vector:
        if isinstance(x, vectors.Vector):
            return x.astype(self.dtype)
        return vectors.constant(x, self.dtype)


def vectors_of(lanes: int) -> Callable[[Any], Any]:
    WRITING.get().lanes = lanes
    return lambda kernel: kernel


WORDS = {
    **{name: getattr(maths, name) for name in dir(maths) if name.islower() and name[0] != "_"},
    **{np.dtype(code).name: Type(code) for code in "?bBhHiIqQefdg"},
    "inf": math.inf,
    "nan": math.nan,
    "vectors_of": vectors_of,
    "range": control.loop,
    "my_share": control.my_share,
    "when": control.when,
    "least": control.least,
    "has_nan": vectors.has_nan,
    "transpose": memory.transpose,
    "Local": lambda kind, size: memory.local(kind.dtype, size),
    "Total": lambda combine, kind, width: memory.Total(combine, kind.dtype, width),
    "Tile": lambda kind, height, width: memory.Tile(kind.dtype, height, width),
}


@contextmanager
def function(module: ir.Module, name: str, kind: ir.FunctionType) -> Iterator[Any]:
    """Write a function's body inside this block, which is given its arguments."""
    declared = ir.Function(module, kind, name)
    declared.attributes.add("nounwind")
    code = ir.IRBuilder(declared.append_basic_block())
    body = declared.append_basic_block()
    code.branch(body)  # the first block is kept for variables
    code.position_at_end(body)
    token = WRITING.set(Writing(code))
    try:
        yield [Index(arg) if arg.type == I64 else arg for arg in declared.args]
        code.ret_void()
    finally:
        WRITING.reset(token)


def write_kernel(source: str, module: ir.Module, name: str) -> None:
    with function(module, name, KERNEL) as (addresses, arguments, thread, threads):
        WRITING.get().thread, WRITING.get().threads = thread, threads
        scope: dict[str, Any] = {**WORDS, "thread": thread}
        exec(source, scope)
        arrays = []
        for i, kind in enumerate(scope["kernel"].__annotations__.values()):
            start = address_in(words(addresses), words(arguments).index(2 * i))
            moved = Array(start, np.dtype(np.int8)).at(words(arguments).index(2 * i + 1))
            arrays.append(Array(moved.pointer, kind.dtype))
        scope["kernel"](*arrays)
