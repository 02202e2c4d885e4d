"""Keeps a stream's position inside the state of Paddle's CPU generator.

Seeding, saving, restoring and registering states then work on the stream, with nothing patched.
"""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from typing import Any

import paddle

from tensorand._intercept import _rules
from tensorand._intercept._choice import Served
from tensorand._intercept._streams import TWISTER, Server, Step, first_of, pinned, torch_release
from tensorand._interop._paddle_states import WORDS, Fields
from tensorand.paddle._engines import is_as_seeded

_RULES = {
    "native": _rules.NativeRules,
    "torch-cpu": _rules.TorchCpuRules,
    "torch-cuda": _rules.TorchCudaRules,
    "paddle-cpu": _rules.PaddleRules,
    "paddle-gpu": _rules.PaddleRules,
}


class Source(ABC):
    """`stream` is pinned, as in paddle-gpu@3.3:108x2048, and `name` is its first word."""

    is_own = False  # whether Paddle's CPU kernels draw from this very stream

    def __init__(self, stream: str) -> None:
        self.stream, self.name = pinned(stream)
        self.rules = _RULES[self.name](paddle, torch_release(self.stream))
        self.first = first_of(self.stream)

    @abstractmethod
    def move(self, step: Step, fields: Fields) -> tuple[Any, Fields]:
        """Takes the step from the position in `fields`, and gives those after it too."""


class _Counter(Source):
    """A CPU generator has an offset, which only seeding touches."""

    def move(self, step: Step, fields: Fields) -> tuple[Any, Fields]:
        # PyTorch's offsets are whole Philox blocks of words. Another stream may have left any.
        offset = fields.offset + (-fields.offset % 4 if self.name == "torch-cuda" else 0)
        ours = self.first.at(fields.seed, offset, b"")
        return step(ours), fields._replace(offset=ours.offset)


class _Twister(Source):
    is_own = True

    def move(self, step: Step, fields: Fields) -> tuple[Any, Fields]:
        words, place = TWISTER.unpack(fields.engine)
        is_fresh = place == WORDS and is_as_seeded(fields)
        engine = b"" if is_fresh else TWISTER.pack(words, min(place, WORDS))
        ours = self.first.at(fields.seed, 0, engine)
        return step(ours), fields._replace(engine=ours.state().engine or fields.engine)


class _TorchTwister(Source):
    """PyTorch's engine takes the place of Paddle's words. Its place is written as one beyond them,
    so Paddle's own kernels would renew them before reading any. The device's number, which a CPU
    generator never reads, has the bits of the spare normal."""

    _SPARES = struct.Struct("<qf??")  # a double and a float, and whether each is there
    _NO_SPARE, _BEYOND, _WORDS = -1, WORDS + 1, 624

    def _engine(self, fields: Fields) -> bytes:
        words, place = TWISTER.unpack(fields.engine)
        if place >= self._BEYOND:
            spares = self._SPARES.pack(fields.device, 0, fields.device != self._NO_SPARE, False)
            return TWISTER.pack(words, place - self._BEYOND) + spares
        if is_as_seeded(fields):
            return b""
        return TWISTER.pack(words, self._WORDS) + bytes(self._SPARES.size)  # Paddle has drawn.

    def move(self, step: Step, fields: Fields) -> tuple[Any, Fields]:
        ours = self.first.at(fields.seed, 0, self._engine(fields))
        result = step(ours)
        if engine := ours.state().engine:
            words, place = TWISTER.unpack_from(engine)
            spare, _, has_spare, _ = self._SPARES.unpack_from(engine, TWISTER.size)
            engine = TWISTER.pack(words, self._BEYOND + place)
            fields = fields._replace(device=spare if has_spare else self._NO_SPARE, engine=engine)
        return result, fields


class _Served(Source):
    """The offset counts the requests."""

    def __init__(self, served: Served) -> None:
        super().__init__(served.stream)
        self._server = Server(served, "paddle")

    def move(self, step: Step, fields: Fields) -> tuple[Any, Fields]:
        self._server.check_alike(paddle.distributed.get_world_size() > 1)
        result = self._server.take(step, fields.seed, fields.offset)
        return result, fields._replace(offset=fields.offset + 1)


def source_of(stream: str | Served) -> Source:
    if isinstance(stream, Served):
        return _Served(stream)
    _, name = pinned(stream)
    return {"paddle-cpu": _Twister, "torch-cpu": _TorchTwister}.get(name, _Counter)(stream)
