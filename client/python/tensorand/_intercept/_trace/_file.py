"""A trace's file. Each rank has its own, and other child processes append to their parent's."""

from __future__ import annotations

import errno
import os
import zlib
from typing import Any

from tensorand._version import __version__

FORMAT = 2
END = b'{"end":true}'
_CHUNK = 1 << 20
_RANKS = ("RANK", "LOCAL_RANK", "PADDLE_TRAINER_ID")


def rank() -> str | None:
    return next(filter(None, map(os.environ.get, _RANKS)), None)


def path_of(pattern: str) -> str:
    number = rank() or "0"
    if "{rank}" not in pattern and number != "0":
        pattern += ".{rank}"
    return pattern.replace("{rank}", number)


class File:
    """A line is one write, and none waits in a buffer, because workers end without notice."""

    def __init__(self, path: str) -> None:
        self.path, self._owner = path, os.getpid()
        self._descriptors: dict[int, int] = {}  # by process
        with open(path, "w") as file:
            file.write(f'{{"tensorand_trace":{FORMAT}, "release":"{__version__}"}}\n')

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_descriptors": {}}

    def append(self, line: str) -> None:
        if (descriptor := self._descriptors.get(process := os.getpid())) is None:
            descriptor = self._descriptors[process] = os.open(self.path, os.O_RDWR | os.O_APPEND)
        data = line.encode()
        if os.write(descriptor, data) < len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.path)

    def close(self) -> None:
        """The process that began the file ends it, with a checksum of all the lines before."""
        if os.getpid() == self._owner and os.path.isfile(self.path):
            self.append(f"{END.decode()}\n")
            self.append(f'{{"crc32":{self._checksum(self._descriptors[self._owner])}}}\n')
        if (descriptor := self._descriptors.pop(os.getpid(), None)) is not None:
            os.close(descriptor)

    @staticmethod
    def _checksum(descriptor: int) -> int:
        checksum, size = 0, os.lseek(descriptor, 0, os.SEEK_CUR)
        for start in range(0, size, _CHUNK):
            chunk = os.pread(descriptor, min(_CHUNK, size - start), start)
            checksum = zlib.crc32(chunk.replace(b"\n", b""), checksum)
        return checksum
