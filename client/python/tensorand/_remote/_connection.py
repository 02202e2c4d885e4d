"""Channels to the servers, for each process and event loop that uses them."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent import futures
from operator import methodcaller
from typing import Any, Protocol, TypeVar

import grpc
import grpc.experimental

from tensorand._core._errors import FailedPreconditionError
from tensorand._remote import _settings
from tensorand._remote._chunks import Chunk
from tensorand._remote._settings import Settings
from tensorand._remote._transports import Transport
from tensorand.v1 import service_pb2_grpc

_T = TypeVar("_T")

LARGEST_REPLY = 64 << 20  # for the recipes of a batch
_LONGEST_WAIT_TO_FORK = 2.0

_CHANNEL_OPTIONS = (
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", LARGEST_REPLY),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.min_reconnect_backoff_ms", 5_000),  # the time allowed for connecting
    # A server that vanishes without closing its socket is found out within the retry period.
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.keepalive_timeout_ms", 15_000),
    ("grpc.http2.ping_timeout_ms", 15_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.use_local_subchannel_pool", 1),
    # Spares each chunk a hand-over between threads.
    (grpc.experimental.ChannelOptions.SingleThreadedUnaryStream, 1),
)

_connections: weakref.WeakSet[Connection] = weakref.WeakSet()
_calls: set[object] = set()  # in progress
_inherited: list[object] = []  # the parent's channels, which must be neither used nor closed
_forked_during_a_call = False


@contextlib.contextmanager
def calling() -> Iterator[None]:
    """Surrounds each use of gRPC, which a fork in its midst leaves locked in the child."""
    if _forked_during_a_call:
        raise FailedPreconditionError(
            "client: this process was made by fork while a call was running, which gRPC does not "
            "survive; start workers with spawn"
        )
    _calls.add(call := object())
    try:
        yield
    finally:
        _calls.discard(call)


def _before_fork() -> None:
    """gRPC does not survive a fork during a call."""
    fetches = [fetch for one in list(_connections) for fetch in one._fetches_under_way()]
    futures.wait(fetches, _LONGEST_WAIT_TO_FORK)


def _after_fork() -> None:
    global _forked_during_a_call
    _forked_during_a_call |= bool(_calls)
    for connection in _connections:
        _inherited.append(connection._opened)
        connection._opened, connection._lock = {}, threading.Lock()
        connection._fetches.clear()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def _stub_on(channel: Any) -> Any:
    """The stock stub, but its streams of tensors give Chunks."""
    stub = service_pb2_grpc.TensorandStub(channel)
    for method in ("StreamDraw", "StreamExpand", "ReadHeld"):
        path = f"/tensorand.v1.Tensorand/{method}"
        setattr(
            stub, method, channel.unary_stream(path, methodcaller("SerializeToString"), Chunk.parse)
        )
    return stub


class Follower(Protocol):
    """Holds positions of a state, and must hear when its own client may change that state."""

    def _after_change(self) -> None: ...


class Connection:
    """Thread-safe. A channel is opened by its first call, and so within asyncio's loop."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self.settings = settings
        self.transport = transport
        self.preferred = 0
        self.answered = False
        self.closed = False
        self._revisions: dict[str, int] = {}  # by namespace
        self._followers: weakref.WeakKeyDictionary[Follower, str] = weakref.WeakKeyDictionary()
        self._fetches: weakref.WeakSet[futures.Future[Any]] = weakref.WeakSet()
        self._opened: dict[tuple[Any, int], tuple[Any, Any]] = {}  # by event loop and server
        self._lock = threading.Lock()
        _connections.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"closed": self.closed, "_revisions": self._revisions.copy()}
        return Connection, (self.settings, self.transport), state

    def revision(self, namespace: str) -> int:
        """Where in the namespace's history its clients last seeded, set or switched a state."""
        return self._revisions.get(namespace, 0)

    def note_revision(self, namespace: str, revision: int) -> None:
        with self._lock:
            if revision > self.revision(namespace):
                self._revisions[namespace] = revision

    def follow(self, namespace: str, follower: Follower) -> None:
        with self._lock:
            self._followers[follower] = namespace

    @contextlib.contextmanager
    def changing(self, namespace: str) -> Iterator[None]:
        """Surrounds a call that changes states. One that fails may have taken effect."""
        # A fetch that arrived after the change would take the new state's first positions.
        futures.wait(self._fetches_under_way())
        try:
            yield
        finally:
            with self._lock:
                followers = [one for one, its in self._followers.items() if its == namespace]
            for follower in followers:
                follower._after_change()

    def fetch_ahead(self, fetch: Callable[[], _T]) -> futures.Future[_T]:
        """Makes a blocking call in the background."""
        future: futures.Future[_T] = futures.Future()

        def run() -> None:
            try:
                future.set_result(fetch())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run, name="tensorand-block", daemon=True).start()
        with self._lock:
            self._fetches.add(future)
        return future

    def _fetches_under_way(self) -> list[futures.Future[Any]]:
        with self._lock:
            return list(self._fetches)

    def stub(self, server: int) -> Any:
        with self._lock:
            if self.closed:
                raise FailedPreconditionError("client: is closed")
            if (place := (self.transport.home(), server)) not in self._opened:
                for ended in [old for old in self._opened if old[0] and old[0].is_closed()]:
                    del self._opened[ended]
                channel = self._open(self.settings.addresses[server])
                self._opened[place] = channel, _stub_on(channel)
            return self._opened[place][1]

    def _open(self, address: str) -> Any:
        options = [*_CHANNEL_OPTIONS]
        if _settings.is_local(address):
            options.append(("grpc.enable_http_proxy", 0))
        if not self.settings.tls:
            return self.transport.channels.insecure_channel(address, options)
        key, chain = self.settings.credentials.secrets.key or (None, None)
        credentials = grpc.ssl_channel_credentials(self.settings.roots, key, chain)
        return self.transport.channels.secure_channel(address, credentials, options)

    async def close(self) -> None:
        with self._lock:
            self.closed = True
            opened, self._opened = self._opened, {}
        for (home, _), (channel, _) in opened.items():
            if home is self.transport.home():
                await self.transport.wait(channel.close())
