"""CUDA's streams and events. The work is done as it is asked for, so nothing ever waits."""

from __future__ import annotations

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator
from typing import Any

import torch

from tensorand._intercept._patches import patched
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in import _cards

_numbers = itertools.count(1)


class Event:
    def __init__(self, *args: Any, **options: Any) -> None:
        self._time: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end_event: Event) -> float:
        if self._time is None or end_event._time is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return 1000 * (end_event._time - self._time)

    def query(self) -> bool:
        return True

    def wait(self, stream: Stream | None = None) -> None: ...
    def synchronize(self) -> None: ...


class Stream:
    def __init__(self, device: Any = None, priority: int = 0) -> None:
        self.device = _card(device)
        self.device_index, self.priority = self.device.index, priority
        self.stream_id = self.cuda_stream = next(_numbers)
        self._outer: list[Stream] = []

    def __enter__(self) -> Stream:
        self._outer.append(_current_stream(self.device))
        _set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _set_stream(self._outer.pop())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return torch.cuda.is_current_stream_capturing()

    def wait_event(self, event: Event) -> None: ...
    def wait_stream(self, stream: Stream) -> None: ...
    def synchronize(self) -> None: ...


class _Current(threading.local):
    def __init__(self) -> None:
        self.streams: dict[torch.device, Stream] = {}


_current = _Current()
_defaults: dict[torch.device, Stream] = {}


def _card(device: Any) -> torch.device:
    card = _cards.card_named("cuda" if device is None else device)
    if card is None:
        raise ValueError(f"Expected a cuda device, but got: {device}")
    return card


def _default_stream(device: Any = None) -> Stream:
    card = _card(device)
    if card not in _defaults:
        _defaults[card] = Stream(card)
        _defaults[card].stream_id = _defaults[card].cuda_stream = 0
    return _defaults[card]


def _current_stream(device: Any = None) -> Stream:
    return _current.streams.get(_card(device)) or _default_stream(device)


def _set_stream(stream: Stream | None) -> None:
    if stream is not None:
        _current.streams[stream.device] = stream
        _cards.current.index = stream.device_index


def _for_any_device(real: type, ours: type) -> type:
    """Stands for `torch.Stream` or `torch.Event`."""

    class Either(type):
        def __call__(cls, device: Any = None, **options: Any) -> Any:
            is_ours = _cards.pretended and "stream_id" not in options
            if is_ours and (device is None or _cards.card_named(device)):
                return ours(device, **options)
            return real(**options) if device is None else real(device, **options)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, (real, ours))

        def __subclasscheck__(cls, subclass: type) -> bool:
            return issubclass(subclass, (real, ours))

    return Either(real.__name__, (real,), {"__module__": "torch"})


_ANY_DEVICE = {"Stream": _for_any_device(torch.Stream, Stream)}
_ANY_DEVICE |= {"Event": _for_any_device(torch.Event, Event)}


@contextlib.contextmanager
def streams() -> Iterator[None]:
    with (
        patched(torch, **_ANY_DEVICE),
        patched(torch.cuda, Stream=Stream, Event=Event, set_stream=_set_stream),
        patched(torch.cuda, current_stream=_current_stream, default_stream=_default_stream),
        private.replaced(get_stream=_current_stream, set_stream=_set_stream, scatter_streams=None),
    ):
        yield
