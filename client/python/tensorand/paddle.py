"""Paddle's random functions, with Paddle's numbers, from a Tensorand server.

    import tensorand.paddle as paddle

    paddle.seed(102)
    states = paddle.get_rng_state()
    noise = paddle.uniform([3, 4])
    paddle.set_rng_state(states)

Paddle itself is not needed. The devices are the server's, and tensors are NumPy arrays. As in
Paddle, the current device is shared by a process's threads; the states and their current index are
shared by the clients of a namespace.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, Literal, overload

from tensorand._core import _arguments
from tensorand._core._arguments import ShapeLike
from tensorand._core._arrays import Array
from tensorand._core._values import State
from tensorand._interop import _paddle_states
from tensorand._remote._client import Client
from tensorand._remote._listings import DeviceInfo

__all__ = [
    "get_device",
    "get_rng_state",
    "register_rng_state_as_index",
    "seed",
    "set_client",
    "set_device",
    "set_rng_state",
    "to_paddle",
    "uniform",
]


class _Session:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.devices = {device.name: device for device in client.list_devices()}
        self.current = self.devices.get("gpu:0", self.devices["cpu"])

    def find(self, device: object) -> DeviceInfo:
        if device is None:
            return self.current
        # Paddle's places print as in "Place(gpu:0)".
        name = str(device).strip().lower().removeprefix("place(").removesuffix(")")
        kind, colon, ordinal = name.partition(":")
        name = ("gpu" if kind == "cuda" else kind) + colon + ordinal
        found = self.devices.get(name) or self.devices.get(f"{name}:0")
        if found is None:
            raise _arguments.refusal("device", device, f"one of {', '.join(self.devices)}")
        return found

    def kind(self, device: object) -> str:
        return self.find(device).name.partition(":")[0]


_lock = threading.Lock()
_session: _Session | None = None


def _current() -> _Session:
    global _session
    with _lock:
        _session = _session or _Session(Client())
        return _session


def _stream(device: DeviceInfo) -> str:
    if device.name == "cpu":
        return "paddle-cpu"
    return f"paddle-gpu:{device.geometry}" if device.geometry else "paddle-xpu"


def set_client(client: Client | None) -> None:
    """Chooses the server and the namespace, and resets the device. None is `Client()`."""
    global _session
    with _lock:
        _session = None if client is None else _Session(client)


def set_device(device: Any) -> str:
    """Chooses the device of later calls, and returns its name. At first it is a GPU, if any."""
    session = _current()
    session.current = session.find(device)
    return session.current.name


def get_device() -> str:
    return _current().current.name


def seed(seed: int) -> None:
    """Restarts every device's current state, on the stream that Paddle has there."""
    session = _current()
    for device in session.devices.values():
        session.client.seed(seed, _stream(device), device=device.name)


def uniform(
    shape: ShapeLike,
    dtype: Any = None,
    min: float = 0.0,
    max: float = 1.0,
    seed: int = 0,
    name: str | None = None,
    *,
    device: Any = None,
) -> Array:
    """A `seed` other than 0 leaves the generator alone. `name` is ignored, as in dynamic graphs."""
    session = _current()
    place = session.find(device)
    low, high = _arguments.real("min", min), _arguments.real("max", max)
    source: dict[str, Any] = {}
    if _arguments.integer("seed", seed) != 0:
        source = {"seed": 0, "stream": _stream(place), "op_seed": seed}
    return session.client.uniform(shape, low, high, dtype=dtype, device=place.name, **source)


@overload
def get_rng_state(device: Any = None, use_index: Literal[False] = False) -> list[State]: ...
@overload
def get_rng_state(device: Any = None, *, use_index: Literal[True]) -> list[int]: ...
@overload
def get_rng_state(device: Any = None, use_index: bool = False) -> list[State] | list[int]: ...
def get_rng_state(device: Any = None, use_index: bool = False) -> list[State] | list[int]:
    """The current state, or its index, of each device of `device`'s kind."""
    session = _current()
    if use_index:
        return session.client.get_state_indices(session.kind(device))
    return session.client.get_states(session.kind(device))


def set_rng_state(state_list: Sequence[Any], device: Any = None, use_index: bool = False) -> None:
    """Overwrites the current state, or switches index, on each device of `device`'s kind."""
    session = _current()
    if use_index:
        session.client.set_state_indices(session.kind(device), state_list)
    else:
        session.client.set_states(session.kind(device), _ours(state_list, device))


def register_rng_state_as_index(
    state_list: Sequence[Any] | None = None, device: Any = None
) -> list[int]:
    """Appends the states, or copies of the current ones, and switches to their new indices."""
    session = _current()
    states = None if state_list is None else _ours(state_list, device)
    return session.client.register_states(session.kind(device), states)


def to_paddle(state_list: Sequence[State]) -> list[Any]:
    """What real Paddle's `set_rng_state` takes. The other way needs no conversion."""
    return [_paddle_states.to_paddle(state) for state in state_list]


def _ours(state_list: Sequence[Any], device: Any) -> Sequence[State]:
    if not isinstance(state_list, Sequence):
        return state_list
    session = _current()
    kind = session.kind(device)
    devices = [one for one in session.devices.values() if session.kind(one.name) == kind]
    return [
        _paddle_states.from_paddle(state, _stream(devices[min(place, len(devices) - 1)]))
        for place, state in enumerate(state_list)
    ]
