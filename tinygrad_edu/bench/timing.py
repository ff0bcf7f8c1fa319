"""How long a call takes."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any

from .text import duration


def call_times(call: Callable[[], Any], seconds: float) -> list[float]:
    """The time of each call in a run of about `seconds`. There is at least one."""
    times: list[float] = []
    last = perf_counter()
    end = last + seconds
    while last < end or not times:
        call()
        now = perf_counter()
        times.append(now - last)
        last = now
    return times


@dataclass(frozen=True, repr=False)
class Timing:
    """Seconds for the first call, which may compile, and for a typical later one."""

    first_call: float
    seconds: float
    rounds: tuple[float, ...]

    def __repr__(self) -> str:
        return (
            f"{duration(self.seconds)} a call ({duration(min(self.rounds))} to "
            f"{duration(max(self.rounds))} over {len(self.rounds)} rounds); "
            f"the first took {duration(self.first_call)}"
        )


def time_step(step: Callable[..., Any], *args: Any, seconds: float = 1.0) -> Timing:
    """Call `step(*args)` for about `seconds`. The calls are real: a training step trains."""
    (first_call,) = call_times(lambda: step(*args), 0)
    rounds = tuple(median(call_times(lambda: step(*args), seconds / 5)) for _ in range(5))
    return Timing(first_call, median(rounds), rounds)
