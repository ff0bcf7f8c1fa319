"""Writing in place.

A write rebinds a Value to new data and a new graph node, so graphs that were built earlier keep
what they saw. A write to a view reaches its base, or is refused, and the base's views follow.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..engine.modes import MODE, no_grad
from ..engine.storage import Updating, computed, holds_alone
from ..engine.value import Value, apply
from .views import Family, Source, View, lineage, source_of

MERGED_WRITES = 64  # at most this many slice assignments share one graph node


def write(target: Value, change: Callable[[Value], Value]) -> Value:
    """Replace `target` by `change(target)`, in its base too if it is a view."""
    base, steps = _writable_lineage(target)
    _store(base, steps, _fitted(change(_replayed(base, steps)), target))
    _after_write(base, steps, target)
    return target


def write_slice(target: Value, key: ops.Key, new: Value) -> None:
    """`target[key] = new`, for a `new` that has the target's dtype and fits the slice."""
    base, steps = _writable_lineage(target)
    if steps:
        source = Source(target)
        _store(base, [*steps, View(source, None, source, ops.slice_, key)], new)
    else:
        _store_slice(base, key, new)
    _after_write(base, steps, target)


def _writable_lineage(target: Value) -> tuple[Value, list[View]]:
    base, steps = lineage(target)
    if steps and any(step.op is ops.broadcast_to for step in steps):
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


def _store_slice(x: Value, key: ops.Key, new: Value) -> None:
    if not (written_directly(x, key, ..., new) or _merged(x, key, new)):
        _rebind(x, apply(ops.overwrite, x, new, (key,)))


def written_directly(x: Value, key: ops.Key, index: Any, new: Value) -> bool:
    """`x[key][index] = new` in x's own array, if no graph, tape or base needs to hear of it."""
    mode = MODE.get()
    if (mode.grad and (x._node or new._node)) or mode.tape or mode.watcher or not x.shape:
        return False
    if x._view and x._view.base() is not None:
        return False
    numbers = new._array()
    if type(numbers) is np.ndarray and numbers.base is not None and numbers.size < x.numel():
        numbers = new._data = numbers.copy()  # or a part of x would make us copy all of x
    _before_write(x)
    x._logits = None
    x._writable()[*ops.as_slices(key), ...][index] = numbers
    return True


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
    part = new._operand()  # first: it may be a view of x
    _before_write(x)
    node.output = None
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
    grad = MODE.get().grad
    # A node of its own, so that `new` and `target` have separate names and gradients.
    node = (apply(ops.identity, new) if grad and new.is_leaf else new)._node
    data = new._operand()  # first: it may be a view of the target
    _before_write(target)
    target._data, target._logits = data, None
    if grad:
        target._node = node
        target.name = target._name


def _before_write(x: Value) -> None:
    if x._node and x._node.op is None and MODE.get().grad:
        raise RuntimeError(
            "cannot write in place to a leaf that requires a gradient: "
            "do it inside `with no_grad():`, or write to its .data"
        )
    _save(x)
    if source := source_of(x):
        _outdate_views(x, source.family)


# Views follow their base


class _Retake(NamedTuple):
    """Takes a view's numbers again when they are next read, so an unread view costs nothing."""

    view: weakref.ref[Value]
    base: Value
    steps: Sequence[View]

    @property
    def tape(self) -> Any:
        """The tape, if any, that the base's numbers are waiting for."""
        data = self.base._data
        return getattr(data.cohort if type(data) is Updating else data, "tape", None)

    def catch_up(self) -> None:
        data = computed(self.base._operand())
        for step in self.steps:
            data = step.op(data, step.setting) if step.op else data
        if (view := self.view()) is not None:
            _renew(view, data)


def _outdate_views(base: Value, family: Family) -> None:
    for key in list(family.current):
        if (member := family.members.get(key)) is None or (view := member()) is None:
            continue
        own_base, steps = lineage(view)
        if not steps or not _follows(steps):
            family.current.discard(key)
        elif own_base is base:
            _save(view)
            family.current.discard(key)
            view._data = Updating(_Retake(member, base, steps), view.shape, view.dtype)
            view._logits = None


def _follows(steps: Iterable[View]) -> bool:
    """Whether no step is a snapshot."""
    return all(step.op or not step.setting for step in steps)


def _after_write(base: Value, steps: Sequence[View], target: Value) -> None:
    """Take again the views that cannot wait: those written through, and those in the graph."""
    grad = MODE.get().grad
    written = [*(step.source() for step in steps[1:]), target] if steps else []
    source = source_of(base) if grad and base._node else None
    others = [member() for member in [*source.family.members.values()]] if source else []
    for view in dict.fromkeys(written + others):
        if view is None:
            continue
        own_base, path = lineage(view)
        if own_base is base and path and (_follows(path) or any(view is x for x in written)):
            again = _replayed(base, path)
            _renew(view, again._data)
            if grad:
                view._node = again._node


def _renew(view: Value, data: ops.Data) -> None:
    _save(view)
    view._data, view._logits = data, None
    _mark_current(view)


def _mark_current(x: Value) -> None:
    if x._view:
        x._view.source.family.current.add(id(x))


# Undoing writes

_SAVED: ContextVar[dict[Value, tuple[Any, ...]] | None] = ContextVar("saved", default=None)


def _save(x: Value) -> None:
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
            _mark_current(value)
