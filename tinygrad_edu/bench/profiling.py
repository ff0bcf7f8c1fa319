"""Where a step's time goes: op by op, or kernel by kernel if it is compiled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ..engine.graph import Node, pull_back
from ..engine.modes import using
from ..engine.value import Value, run
from ..ops import Primitive, shape_of
from .text import duration, table
from .timing import call_times, time_step


class Row(NamedTuple):
    name: str
    calls: int
    seconds: float  # of all its calls in one step


@dataclass(frozen=True, repr=False)
class Profile:
    """The `seconds` of one step, and `rows` for its parts, slowest first."""

    seconds: float
    rows: list[Row]

    def __repr__(self) -> str:
        def cells(name: str, calls: Any, seconds: float) -> list[str]:
            return [name, str(calls), duration(seconds), f"{seconds / self.seconds:.0%}"]

        rest = max(self.seconds - sum(row.seconds for row in self.rows), 0)
        lines = [cells(*row) for row in self.rows]
        lines += [cells("outside these: Python, an eager optimiser", "", rest)]
        lines += [cells("the whole step", "", self.seconds)]
        return table(["part", "calls", "time", "share"], lines)


def profile(step: Callable[..., Any], *args: Any, seconds: float = 1.0) -> Profile:
    """Time `step(*args)` and its parts. The calls are real: a training step trains."""
    whole = time_step(step, *args, seconds=seconds / 2).seconds
    if getattr(step, "compiled_calls", 0):
        parts = _kernels(step, args, seconds / 2)
    else:
        parts = _eager_parts(partial(step, *args), seconds / 2)
    times: dict[str, list[float]] = {}
    for name, time in parts:
        times.setdefault(name, []).append(time)
    rows = [Row(name, len(each), sum(each)) for name, each in times.items()]
    return Profile(whole, sorted(rows, key=lambda row: -row.seconds))


def _kernels(step: Any, args: tuple[Any, ...], seconds: float) -> list[tuple[str, float]]:
    """The kernels of a typical call."""
    calls = []
    call_times(lambda: calls.append(step.profile(*args)), seconds)
    return sorted(calls, key=lambda kernels: sum(time for _, time in kernels))[len(calls) // 2]


@np.errstate(all="ignore")
def _eager_parts(step: Callable[[], Any], seconds: float) -> list[tuple[str, float]]:
    """Watch one step, then repeat each op and its part of the backward walk on the same data."""
    seen = []

    def watch(op: Primitive, inputs: list[Any], result: Value) -> None:
        node = result._node  # the copy outlives backward(retain_graph=False)
        seen.append((op, inputs, node, node and Node(op, node.parents, node.inputs, node.output)))

    with using(watcher=watch):
        step()
    calls: list[tuple[str, Callable[[], Any]]] = []
    for op, inputs, node, copy in seen:
        shapes = " ".join(str(shape_of(x)) for x in inputs[: len(inputs) - op.settings])
        calls.append((f"{op.name} {shapes}", partial(run, op, inputs)))
        if node and copy and node.grad is not None:
            calls.append((f"{op.name} {shapes} backward", partial(pull_back, copy, node.grad)))
    return [(name, median(call_times(call, seconds / len(calls)))) for name, call in calls]
