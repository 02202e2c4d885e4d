"""Between our states and real Paddle's, which can be read and made only as pickle does it."""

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
    text: list[int]  # the engine's numbers, as the characters of their digits

    @staticmethod
    def of(state: Any) -> Fields:
        return Fields(*state.__getstate__())

    @staticmethod
    def seeded(seed: int) -> Fields:
        from paddle.base import core

        return Fields.of(core.Generator().manual_seed(seed).get_state())

    def is_as_seeded(self) -> bool:
        return self.text == Fields.seeded(self.seed).text

    @property
    def engine(self) -> bytes:
        return _TWISTER.pack(*map(int, bytes(self.text).split()))

    def with_engine(self, engine: bytes) -> Fields:
        return self._replace(text=list(" ".join(map(str, _TWISTER.unpack(engine))).encode()))

    def state(self) -> Any:
        from paddle.base import core

        signed_seed = self.seed - (self.seed >> 63 << 64)
        state = core.GeneratorState.__new__(core.GeneratorState)
        state.__setstate__((self.device, signed_seed, self.offset, self.text))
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
    return (fields.with_engine(ours.engine) if ours.engine else fields).state()
