"""Where recipes come from: a stream in this process, or a server's generator."""

from __future__ import annotations

import functools
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from tensorand._core._native import kernels
from tensorand._intercept._choice import Served
from tensorand._intercept._streams import TWISTER, Server, Step, first_of, pinned, recipe_of
from tensorand.torch import _compat, _positions, _releases
from tensorand.torch._agreement import is_one_of_several
from tensorand.torch._engines import CPU, engine_of
from tensorand.torch._positions import read_count, write_count

if TYPE_CHECKING:
    from tensorand.torch._call import Call

__all__ = ["Counter", "Source", "Step", "first_of", "recipe_of", "source_for_data", "source_of"]

# Takes a tensor's address and a kernel's arguments. False, with nothing done, unless it has drawn.
Plan = Callable[[int, tuple[Any, ...], dict[str, Any]], bool]

# A CPU generator's state begins so. It has a word of 32 bits in each 64.
_HEAD = struct.Struct("<QiiQ")  # the seed; one more than the words left; a flag; the next word
_WORDS, _PADDLE_WORDS = 624, 312
_DEFAULT = torch.default_generator


class Source(ABC):
    """`stream` is pinned, as in torch-cuda@2.11:108x2048, and `name` is its first word."""

    def __init__(self, stream: str) -> None:
        self.stream, self.name = pinned(stream)
        self.first, self.release = first_of(self.stream), _releases.of(self.stream)
        self.calls: dict[str, Call] = {}  # by operator, for the CPU's default generator
        self.plans: dict[bytes, Plan] = {}
        self._is_installed = self.release == _releases.followed()

    def is_own(self, device: torch.device) -> bool:
        """Whether PyTorch's kernels on `device` draw from this very stream."""
        return False

    default_generator = staticmethod(_positions.default_generator)

    def position_in(self, generator: torch.Generator) -> kernels.TorchPosition | None:
        """Where the kernels can move it themselves, unless a GPU shares it."""
        return None

    def catch_up(self, generator: torch.Generator) -> None:  # noqa: B027
        """Moves `generator` past what the other kind of device has drawn."""

    @abstractmethod
    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        """Takes the step from the position of `generator`, and moves that as far.

        If `shared`, the other kind of device has this stream too.
        """


class _InEngines(Source):
    """On a CPU the kernels keep its position, as `kept_in` says."""

    def __init__(self, stream: str, offsets_per_step: int) -> None:
        super().__init__(stream)
        self._step = offsets_per_step
        self._default = self.position_in(_DEFAULT)

    def position_in(self, generator: torch.Generator) -> kernels.TorchPosition | None:
        engine = engine_of(generator)
        return None if engine is None else self.first.kept_in(engine, self._step)


class _Twister(_InEngines):
    def __init__(self, stream: str) -> None:
        super().__init__(stream, 0)

    def is_own(self, device: torch.device) -> bool:
        return self._is_installed and device == CPU

    @staticmethod
    def default_generator(device: torch.device) -> torch.Generator:
        return torch.default_generator

    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        position = self._default if generator is _DEFAULT else self.position_in(generator)
        return self._move_for_gpu(step, generator) if position is None else step(position)

    def _move_for_gpu(self, step: Step, generator: torch.Generator) -> Any:
        with _positions.twister_for(generator) as twister:
            return self.move(step, twister, shared=False)


class _PaddleTwister(_Twister):
    """Paddle's engine takes the place of PyTorch's words. None is marked as left, so PyTorch's own
    kernels would renew them before reading any."""

    def is_own(self, device: torch.device) -> bool:
        return False

    def position_in(self, generator: torch.Generator) -> None:
        return None

    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        if engine_of(generator) is None:
            return self._move_for_gpu(step, generator)
        state = bytearray(generator.get_state().numpy())
        seed, left, flag, place = _HEAD.unpack_from(state)
        words = np.frombuffer(state, "<u8", _WORDS, _HEAD.size)
        is_fresh = (left, place) == (1, 0)
        place = min(place, _PADDLE_WORDS) if left == 1 else _PADDLE_WORDS
        engine = b"" if is_fresh else TWISTER.pack(words.astype("<u4").tobytes(), place)
        ours = self.first.at(seed, 0, engine)
        result = step(ours)
        if (engine := ours.state().engine) != b"":
            packed, place = TWISTER.unpack(engine)
            words[:] = np.frombuffer(packed, "<u4")
            _HEAD.pack_into(state, 0, seed, 1, flag, place)
            generator.set_state(torch.frombuffer(state, dtype=torch.uint8))
        return result


@functools.cache
def _geometry_of(device: torch.device) -> str:
    if device.type != "cuda":
        return ":none"
    card = torch.cuda.get_device_properties(device)
    return f":{card.multi_processor_count}x{card.max_threads_per_multi_processor}"


class Counter(_InEngines):
    def __init__(self, stream: str) -> None:
        super().__init__(stream, _positions.BLOCK_WORDS if stream.startswith("torch-cuda") else 1)

    def is_own(self, device: torch.device) -> bool:
        is_a_card = self.name == "torch-cuda" and self._is_installed
        return is_a_card and self.stream.endswith(_geometry_of(device))

    def catch_up(self, generator: torch.Generator) -> None:
        # While a graph is captured, PyTorch lets nobody read a generator's offset.
        if not _compat.is_capturing():
            _positions.catch_up(generator)

    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        position = self._default if generator is _DEFAULT else self.position_in(generator)
        if position is not None and not (shared and torch.cuda.is_initialized()):
            return step(position)
        offset = self._step * read_count(generator, shared)
        ours = self.first.at(generator.initial_seed(), offset, b"")
        result = step(ours)
        write_count(generator, ours.offset // self._step)
        return result


class _Served(Source):
    def __init__(self, served: Served) -> None:
        super().__init__(served.stream)
        self._server = Server(served, "torch")

    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        self._server.check_alike(is_one_of_several())
        count = read_count(generator, shared)
        result = self._server.take(step, generator.initial_seed(), count)
        write_count(generator, count + 1)
        return result


def source_of(stream: str | Served) -> Source:
    if isinstance(stream, Served):
        return _Served(stream)
    full, name = pinned(_releases.with_release(stream))
    return {"torch-cpu": _Twister, "paddle-cpu": _PaddleTwister}.get(name, Counter)(full)


def source_for_data(cpus: Source | None) -> Source:
    """What a loader draws from, beside that stream of CPU tensors. It may be that very one."""
    if isinstance(cpus, _PaddleTwister):  # It has the place of PyTorch's engine.
        return Counter("native")
    if isinstance(cpus, _Twister):
        return cpus
    if cpus is None or not cpus.name.startswith("torch-"):
        return source_of("torch-cpu")
    return source_of(f"torch-cpu@{_releases.text_of(cpus.release)}")
