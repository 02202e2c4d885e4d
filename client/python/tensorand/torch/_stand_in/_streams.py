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

_CUDA = 1  # the number of that type of device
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


class Stream(torch.Stream):
    def __new__(cls, device: Any = None, priority: int = 0, number: int | None = None) -> Any:
        number = next(_numbers) if number is None else number
        fields = {"stream_id": number, "device_index": _card(device).index, "device_type": _CUDA}
        return super().__new__(cls, **fields)

    def __init__(self, device: Any = None, priority: int = 0, number: int | None = None) -> None:
        self.priority, self.cuda_stream = priority, self.stream_id
        self._outer: list[Stream] = []

    def __enter__(self) -> Stream:
        self._outer.append(_current_stream(self.device))
        _set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _set_stream(self._outer.pop())

    def record_event(self, event: Any = None) -> Any:
        event = event or Event()
        event.record(self)
        return event

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return torch.cuda.is_current_stream_capturing()

    def wait_event(self, event: Any) -> None: ...
    def wait_stream(self, stream: Any) -> None: ...
    def synchronize(self) -> None: ...


class _Current(threading.local):
    def __init__(self) -> None:
        self.streams: dict[torch.device, Stream] = {}


_current = _Current()


def _card(device: Any) -> torch.device:
    card = _cards.card_named("cuda" if device is None else device)
    if card is None:
        raise ValueError(f"Expected a cuda device, but got: {device}")
    return card


def _default_stream(device: Any = None) -> Stream:
    return Stream(device, number=0)


def _current_stream(device: Any = None) -> Stream:
    return _current.streams.get(_card(device)) or _default_stream(device)


def _set_stream(stream: Stream | None) -> None:
    if stream is not None:
        _current.streams[stream.device] = stream
        _cards.current.index = stream.device_index


def _for_any_device(real: type, ours: type) -> type:
    """Stands for `torch.Stream` or `torch.Event`."""

    class Either(type):
        def __call__(cls, *args: Any, **options: Any) -> Any:
            if cls is not either:
                return super().__call__(*args, **options)
            device = args[0] if args else options.get("device")
            is_ours = _cards.pretended and len(args) < 2 and "stream_id" not in options
            is_card = is_ours and (device is None or _cards.card_named(device))
            return (ours if is_card else real)(*args, **options)

        def __instancecheck__(cls, instance: Any) -> bool:
            return issubclass(type(instance), cls)

        def __subclasscheck__(cls, subclass: type) -> bool:
            is_either = cls is either and issubclass(subclass, (real, ours))
            return is_either or super().__subclasscheck__(subclass)

    either = Either(real.__name__, (real,), {"__module__": "torch"})
    return either


_ANY_DEVICE = {"Stream": _for_any_device(torch.Stream, Stream)}
_ANY_DEVICE |= {"Event": _for_any_device(torch.Event, Event)}


@contextlib.contextmanager
def streams() -> Iterator[None]:
    with (
        patched(torch, **_ANY_DEVICE),
        patched(torch.cuda, Stream=Stream, Event=Event, set_stream=_set_stream),
        patched(torch.cuda.streams, Stream=Stream, Event=Event),
        patched(torch.cuda, current_stream=_current_stream, default_stream=_default_stream),
        private.replaced(get_stream=_current_stream, set_stream=_set_stream, scatter_streams=None),
    ):
        yield
