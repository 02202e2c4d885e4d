"""Paddle's random functions, with Paddle's numbers, for programs that do not have Paddle.

Tensors are NumPy arrays. The states are in this process, or on a server, whose devices and
namespace they then belong to. As in Paddle, the current device is shared by a process's threads.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import tensorand
from tensorand._core import _arguments
from tensorand._core._arguments import ShapeLike
from tensorand._core._arrays import Array
from tensorand._core._values import State
from tensorand._interop import _paddle_states
from tensorand.paddle._own_states import OwnStates

if TYPE_CHECKING:
    from tensorand._remote import Client


class _Session:
    def __init__(self, client: Client | None) -> None:
        self.states = OwnStates() if client is None else client
        self.streams = {"cpu": "paddle-cpu"}  # that Paddle has on each device
        for one in client.list_devices() if client else []:
            stream = f"paddle-gpu:{one.geometry}" if one.geometry else "paddle-xpu"
            self.streams.setdefault(one.name, stream)
        self.current = "gpu:0" if "gpu:0" in self.streams else "cpu"

    def find(self, device: object) -> str:
        if device is None:
            return self.current
        # Paddle's places print as in "Place(gpu:0)".
        name = str(device).strip().lower().removeprefix("place(").removesuffix(")")
        kind, colon, ordinal = name.partition(":")
        name = ("gpu" if kind == "cuda" else kind) + colon + ordinal
        for found in (name, f"{name}:0"):
            if found in self.streams:
                return found
        raise _arguments.refusal("device", device, f"one of {', '.join(self.streams)}")

    def kind(self, device: object) -> str:
        return self.find(device).partition(":")[0]


_lock = threading.Lock()
_session: _Session | None = None


def _current() -> _Session:
    global _session
    with _lock:
        if _session is None:
            is_named = any(map(os.environ.get, ["TENSORAND_SERVER", "TENSORAND_NAMESPACE"]))
            _session = _Session(tensorand.Client() if is_named else None)
        return _session


def set_client(client: Client | None) -> None:
    """Chooses the server and the namespace, and resets the device.

    With None they are those that the environment names. If it names neither, no server is used.
    """
    global _session
    with _lock:
        _session = None if client is None else _Session(client)


def set_device(device: Any) -> str:
    """Chooses the device of later calls, and returns its name. At first it is a GPU, if any."""
    session = _current()
    session.current = session.find(device)
    return session.current


def get_device() -> str:
    return _current().current


def seed(seed: int) -> None:
    """Restarts every device's current state, on the stream that Paddle has there."""
    session = _current()
    for device, stream in session.streams.items():
        session.states.seed(seed, stream, device=device)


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
        source = {"seed": 0, "stream": session.streams[place], "op_seed": seed}
    return session.states.uniform(shape, low, high, dtype=dtype, device=place, **source)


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
        return session.states.get_state_indices(session.kind(device))
    return session.states.get_states(session.kind(device))


def set_rng_state(state_list: Sequence[Any], device: Any = None, use_index: bool = False) -> None:
    """Overwrites the current state, or switches index, on each device of `device`'s kind."""
    session = _current()
    if use_index:
        session.states.set_state_indices(session.kind(device), state_list)
    else:
        session.states.set_states(session.kind(device), _ours(state_list, device))


def register_rng_state_as_index(
    state_list: Sequence[Any] | None = None, device: Any = None
) -> list[int]:
    """Appends the states, or copies of the current ones, and switches to their new indices."""
    session = _current()
    states = None if state_list is None else _ours(state_list, device)
    return session.states.register_states(session.kind(device), states)


def to_paddle(state_list: Sequence[State]) -> list[Any]:
    """What real Paddle's `set_rng_state` takes. The other way needs no conversion."""
    return [_paddle_states.to_paddle(state) for state in state_list]


def _ours(state_list: Sequence[Any], device: Any) -> Sequence[State]:
    if not isinstance(state_list, Sequence):
        return state_list
    session = _current()
    kind = session.kind(device)
    streams = [stream for name, stream in session.streams.items() if session.kind(name) == kind]
    return [
        _paddle_states.from_paddle(state, streams[min(place, len(streams) - 1)])
        for place, state in enumerate(state_list)
    ]
