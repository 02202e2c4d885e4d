"""All that differs between the blocking client and the asyncio one.

Everything above this module is written once, as coroutines. The blocking transport's never
suspend, so its `run` finishes one in a single step, with no event loop.
"""

from __future__ import annotations

import asyncio
import functools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

import grpc
import grpc.aio

from tensorand._remote._chunks import Chunk

_T = TypeVar("_T")
_P = ParamSpec("_P")

Accept = Callable[[Chunk], None]


class Transport(ABC):
    channels: Any  # the module that has secure_channel and insecure_channel

    @abstractmethod
    def run(self, work: Coroutine[Any, Any, Any]) -> Any:
        """What a public method returns for `work`."""

    @abstractmethod
    async def wait(self, started: Any) -> Any:
        """The result of a stub's unary call, or of closing a channel."""

    @abstractmethod
    async def read(self, call: Any, accept: Accept) -> None: ...

    def home(self) -> Any:
        """The event loop that a channel opened now would belong to, if any."""
        return None

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def compute(self, function: Callable[[], _T]) -> _T:
        """For long work that releases the GIL."""


class BlockingTransport(Transport):
    channels = grpc

    def run(self, work: Coroutine[Any, Any, Any]) -> Any:
        try:
            work.send(None)
        except StopIteration as finished:
            return finished.value
        raise AssertionError("a blocking call was suspended")

    async def wait(self, started: Any) -> Any:
        return started

    async def read(self, call: Any, accept: Accept) -> None:
        for chunk in call:
            accept(chunk)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def compute(self, function: Callable[[], _T]) -> _T:
        return function()


class AsyncioTransport(Transport):
    channels = grpc.aio

    def run(self, work: Coroutine[Any, Any, Any]) -> Any:
        return work

    async def wait(self, started: Any) -> Any:
        return await started

    def home(self) -> Any:
        return asyncio.get_running_loop()

    async def read(self, call: Any, accept: Accept) -> None:
        async for chunk in call:
            accept(chunk)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def compute(self, function: Callable[[], _T]) -> _T:
        return await asyncio.to_thread(function)


class Blocking:
    """A class whose operations return their results."""

    _transport: Transport = BlockingTransport()


class Asyncio:
    """A class whose operations return coroutines."""

    _transport: Transport = AsyncioTransport()


if TYPE_CHECKING:

    class Operation(Generic[_P, _T]):
        @overload
        def __get__(self, owner: Blocking, _: type) -> Callable[_P, _T]: ...
        @overload
        def __get__(self, owner: Asyncio, _: type) -> Callable[_P, Coroutine[Any, Any, _T]]: ...
        def __get__(self, owner: object, _: type) -> Any: ...


def operation(work: Callable[Concatenate[Any, _P], Coroutine[Any, Any, _T]]) -> Operation[_P, _T]:
    """Makes a coroutine function a public method of both a Blocking and an Asyncio class."""

    @functools.wraps(work)
    def method(self: Blocking | Asyncio, /, *args: _P.args, **kwargs: _P.kwargs) -> Any:
        return self._transport.run(work(self, *args, **kwargs))

    return method  # type: ignore[return-value]
