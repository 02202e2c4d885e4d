"""Between our states and real Paddle's, which pickle as (device, seed, offset, engine as text)."""

import struct
from typing import Any

from tensorand._core._errors import InvalidArgumentError
from tensorand._core._values import State

_TWISTER = struct.Struct("<312QI")  # its words, and the place of the next


def from_paddle(state: Any, stream: str) -> Any:
    """Anything but a state of Paddle's is returned as it is."""
    if type(state).__name__ != "GeneratorState":
        return state
    device, seed, offset, text = state.__getstate__()
    if (device < 0) != (stream == "paddle-cpu"):
        raise InvalidArgumentError(f"state_list: has a state of another device than {stream}'s")
    if stream.startswith("paddle-gpu"):
        return State(seed, stream, offset)
    message = State(seed, stream).to_proto()
    message.engine = _TWISTER.pack(*map(int, bytes(text).split()))
    return State.from_proto(message)


def to_paddle(state: State) -> Any:
    from paddle.base import core

    ours = State._unwrap("state_list", state)
    on_gpu = ours.stream.startswith("paddle-gpu")
    if not (on_gpu or (ours.stream.startswith("paddle-cpu") and ours.offset == 0)):
        raise InvalidArgumentError(f"state_list: Paddle has no such state as {state}")
    generator = core.Generator()
    generator.manual_seed(ours.seed)
    *_, text = generator.get_state().__getstate__()
    if ours.engine:
        text = list(" ".join(map(str, _TWISTER.unpack(ours.engine))).encode())
    theirs = core.GeneratorState.__new__(core.GeneratorState)
    theirs.__setstate__((0 if on_gpu else -1, ours.seed, ours.offset, text))
    return theirs
