"""Tells the user of `tensorand run` what would otherwise pass unnoticed."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile


def say(message: str) -> None:
    print(f"tensorand: {message}", file=sys.stderr)


class Report:
    """A file stands for "nothing was served", and any process of the run may remove it."""

    def __init__(self) -> None:
        descriptor, self._path = tempfile.mkstemp(prefix="tensorand-unserved-")
        os.close(descriptor)
        self._owner = os.getpid()

    def note_served(self) -> None:
        with contextlib.suppress(OSError):
            os.remove(self._path)

    def finish(self, message: str) -> None:
        if os.getpid() == self._owner and os.path.exists(self._path):
            self.note_served()
            say(message)
