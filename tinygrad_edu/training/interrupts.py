"""Ctrl-C, put off until the step is over, so that no update is left half done."""

import signal
import threading
from types import FrameType
from typing import Any, Self


class DeferredInterrupt:
    """Inside `with`, Ctrl-C only sets `pending`. A second one acts at once, in case of a hang."""

    def __init__(self) -> None:
        self.pending = self.forced = False
        on_main_thread = threading.current_thread() is threading.main_thread()
        self._handler: Any = signal.getsignal(signal.SIGINT) if on_main_thread else None

    def __enter__(self) -> Self:
        if callable(self._handler):
            signal.signal(signal.SIGINT, self._note)
        return self

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.forced, self.pending = self.pending, True
        if self.forced:
            self.deliver(frame)

    def deliver(self, frame: FrameType | None = None) -> None:
        """Let the usual handler have the interrupt: it raises KeyboardInterrupt."""
        self.pending = False
        handler = self._handler if callable(self._handler) else signal.default_int_handler
        handler(signal.SIGINT, frame)

    def __exit__(self, kind: Any, *_: Any) -> None:
        if callable(self._handler):
            signal.signal(signal.SIGINT, self._handler)
        if self.pending and kind is None:
            self.deliver()
