"""Between our states and those of any release of Paddle, which are read and made as pickle does."""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

from tensorand._core._errors import InvalidArgumentError
from tensorand._core._values import State

WORDS = 312  # in Paddle's engine
_TWISTER = struct.Struct(f"<{WORDS}QI")  # its words, and the place of the next


class Fields(NamedTuple):
    """A `GeneratorState`."""

    device: int
    seed: int
    offset: int
    engine: bytes  # A pickle has its numbers as a list of the characters of their digits.

    @staticmethod
    def of(state: Any) -> Fields:
        device, seed, offset, text = state.__getstate__()
        return Fields(device, seed, offset, _TWISTER.pack(*map(int, bytes(text).split())))

    @staticmethod
    def seeded(seed: int) -> Fields:
        from paddle.base import core

        return Fields.of(core.Generator().manual_seed(seed).get_state())

    def state(self) -> Any:
        from paddle.base import core

        signed_seed = self.seed - (self.seed >> 63 << 64)
        text = " ".join(map(str, _TWISTER.unpack(self.engine))).encode()
        state = core.GeneratorState.__new__(core.GeneratorState)
        state.__setstate__((self.device, signed_seed, self.offset, list(text)))
        return state


def from_paddle(state: Any, stream: str) -> Any:
    """Anything but a state of Paddle's is returned as it is."""
    if type(state).__name__ != "GeneratorState":
        return state
    fields = Fields.of(state)
    is_a_cards = 0 <= fields.device < 2**31
    if is_a_cards == (stream == "paddle-cpu"):
        raise InvalidArgumentError(f"state_list: has a state of another device than {stream}'s")
    if stream.startswith("paddle-gpu"):
        return State(fields.seed, stream, fields.offset)
    message = State(fields.seed, stream).to_proto()
    message.engine = fields.engine
    return State.from_proto(message)


def to_paddle(state: State) -> Any:
    ours = State._unwrap("state_list", state)
    on_gpu = ours.stream.startswith("paddle-gpu")
    if not (on_gpu or (ours.stream.startswith("paddle-cpu") and ours.offset == 0)):
        raise InvalidArgumentError(f"state_list: Paddle has no such state as {state}")
    fields = Fields.seeded(ours.seed)._replace(device=0 if on_gpu else -1, offset=ours.offset)
    return fields._replace(engine=ours.engine or fields.engine).state()
