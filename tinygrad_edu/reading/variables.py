"""The user's side of the call stack: which line is running, and what its variables are called."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from ..engine.graph import Node, next_order
from ..engine.value import Value

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (str(_PACKAGE / "_")[:-1], str(Path(np.__file__).parent / "_")[:-1])
_LESSONS = str(_PACKAGE / "lessons")


def user_frames(below: FrameType | None = None) -> Iterator[FrameType]:
    """The frames of the user's own code, innermost first, that the frame `below` led to."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame is not below:
        file = frame.f_code.co_filename
        ours = file.startswith(_LIBRARIES) and not file.startswith(_LESSONS)
        if not ours and frame.f_globals.get("__name__") != "contextlib":
            yield frame
        frame = frame.f_back


def _is_chosen(name: str) -> bool:
    """Not a throwaway such as `_`, or a name that a tool made up."""
    return name[:1].isalpha()


class Variables:
    """The names that the user's variables give to nodes and to constant arrays."""

    def __init__(self) -> None:
        self.nodes: dict[Node, str] = {}
        self.arrays: dict[str, Any] = {}
        self._depths: dict[Node, int] = {}
        # For each frame: how deep it is, and the order of the first node that it made.
        self._frames: dict[FrameType, tuple[int, int]] = {}

    @classmethod
    def of_caller(cls) -> "Variables":
        found = cls()
        found._frames = dict.fromkeys(itertools.islice(user_frames(), 1), (0, 1))
        found.finish()
        return found

    def look(self, below: FrameType) -> None:
        """Just after an op, note the running functions' variables, before a loop reuses them."""
        newest = next_order() + 1
        for depth, frame in enumerate(reversed(list(user_frames(below)))):
            self._read(frame, *self._frames.setdefault(frame, (depth, newest)))

    def finish(self) -> None:
        """Note what the variables held last, and let go of the frames."""
        for frame, place in self._frames.items():
            self._read(frame, *place)
        for frame in list(self._frames)[:8]:
            for name, x in (*frame.f_locals.items(), *frame.f_globals.items()):
                constant = isinstance(x, np.ndarray) or (isinstance(x, Value) and not x._node)
                if constant and _is_chosen(name):
                    self.arrays.setdefault(name, x)
        self._frames.clear()

    def _read(self, frame: FrameType, depth: int, first: int) -> None:
        # A function names only what it computes, and the outermost name wins: `a2` says more
        # than the `out` of the helper that returned it.
        for name, x in list(frame.f_locals.items()):
            node = x._node if isinstance(x, Value) and _is_chosen(name) else None
            if node and node.order <= first and depth < self._depths.get(node, depth + 1):
                self.nodes[node], self._depths[node] = name, depth
