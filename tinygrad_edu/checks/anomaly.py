"""`detect_anomaly`: stop at the first op whose value or gradient is not finite."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..engine.graph import EVERY_NODE, Node, pull_back, walk
from ..engine.modes import MODE, using
from ..engine.value import Value
from ..ops import Data, Primitive, dtype_of, shape_of
from ..reading.text import entry, listed, number
from ..reading.variables import SourceLine, user_frames

_MOST_ORIGINS = 64  # a mask in a training loop makes new ones for ever


class AnomalyError(FloatingPointError):
    """`op` made NaN or infinity, in the "forward" or "backward" `phase`, at the user's `line`."""

    def __init__(
        self, message: str, op: str = "", phase: str = "", line: SourceLine | None = None
    ) -> None:
        super().__init__(f"{message}\n{line}" if line else message)
        self.op, self.phase, self.line = op, phase, line


def _finite(data: Data) -> bool:
    return dtype_of(data).kind != "f" or bool(np.isfinite(data).all())


def _evidence(result: Data, operands: Sequence[Data]) -> str:
    """The first entry that is not finite, and what the operands hold there."""
    at = tuple(np.argwhere(~np.isfinite(result))[0].tolist())
    words = number(np.asarray(result)[at])
    if at:
        words += f" at {entry(at)}"
    if all(shape_of(x) in ((), shape_of(result)) for x in operands):
        given = (number(np.broadcast_to(x, shape_of(result))[at]) for x in operands)
        return f"{words}, from {' and '.join(given)}"
    sizes = (number(np.max(np.abs(x), initial=0)) for x in operands)
    return f"{words}, from operands as large as {listed(sizes)}"


class _Watch:
    """A line of the user's code is judged by its last op, so that `where(x > 0, log(x), 0)` and
    the like, in the user's code or in the library's, raise no alarm."""

    def __init__(self) -> None:
        self.outer = MODE.get().watcher
        self.line: SourceLine | None = None
        self.pending: AnomalyError | None = None
        # For each result that is not finite, by id: its origin, or None for a mask's infinity.
        self.origins: dict[int, tuple[AnomalyError | None, Data]] = {}
        self.starts: list[int] = []  # where in the graph each of `lines` began
        self.lines: list[SourceLine | None] = []

    def __call__(self, op: Primitive, inputs: Sequence[Any], result: Value) -> None:
        frame = next(user_frames(), None)
        line = SourceLine.of(frame) if frame else None
        if line != self.line:
            self.settle()
            self.line = line
        if result._node and self.lines[-1:] != [line]:
            self.starts.append(-result._node.order)
            self.lines.append(line)
        if not _finite(data := result._array()):
            origin = self._origin(op, inputs[: len(inputs) - op.settings], data)
            self.origins[id(data)] = (origin, data)
            self.pending = origin or self.pending
            if len(self.origins) > _MOST_ORIGINS:
                del self.origins[next(iter(self.origins))]
        elif result.dtype.kind == "f" and any(id(x) in self.origins for x in inputs):
            self.pending = None  # this op has discarded what was not finite
        if self.outer:
            self.outer(op, inputs, result)

    def _origin(self, op: Primitive, operands: Sequence[Data], data: Data) -> AnomalyError | None:
        bad = [x for x in operands if not _finite(x)]
        for x in bad:
            if origin := self.origins.get(id(x), (None,))[0]:
                return origin
        if bad and not np.isnan(data).any() and np.size(data) > 1:
            return None  # an infinity that was put in on purpose, as in an attention mask
        message = f"{op.name} gave {_evidence(data, operands)}"
        if any(np.isnan(x).any() for x in bad):
            message += ": it was given NaN, so look at the data and the weights"
        return AnomalyError(message, op.name, "forward", self.line)

    def settle(self) -> None:
        error, self.pending = self.pending, None
        if error:
            raise error

    @np.errstate(all="ignore")
    def backward(self, root: Node, seed: Data, last: int = EVERY_NODE) -> None:
        """Try the backward pass before the real one, which then never writes a bad `.grad`."""
        self.settle()
        for node, g in walk(root, seed, last=last):
            if not _finite(g):
                message = "a sum of gradients, or the first one, is not finite"
                raise AnomalyError(message, "add", "backward", self._line_of(node))
            if not node.op:
                continue
            for _, share in pull_back(node, g, last=last):
                if not _finite(share):
                    evidence = _evidence(share, node.inputs[: len(node.parents)])
                    message = f"the backward rule of {node.op} gave {evidence}"
                    raise AnomalyError(message, str(node.op), "backward", self._line_of(node))

    def _line_of(self, node: Node) -> SourceLine | None:
        index = bisect_right(self.starts, -node.order)
        return self.lines[index - 1] if index and node.op else None


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Raise AnomalyError, with the line of your code, at the first op in the block whose value
    or gradient is NaN or infinite. It is slow, and keeps `jit` from compiling."""
    watch = _Watch()
    with using(watcher=watch, before_backward=watch.backward):
        yield
    watch.settle()
