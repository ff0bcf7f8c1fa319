"""Run a list of kernels with one call from Python, on every core.

A kernel that threads share is cut into as many parts as there are threads. Each thread claims its
own part, and then any that are left, so nobody ever waits for a thread that is asleep.
"""

import atexit
import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

from . import machine
from .control import I64, POINTER, Index, builder, intrinsic, loop, raw, variable, when
from .language import KERNEL, function
from .memory import Array, address_in, words
from .processor import thread_count

# The board that threads talk through. Each part of it has cache lines of its own.
ROUND, STEP, ADDRESSES, FINISHED, CLAIMS, SPACING = 0, 1, 2, 16, 32, 16
# A plan is: how many steps; where its addresses are; how many of them come from the call's
# arrays; then, for each step, its kernel, its arguments, and whether it is shared.
HEADER, STEP_SIZE = 3, 3
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
PATIENCE = 30_000 if IS_X86 else 1_000_000  # idle turns, about 1 ms, before a helper sleeps
YIELD_EVERY = PATIENCE // 30


def _read(board: Array, position: Any) -> Index:
    return Index(builder().load_atomic(board.at(position).pointer, "acquire", 8, typ=I64))


def _change(board: Array, position: Any, how: str, number: Any) -> Index:
    return Index(builder().atomic_rmw(how, board.at(position).pointer, raw(number), "acq_rel"))


@contextmanager
def _spinning(condition: Any) -> Iterator[None]:
    """`while condition():`."""
    code = builder()
    test, body, after = (code.append_basic_block() for _ in range(3))
    code.branch(test)
    code.position_at_end(test)
    code.cbranch(condition(), body, after)
    code.position_at_end(body)
    yield
    if IS_X86:
        intrinsic("llvm.x86.sse2.pause", ir.VoidType())
    code.branch(test)
    code.position_at_end(after)


def _call(step: Array, addresses: ir.Value, thread: Any, threads: Any) -> None:
    kernel = builder().load(step.pointer, typ=KERNEL.as_pointer())
    builder().call(kernel, [addresses, address_in(step, 1), raw(thread), raw(threads)])


def _take_parts(board: Array, round_: Index, thread: Any) -> None:
    threads = thread_count()
    for turn in loop(threads):
        part = (turn + thread) % threads
        claim = part * SPACING + CLAIMS
        with (
            when(_read(board, claim) < round_),
            when(_change(board, claim, "max", round_) < round_),
        ):
            _call(words(address_in(board, STEP)), address_in(board, ADDRESSES), part, threads)
            _change(board, FINISHED, "add", 1)


def _give_way(turns: Index) -> None:
    """After a long wait, offer this core to others: the awaited thread may be queueing for it."""
    if os.name == "posix":
        with when(turns % YIELD_EVERY == YIELD_EVERY - 1):
            intrinsic("sched_yield", ir.IntType(32))


def _counter() -> Array:
    counter = words(variable(I64))
    builder().store(I64(0), counter.pointer)
    return counter


def _count(counter: Array) -> Index:
    builder().store(raw(turns := counter.index(0) + 1), counter.pointer)
    return turns


def _wait_for(board: Array, parts: Index) -> None:
    turns = _counter()
    with _spinning(lambda: _read(board, FINISHED) < parts):
        _give_way(_count(turns))


def _write_run(module: ir.Module, name: str) -> None:
    with function(module, name, ir.FunctionType(ir.VoidType(), [POINTER] * 3)) as arguments:
        board, plan, arrays = map(words, arguments)
        code, addresses = builder(), address_in(plan, 1)
        # Read each array's data pointer out of the tuple here: in Python it would take longer
        # than a small network's whole step. These are the offsets that NumPy's C API uses.
        for i in loop(plan.index(2)):
            array = words(address_in(arrays, i + tuple.__basicsize__ // 8))
            code.store(address_in(array, object.__basicsize__ // 8), words(addresses).at(i).pointer)
        for i in loop(plan.index(0)):
            step = plan.at(i * STEP_SIZE + HEADER)
            with when(step.index(2) == 0):
                _call(step, addresses, 0, 1)
            with when(step.index(2) != 0):
                code.store(step.pointer, board.at(STEP).pointer)
                code.store(addresses, board.at(ADDRESSES).pointer)
                round_ = _change(board, ROUND, "add", 1) + 1
                _take_parts(board, round_, 0)
                _wait_for(board, round_ * thread_count())


def _write_help(module: ir.Module, name: str) -> None:
    with function(module, name, ir.FunctionType(ir.VoidType(), [POINTER, I64])) as arguments:
        code, board, thread = builder(), words(arguments[0]), arguments[1]
        seen, idle = _counter(), _counter()
        with _spinning(lambda: idle.index(0) < PATIENCE):
            _give_way(_count(idle))
            round_ = _read(board, ROUND)
            with when(round_ != seen.index(0)):
                _take_parts(board, round_, thread)
                code.store(raw(round_), seen.pointer)
                code.store(I64(0), idle.pointer)


class Runner:
    def __init__(self) -> None:
        self.board = np.zeros(CLAIMS + SPACING * thread_count(), np.int64)
        self.board_address = self.board.ctypes.data
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.py_object)
        self.run = signature(machine.load(f"run on {thread_count()}", _write_run))
        self.alarms: list[Any] = []  # a helper sleeps on its lock, until somebody releases that
        self.helpers: list[threading.Thread] = []
        self.stopping = False

    def wake_helpers(self) -> None:
        if not self.helpers:
            self._start_helpers()
        for alarm in self.alarms:
            if alarm.locked():
                alarm.release()

    def _start_helpers(self) -> None:
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
        take_parts = signature(machine.load(f"help on {thread_count()}", _write_help))

        def help_out(thread: int, alarm: Any) -> None:
            while alarm.acquire() and not self.stopping:
                take_parts(self.board_address, thread)

        for thread in range(1, thread_count()):
            self.alarms.append(threading.Lock())
            helper = threading.Thread(target=help_out, args=(thread, self.alarms[-1]), daemon=True)
            self.helpers.append(helper)
            helper.start()
        atexit.register(self._stop)

    def _stop(self) -> None:
        """Helpers must leave the machine code before Python frees it."""
        self.stopping = True
        self.wake_helpers()
        for helper in self.helpers:
            helper.join()


runner = cache(Runner)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=runner.cache_clear)  # threads do not survive a fork
