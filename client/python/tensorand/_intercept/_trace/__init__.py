"""Writes down a run's draws. The format is in docs/traces.md, and `_diff` reads it."""

from tensorand._intercept._trace._sites import Framework
from tensorand._intercept._trace._writer import Trace

__all__ = ["Framework", "Trace"]
