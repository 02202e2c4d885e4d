"""Warnings, for calls that keep their meaning but are seldom what was meant."""

import sys
import warnings
from types import FrameType


class RepeatWarning(UserWarning):
    """A draw gives numbers that have been, or will be, given elsewhere."""


class HabitWarning(UserWarning):
    """An argument means something else here than in NumPy or PyTorch."""


def warn(kind: type[Warning], message: str) -> None:
    """Points at the caller's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "tensorand":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)
