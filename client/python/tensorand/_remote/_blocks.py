"""Local draws from a server's generator, a block of its positions at a time."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from concurrent import futures
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tensorand._local._generator import LocalDraws
from tensorand.v1 import service_pb2

if TYPE_CHECKING:
    from tensorand._remote._client import Client


@dataclass(frozen=True)
class BlockSource:
    """A state of the server's; the generator's current one if `index` is None."""

    client: Client
    device: str
    index: int | None

    def fetch(self, size: int) -> service_pb2.Block:
        return self.client._reserve_block(self.device, self.index, size)

    def fetch_ahead(self, size: int) -> futures.Future[service_pb2.Block]:
        return self.client._connection.fetch_ahead(lambda: self.fetch(size))

    def stamps(self) -> Sequence[str]:
        return self.client._stamps(self.device, self.index)


class BlockGenerator(LocalDraws):
    """From `Client.generator`. It draws as quickly as a Generator, and repeats nobody's numbers.

    It has a block in use and another fetched ahead, and what it leaves of them is skipped. It
    follows at once when its client seeds, sets or switches the state. A copy, a pickle and a forked
    child get blocks of their own. Thread-safe.
    """

    def __init__(self, source: BlockSource | functools.partial[Any], size: int) -> None:
        if isinstance(source, functools.partial):  # as in the pickles of release 0.1.0
            source = BlockSource(source.func.__self__, *source.args)  # type: ignore[attr-defined]
        super().__init__()
        self._source, self._size = source, size
        self._end: int | None = None  # of the block in use
        self._stamp = ""  # of the state that it came from
        self._ahead: futures.Future[service_pb2.Block] | None = None
        self._may_be_outdated = False
        source.client._connection.follow(source.client.namespace, self)

    def discard(self) -> None:
        """Skips the blocks at hand, so that the next draw follows what other clients have done."""
        with self._lock:
            self._generator.limit = None
            if self._ahead is not None:
                futures.wait([self._ahead])  # It must not take positions after this returns.
            self._end = self._ahead = None

    def _after_change(self) -> None:
        with self._lock:
            self._generator.limit = None  # The next draw then comes to _block_end.
            self._may_be_outdated = self._end is not None or self._ahead is not None

    def _block_end(self) -> int:
        if self._may_be_outdated:
            # Only the server knows whether the client's change was to this state.
            stamps, ahead = self._source.stamps(), self._ahead
            if self._stamp not in stamps:
                self._end = None
            if ahead is not None and (ahead.exception() or ahead.result().stamp not in stamps):
                self._ahead = None
            self._may_be_outdated = False
        return self._take_block(0) if self._end is None else self._end

    def _take_block(self, least_size: int) -> int:
        ahead = None
        if least_size <= self._size:
            ahead, self._ahead = self._ahead, None
        if ahead is not None and ahead.exception() is None:
            block = ahead.result()
        else:
            block = self._source.fetch(max(least_size, self._size))
        self._generator.limit = None
        self._generator.set_state(block.start)
        self._end, self._stamp = block.end_offset, block.stamp
        self._ahead = self._ahead or self._source.fetch_ahead(self._size)
        return block.end_offset

    def _stream(self) -> str:
        with self._lock:
            self._generator.limit = self._block_end()
            return super()._stream()

    def _lift_limit(self) -> None:
        wanted = self._generator.wanted
        # Another thread may have taken a block meanwhile.
        end = self._block_end()
        is_short = self._generator.offset + wanted > end
        self._generator.limit = self._take_block(wanted) if is_short else end

    def _after_fork(self) -> None:
        super()._after_fork()
        self._generator.limit = self._end = self._ahead = None

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockGenerator, (self._source, self._size)
