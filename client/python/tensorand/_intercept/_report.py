"""Tells the user of `tensorand run` what would otherwise pass unnoticed."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator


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

    @contextlib.contextmanager
    def unless_it_fails(self) -> Iterator[None]:
        """A program that fails has said why, and may not have come to its first draw."""
        try:
            yield
        except BaseException as error:
            if not isinstance(error, SystemExit) or error.code:
                self.note_served()
            raise

    def finish(self, message: str) -> None:
        if os.getpid() == self._owner and os.path.exists(self._path):
            self.note_served()
            say(message)
