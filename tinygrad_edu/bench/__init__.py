"""Timing: your own step with `time_step` and `profile`, and the benchmarks behind `bench`."""

from .profiling import Profile, profile
from .timing import Timing, time_step

__all__ = ["Profile", "Timing", "profile", "time_step"]
