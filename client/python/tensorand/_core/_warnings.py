"""Warns from the caller's line, however deep in the package the cause is found."""

import sys
import warnings
from types import FrameType


def warn(kind: type[Warning], message: str) -> None:
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "tensorand":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)
