"""Arrays that are put together from pieces: `cat`, padding, and the gradients of slices."""

from typing import NamedTuple

import numpy as np

from ..ops import Key, Shape, as_slices
from .jobs import Access, Calc, Expr, Number, mapped, sliced
from .worklist import Worklist, layout_of, temporary


class Patches(NamedTuple):
    """Zeros with pieces added in. Adding two of these only joins their lists."""

    pieces: tuple[tuple[Key, Shape, Expr], ...]
    dtype: np.dtype

    def masked(self, mask: Expr) -> Patches:
        """`where(mask, self, 0)`, which applies piece by piece."""
        zero = Number(0, self.dtype)
        pieces = [
            (key, shape, Calc("where", (mapped(mask, sliced(key)), expr, zero), self.dtype))
            for key, shape, expr in self.pieces
        ]
        return Patches(tuple(pieces), self.dtype)

    def store(self, work: Worklist, shape: Shape, whole: Access | None = None) -> Access:
        """Write the pieces to `whole`, or to a new buffer that is laid out as they are."""
        if whole is None:
            like = [(expr, part) for key, part, expr in self.pieces if _keeps_axes(key)]
            whole = temporary(shape, self.dtype, layout_of(*like[0]) if like else None)
        covered, overlaps = np.zeros(shape, bool), []
        for key, _, _ in self.pieces:
            overlaps.append(covered[as_slices(key)].any())
            covered[as_slices(key)] = True
        zero = Number(0, self.dtype)
        first = []
        if len(self.pieces) == 1 and _is_box(self.pieces[0][0]):
            for key in _borders(self.pieces[0][0], shape):
                work.write(sliced(key)(whole), tuple(map(len, key)), zero)
        elif not covered.all() or any(overlaps):
            first.append(work.write(whole, shape, zero))
        for (key, part, expr), adds in zip(self.pieces, overlaps):
            target = sliced(key)(whole)
            work.write(
                target, part, Calc("add", (target, expr), self.dtype) if adds else expr, first
            )
        return whole


def _keeps_axes(key: Key) -> bool:
    return all(type(part) is range for part in key)


def _is_box(key: Key) -> bool:
    return all(type(part) is range and part.step == 1 for part in key)


def _borders(box: Key, shape: Shape) -> list[tuple[range, ...]]:
    """Everything outside a box, as slabs that do not overlap."""
    inside = [part for part in box if isinstance(part, range)]
    return [
        (*inside[:axis], side, *map(range, shape[axis + 1 :]))
        for axis, (part, size) in enumerate(zip(inside, shape))
        for side in (range(part.start), range(part.stop, size))
        if side
    ]
