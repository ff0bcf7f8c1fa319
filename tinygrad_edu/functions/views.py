"""Views: slices, reshapes and `detach`.

PyTorch's views share memory with their base. Ours hold numbers of their own, which graphs may
keep, and remember the steps that lead to them. `writes.py` uses those steps to keep both in line.
"""

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..engine.modes import no_grad
from ..engine.storage import Lent
from ..engine.value import Value, apply, method, read_only, wrap

__all__ = ["detach"]


class Family:
    """The views that descend from one Value, by their ids. It does not keep them alive."""

    __slots__ = ("members", "current")

    def __init__(self) -> None:
        self.members: dict[int, weakref.ref[Value]] = {}
        self.current: set[int] = set()  # those that no write has put out of date

    def add(self, view: Value) -> None:
        def forget(_: Any) -> None:
            self.members.pop(key, None)
            self.current.discard(key)

        self.members[key := id(view)] = weakref.ref(view, forget)
        self.current.add(key)


class Source(weakref.ref[Value]):
    """What views were taken from. It is weak: nobody can miss a write to a dead Value."""

    __slots__ = ("family",)
    family: Family


def source_of(x: Value) -> Source | None:
    """The Source that the views of x share, if it has any."""
    for reference in weakref.getweakrefs(x):
        if type(reference) is Source:
            return reference
    return None


class View(NamedTuple):
    source: Source
    earlier: View | None  # how the source was made, if it is a view too
    first: weakref.ref[Value]  # the base when this view was taken
    op: ops.Primitive | None  # None for detach
    setting: Any  # the op's; for detach, whether this is a snapshot
    may_copy: bool = False  # a reshape, which is a copy where PyTorch's would be

    def base(self) -> Value | None:
        """The farthest source that is still alive."""
        if (base := self.first()) is not None:
            return base
        step: View | None = self
        while step:
            if (source := step.source()) is not None:
                base = source
            step = step.earlier
        return base

    def steps(self, base: Value) -> list[View]:
        steps: list[Any] = [self]
        while steps[-1].source() is not base:
            steps.append(steps[-1].earlier)
        return steps[::-1]

    def of(self, source: Value) -> Value:
        return apply(self.op, source, self.setting) if self.op else wrap(source._operand())

    def lend(self, value: Value) -> np.ndarray:
        """`.data` of a view: the base's own array if it is all of it, or else read-only."""
        base = self.base()
        assert base is not None
        whole = not any(step.op or step.setting for step in self.steps(base))
        if whole and np.array_equal(base._array(), value._array(), equal_nan=True):
            value._data = Lent(base.data)
            return value._data.array
        return read_only(value._array())

    def assign(self, value: Value, new: Any) -> None:
        with no_grad():
            value.copy_(new)


def view(op: ops.Primitive | None, x: Value, setting: Any = None, may_copy: bool = False) -> Value:
    out = apply(op, x, setting) if op else wrap(x._operand())
    base = x._view and x._view.base()
    if (source := source_of(x)) is None:
        source = Source(x)
        source.family = Family() if base is None else x._view.source.family
    if base is None:
        out._view = View(source, None, source, op, setting, may_copy)
    else:
        out._view = View(source, x._view, weakref.ref(base), op, setting, may_copy)
    source.family.add(out)
    if x._logits is not None and (logits := logits_of(x)) is not None:
        out._logits = out._view.of(logits)
    return out


def lineage(x: Value) -> tuple[Value, list[View]]:
    """The Value whose memory x would share in PyTorch, and the steps that lead from it to x."""
    if not x._view or (base := x._view.base()) is None:
        return x, []
    steps = x._view.steps(base)
    if start := _after_last_copy(base.shape, steps):
        for i in range(start, len(steps)):
            if (source := steps[i].source()) is not None:
                return source, steps[i:]
        return x, []
    return base, steps


def _after_last_copy(shape: ops.Shape, steps: Sequence[View]) -> int:
    """A reshape of a transpose, say, cannot share memory. NumPy's rule for that is PyTorch's."""
    start = 0
    if any(step.may_copy for step in steps[1:]):
        layout = np.empty(shape, bool)
        for i, step in enumerate(steps, 1):
            before, layout = layout, step.op.forward(layout, step.setting) if step.op else layout
            if step.may_copy and layout.size > 1 and not np.may_share_memory(before, layout):
                start = i
    return start


def logits_of(probabilities: Value) -> Value | None:
    """What the sigmoid was given, if this is a sigmoid's result and nobody has changed it."""
    if type(probabilities._data) is Lent:
        probabilities._forget_changed_logits()
    return probabilities._logits


@method
def detach(input: Value) -> Value:
    """The same numbers, outside the graph."""
    return view(None, input)


def snapshot(x: Value) -> Value:
    """`detach`, but nothing that is done to x changes it."""
    return view(None, x, True)
