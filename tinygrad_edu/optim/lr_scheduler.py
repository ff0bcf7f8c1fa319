"""The schedules under PyTorch's name for them, so that its import lines work."""

from .schedules import *  # noqa: F403
