"""Local draws from a server's generator, a block of its positions at a time."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from concurrent import futures
from typing import Any

from tensorand import _native
from tensorand._generator import LocalDraws
from tensorand.v1 import service_pb2, tensor_pb2

Fetch = Callable[[int], service_pb2.Block]

_LONGEST_WAIT_TO_FORK = 2.0
_fetches: weakref.WeakSet[futures.Future[service_pb2.Block]] = weakref.WeakSet()


def _start(fetch: Fetch, size: int) -> futures.Future[service_pb2.Block]:
    future: futures.Future[service_pb2.Block] = futures.Future()

    def run() -> None:
        try:
            future.set_result(fetch(size))
        except Exception as error:
            future.set_exception(error)

    _fetches.add(future)
    threading.Thread(target=run, name="tensorand-block", daemon=True).start()
    return future


class BlockGenerator(LocalDraws):
    """From `Client.generator`. It draws as quickly as a Generator, and repeats nobody's numbers.

    It has a block in use and another fetched ahead, and what it leaves of them is skipped. A copy,
    a pickle and a forked child get blocks of their own. Thread-safe.
    """

    def __init__(self, fetch: Fetch, size: int) -> None:
        super().__init__()
        self._fetch, self._size = fetch, size
        self._end: int | None = None  # of the block in use
        self._ahead: futures.Future[service_pb2.Block] | None = None

    def discard(self) -> None:
        """Skips the blocks at hand, so that the next draw follows a new seed on the server."""
        with self._lock:
            self._cursor.pause()
            if self._ahead is not None:
                futures.wait([self._ahead])  # It must not take positions after this returns.
            self._end = self._ahead = None

    def _take_block(self, least_size: int) -> int:
        ahead = None
        if least_size <= self._size:
            ahead, self._ahead = self._ahead, None
        is_there = ahead is not None and ahead.exception() is None
        block = ahead.result() if ahead and is_there else self._fetch(max(least_size, self._size))
        self._cursor.resume(block.start.SerializeToString(), 0)
        self._end = block.end_offset
        self._ahead = self._ahead or _start(self._fetch, self._size)
        return block.end_offset

    def _stream(self) -> str:
        with self._lock:
            if self._end is None:
                self._take_block(0)
            return super()._stream()

    def _advance(self, request: service_pb2.ReserveRequest) -> tensor_pb2.Recipe:
        end = self._take_block(0) if self._end is None else self._end
        while True:
            before = self._saved()
            recipe, after = _native.reserve(request, before)
            if after.offset <= end:
                self._cursor.resume(after.SerializeToString(), end)
                return recipe
            end = self._take_block(after.offset - before.offset)

    def _after_fork(self) -> None:
        super()._after_fork()
        self._end = self._ahead = None

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockGenerator, (self._fetch, self._size)


def _before_fork() -> None:
    """gRPC does not survive a fork during a call."""
    futures.wait(list(_fetches), _LONGEST_WAIT_TO_FORK)


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(before=_before_fork, after_in_child=_fetches.clear)
