"""Views and writes.

A slice, reshape or `detach` of a Value is a snapshot, which remembers its base. A write to it
reaches the base, or is refused: it is never lost. A write rebinds the Value to new data and a
new graph node, so graphs that were built earlier keep what they saw.
"""

import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..engine.modes import MODE, no_grad
from ..engine.storage import Lent
from ..engine.value import Value, apply, method, read_only, wrap
from .arguments import as_value
from .arithmetic import where

__all__ = ["detach"]


class View(NamedTuple):
    base: "weakref.ref[Value]"  # weak: a write cannot be missed on a base that nobody holds
    earlier: "View | None"  # the steps from the base that come before this one
    op: ops.Primitive | None  # None for detach
    setting: Any

    def steps(self) -> list["View"]:
        steps: list[View] = [self]
        while steps[-1].earlier:
            steps.append(steps[-1].earlier)
        return steps[::-1]

    def replay(self, base: Any) -> Any:
        """The same view of `base`, which is a Value or an array."""
        for step in self.steps():
            if step.op:
                base = step.op(base, step.setting)
            elif isinstance(base, Value):
                base = wrap(base._operand())
        return base

    def lend(self, value: Value) -> np.ndarray:
        """`.data` of a view: the base's own array if it is all of it, or else read-only."""
        base = self.base()
        assert base is not None
        whole = not any(step.op for step in self.steps())
        if whole and np.array_equal(base._array(), value._array(), equal_nan=True):
            value._data = Lent(base.data)
            return value._data.array
        return read_only(value._array())

    def assign(self, value: Value, new: Any) -> None:
        with no_grad():
            write(value, lambda old: as_value(new))


def view(op: ops.Primitive | None, x: Value, setting: Any = None) -> Value:
    out = apply(op, x, setting) if op else wrap(x._operand())
    earlier = x._view if x._view and x._view.base() is not None else None
    out._view = View(earlier.base if earlier else weakref.ref(x), earlier, op, setting)
    if (logits := logits_of(x)) is not None:
        out._logits = apply(op, logits, setting) if op else wrap(logits._operand())
    return out


def logits_of(probabilities: Value) -> Value | None:
    """What the sigmoid was given, if this is a sigmoid's result and nobody has changed it."""
    if type(probabilities._data) is Lent:
        probabilities._forget_changed_logits()
    return probabilities._logits


@method
def detach(x: Value) -> Value:
    """The same numbers, outside the graph."""
    return view(None, x)


def write(target: Value, change: Callable[[Value], Value]) -> Value:
    """Replace `target` by `change(target)`, in its base too if it is a view."""
    base = target._view and target._view.base()
    if base is None:
        _rebind(target, _fitted(change(target), target))
        return target
    steps = target._view.steps()
    if any(step.op is ops.broadcast_to for step in steps):
        raise RuntimeError("cannot write to an expanded Value, whose entries repeat: .clone() it")
    new = _fitted(change(target._view.replay(base)), target)
    positions = target._view.replay(np.arange(math.prod(base.shape)).reshape(base.shape))
    if all(step.op for step in steps):
        _rebind(base, with_entries(base, positions, new))
    elif new._node:
        raise RuntimeError("cannot write tracked numbers to a detached Value: .clone() it first")
    else:
        with no_grad():
            _rebind(base, with_entries(base, positions, new))
    fresh = target._view.replay(base)
    target._data, target._node, target._logits = fresh._data, fresh._node, None
    return target


def with_entries(x: Value, positions: Any, new: Value) -> Value:
    """A copy of `x` with `new` at the flat `positions`. Among repeats, the last one wins."""
    if not np.size(positions):
        return x
    source = np.full(x.shape, -1)
    source.reshape(-1)[np.reshape(positions, -1)] = np.arange(np.size(positions))
    moved = apply(ops.take, apply(ops.reshape, new, (-1,)), np.maximum(source, 0))
    return where(source >= 0, moved, x)


def _fitted(new: Value, target: Value) -> Value:
    if new.shape != target.shape:
        raise ValueError(f"cannot write shape {new.shape} in place of shape {target.shape}")
    if new.dtype.kind == "f" and target.dtype.kind != "f":
        raise TypeError(f"cannot write floats in place of {target.dtype}: convert it with .float()")
    return new if new.dtype == target.dtype else apply(ops.cast, new, target.dtype)


_SAVED: ContextVar[dict[Value, tuple[Any, ...]] | None] = ContextVar("saved", default=None)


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


def _rebind(target: Value, new: Value) -> None:
    if (saved := _SAVED.get()) is not None:
        saved.setdefault(target, _state(target))
    if MODE.get().grad:
        if target._node and target.is_leaf:
            raise RuntimeError(
                "cannot write in place to a leaf that requires a gradient: "
                "do it inside `with no_grad():`, or write to its .data"
            )
        # A node of its own, so that `new` and `target` have separate names and gradients.
        target._node = (apply(ops.identity, new) if new.is_leaf else new)._node
        target.name = target._name
    target._data, target._logits = new._operand(), None


def _augmented(name: str) -> Callable[[Value, Any], Value]:
    def in_place(self: Value, other: Any) -> Value:
        operator = getattr(Value, f"__{name}__")
        if type(self) is Value and self._node and not self.shape and MODE.get().grad:
            return operator(self, other)  # a tracked scalar acts as a number does, and micrograd's
        return write(self, lambda old: operator(old, other))

    return in_place


for _name in ("add", "sub", "mul", "truediv", "pow", "and", "or", "xor"):
    setattr(Value, f"__i{_name}__", _augmented(_name))
