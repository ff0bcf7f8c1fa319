"""Views and writes.

A slice, reshape or `detach` of a Value is a snapshot, which remembers where it was taken from. A
write to it reaches each of those Values, or is refused: it is never lost. A write rebinds the
Value to new data and a new graph node, so graphs that were built earlier keep what they saw.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..engine.modes import MODE, no_grad
from ..engine.storage import Lent, computed, holds_alone
from ..engine.value import Value, apply, method, read_only, wrap
from .arguments import as_value

__all__ = ["detach"]

MERGED_WRITES = 64  # at most this many slice assignments share one graph node


class Source(weakref.ref[Value]):
    """What a view was taken from. It is weak: nobody can miss a write to a dead Value."""

    __slots__ = ()


def has_views(x: Value) -> bool:
    return any(type(reference) is Source for reference in weakref.getweakrefs(x))


class View(NamedTuple):
    source: Source
    earlier: "View | None"  # how the source was made, if it is a view too
    first: "weakref.ref[Value]"  # the base when this view was taken
    op: ops.Primitive | None  # None for detach
    setting: Any  # the op's; for detach, whether `.data` must be read-only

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

    def steps(self, base: Value) -> list["View"]:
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
            write(value, lambda old: as_value(new))


def view(op: ops.Primitive | None, x: Value, setting: Any = None) -> Value:
    out = apply(op, x, setting) if op else wrap(x._operand())
    source = Source(x)
    if x._view and (base := x._view.base()) is not None:
        out._view = View(source, x._view, weakref.ref(base), op, setting)
    else:
        out._view = View(source, None, source, op, setting)
    if x._logits is not None and (logits := logits_of(x)) is not None:
        out._logits = out._view.of(logits)
    return out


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
    """`detach`, but it never shares an array with x, so nothing that is done to x changes it."""
    return view(None, x, True)


def write(target: Value, change: Callable[[Value], Value]) -> Value:
    """Replace `target` by `change(target)`, in its sources too if it is a view."""
    base, steps = _lineage(target)
    new = _fitted(change(_replayed(base, steps)), target)
    _let_go(target, base)
    _store(base, steps, new)
    _refresh(base, steps, target)
    return target


def write_slice(target: Value, key: ops.Key, new: Value) -> None:
    """`target[key] = new`, for a `new` that has the target's dtype and fits the slice."""
    base, steps = _lineage(target)
    if steps:
        source = Source(target)
        _let_go(target, base)
        _store(base, [*steps, View(source, None, source, ops.slice_, key)], new)
        _refresh(base, steps, target)
    else:
        _store_slice(base, key, new)


def _lineage(target: Value) -> tuple[Value, list[View]]:
    """The Value that a write to `target` must reach, and the views that lead from it to there."""
    if not target._view or (base := target._view.base()) is None:
        return target, []
    steps = target._view.steps(base)
    if any(step.op is ops.broadcast_to for step in steps):
        raise RuntimeError("cannot write to an expanded Value, whose entries repeat: .clone() it")
    return base, steps


def _replayed(base: Value, steps: Sequence[View]) -> Value:
    for step in steps:
        base = step.of(base)
    return base


def _store(base: Value, steps: Sequence[View], new: Value) -> None:
    """Make the view that `steps` take of `base` equal `new`, by undoing them from the last."""
    if MODE.get().grad and not all(step.op for step in steps):
        if new._node:
            raise RuntimeError("cannot write tracked numbers to a detached Value: .clone() it")
        with no_grad():
            return _store(base, steps, new)
    sources = [base]
    for step in steps[:-1]:
        sources.append(step.of(sources[-1]))
    for step in reversed(steps):
        source = sources.pop()
        if step.op is ops.slice_:
            if source is base:
                return _store_slice(base, step.setting, new)
            new = apply(ops.overwrite, source, new, (step.setting,))
        elif step.op is ops.permute:
            new = apply(ops.permute, new, ops.inverse(step.setting))
        elif step.op is ops.reshape:
            new = apply(ops.reshape, new, source.shape)
    _rebind(base, new)


def _refresh(base: Value, steps: Sequence[View], target: Value) -> None:
    """Take again each view on the way from `base` to `target` that somebody still holds."""
    for i, step in enumerate(steps, 1):
        base = step.of(base)
        held = steps[i].source() if i < len(steps) else target
        if held is not None and held._view is step:
            _before_write(held, checked=False)
            held._data, held._logits = base._data, None
            if MODE.get().grad:
                held._node = base._node


def _store_slice(x: Value, key: ops.Key, new: Value) -> None:
    if (array := own_array(x, new)) is not None:
        array[ops.as_slices(key)] = new._array()
    elif not _merged(x, key, new):
        _rebind(x, apply(ops.overwrite, x, new, (key,)))


def own_array(x: Value, new: Value) -> np.ndarray | None:
    """The array of `x` to write `new` into, if no graph, tape or source needs to hear of it."""
    mode = MODE.get()
    if (mode.grad and (x._node or new._node)) or mode.tape or mode.watcher or not x.shape:
        return None
    if x._view and x._view.base() is not None:
        return None
    _before_write(x)
    _let_go(new, x)
    x._logits = None
    return x._writable()


def _let_go(part: Value, whole: Value) -> None:
    """Copy a part that shares the whole's memory, so that a write need not copy the whole."""
    array = whole._data
    if part._view and type(array) is type(part._data) is np.ndarray and part.numel() < array.size:
        part._data = part._data.copy()


def _merged(x: Value, key: ops.Key, new: Value) -> bool:
    """Join this write to the last, if nothing has read `x` since. Otherwise a loop that fills a
    Value row by row would leave a whole copy of it in the graph for each row."""
    node, mode = x._node, MODE.get()
    if not (node and node.op is ops.overwrite and mode.grad and not (mode.tape or mode.watcher)):
        return False
    *operands, keys = node.inputs
    if len(keys) == MERGED_WRITES or any(_may_overlap(key, other) for other in keys):
        return False
    if x._data is not node.output or type(x._data) is not np.ndarray:
        return False
    _before_write(x)
    part, node.output = new._operand(), None
    alone = holds_alone(x, "_data")
    node.output = x._data
    if alone:
        x._data[ops.as_slices(key)] = part = ops.settle(computed(part))
        parents = (*node.parents, new._node or new._name)
        x._node = Node(ops.overwrite, parents, (*operands, part, (*keys, key)), x._data)
        x.name = x._name
    return alone


def _may_overlap(first: ops.Key, second: ops.Key) -> bool:
    def spans(key: ops.Key) -> Iterator[list[int]]:
        parts = (range(p, p + 1) if type(p) is int else p for p in key if p is not None)
        return (sorted((p[0], p[-1])) if p else [0, -1] for p in parts)  # type: ignore[index]

    return all(a[0] <= b[1] and b[0] <= a[1] for a, b in zip(spans(first), spans(second)))


def _fitted(new: Value, target: Value) -> Value:
    if new.shape != target.shape:
        raise ValueError(f"cannot write shape {new.shape} in place of shape {target.shape}")
    if new.dtype.kind == "f" and target.dtype.kind != "f":
        raise TypeError(f"cannot write floats in place of {target.dtype}: convert it with .float()")
    return new if new.dtype == target.dtype else apply(ops.cast, new, target.dtype)


def _rebind(target: Value, new: Value) -> None:
    _before_write(target)
    if MODE.get().grad:
        # A node of its own, so that `new` and `target` have separate names and gradients.
        target._node = (apply(ops.identity, new) if new.is_leaf else new)._node
        target.name = target._name
    target._data, target._logits = new._operand(), None


_SAVED: ContextVar[dict[Value, tuple[Any, ...]] | None] = ContextVar("saved", default=None)


def _before_write(x: Value, checked: bool = True) -> None:
    if checked and x._node and x._node.op is None and MODE.get().grad:
        raise RuntimeError(
            "cannot write in place to a leaf that requires a gradient: "
            "do it inside `with no_grad():`, or write to its .data"
        )
    if (saved := _SAVED.get()) is not None:
        saved.setdefault(x, _state(x))


def _state(x: Value) -> tuple[Any, ...]:
    return x._data, x._node, x._view, x._logits


@contextmanager
def restoring(*values: Value) -> Iterator[None]:
    """Afterwards, put back `values` and every Value that the block wrote to, such as a buffer."""
    saved = {value: _state(value) for value in values}
    token = _SAVED.set(saved)
    try:
        yield
    finally:
        _SAVED.reset(token)
        for value, state in saved.items():
            value._data, value._node, value._view, value._logits = state
