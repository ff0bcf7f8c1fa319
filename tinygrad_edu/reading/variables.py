"""The user's side of the call stack: which line is running, and what its variables are called."""

import linecache
import os
import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from ..engine.graph import Node, next_order
from ..engine.value import Value
from ..nn import Module

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (f"{_PACKAGE}{os.sep}", f"{Path(np.__file__).parent}{os.sep}")
_LESSONS = str(_PACKAGE / "lessons")
_MOST_ITEMS = 256  # of a list or dict, to look through for names
_MOST_FRAMES = 8  # to look through for constants


class SourceLine(NamedTuple):
    file: str
    number: int

    @classmethod
    def of(cls, frame: FrameType) -> SourceLine:
        return cls(frame.f_code.co_filename, frame.f_lineno)

    @property
    def code(self) -> str:
        return linecache.getline(*self).strip()

    def __str__(self) -> str:
        return f'  File "{self.file}", line {self.number}\n    {self.code}'.rstrip()


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    ours = file.startswith(_LIBRARIES) and not file.startswith(_LESSONS)
    return not ours and frame.f_globals.get("__name__") != "contextlib"


def user_frames(below: FrameType | None = None) -> Iterator[FrameType]:
    """The frames of the user's own code, innermost first, that the frame `below` led to."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame is not below:
        if is_users(frame):
            yield frame
        frame = frame.f_back


def _chosen(scope: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The variables, but for throwaways such as `_`, and names that a tool made up."""
    return [(name, x) for name, x in list(scope.items()) if name[:1].isalpha()]


def _with_items(variables: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The variables, and then what they hold: `hs[3]`, a cache's `Z1`, `self.z2`."""
    yield from variables
    for name, x in variables:
        if name == "self" and not isinstance(x, Module):
            x = getattr(x, "__dict__", None)
        if type(x) in (dict, list, tuple):
            items = x.items() if type(x) is dict else enumerate(x)
            for key, item in islice(items, _MOST_ITEMS):
                if isinstance(item, Value | np.ndarray):
                    yield key if isinstance(key, str) else f"{name}[{key}]", item


class _Scope(NamedTuple):
    depth: int  # in the stack
    first: int  # the order of the first node that it made


class Variables:
    """The names that the user's variables give to nodes and to constant arrays."""

    def __init__(self) -> None:
        self.nodes: dict[Node, str] = {}
        self.arrays: dict[str, Any] = {}
        # Where in the user's code each node was made. The turns of a loop share a site.
        self.sites: dict[Node, Hashable] = {}
        self._depths: dict[Node, int] = {}
        self._scopes: dict[FrameType, _Scope] = {}

    @classmethod
    def of_caller(cls) -> Variables:
        found = cls()
        found._scopes = dict.fromkeys(islice(user_frames(), 1), _Scope(depth=0, first=1))
        found.finish()
        return found

    def look(self, result: Value, below: FrameType) -> None:
        """Just after an op, note the running functions' variables, before a loop reuses them."""
        newest, frames = next_order() + 1, list(user_frames(below))
        if result._node:
            self.sites[result._node] = tuple((id(f.f_code), f.f_lasti) for f in frames)
        for depth, frame in enumerate(reversed(frames)):
            scope = self._scopes.setdefault(frame, _Scope(depth, newest))
            self._name_nodes(_chosen(frame.f_locals), scope)

    def finish(self) -> None:
        """Note what the variables held last, and let go of the frames."""
        for frame, scope in self._scopes.items():
            self._name_nodes(_with_items(_chosen(frame.f_locals)), scope)
        for frame in islice(self._scopes, _MOST_FRAMES):
            for name, x in _with_items(_chosen(frame.f_locals) + _chosen(frame.f_globals)):
                if isinstance(x, np.ndarray) or (isinstance(x, Value) and not x._node):
                    self.arrays.setdefault(name, x)
        self._scopes.clear()

    def _name_nodes(self, variables: Iterable[tuple[str, Any]], scope: _Scope) -> None:
        # A function names only what it computes, and the outermost name wins: `a2` says more
        # than the `out` of the helper that returned it.
        for name, x in variables:
            node = x._node if isinstance(x, Value) else None
            if not node or node.order > scope.first:
                continue
            if node not in self._depths or scope.depth < self._depths[node]:
                self.nodes[node], self._depths[node] = name, scope.depth
