"""Where recipes come from: a stream in this process, or a server's generator."""

from __future__ import annotations

import functools
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch

from tensorand._core._errors import FailedPreconditionError, InvalidArgumentError
from tensorand._core._native import kernels
from tensorand._intercept._choice import Served
from tensorand._requests import _specs
from tensorand.torch import _cpu_counts, _positions, _releases
from tensorand.v1 import service_pb2, tensor_pb2

_SERVED = ("native", "torch-cpu", "torch-cuda")

Step = Callable[["kernels.Generator"], Any]  # reserves a recipe, or begins a draw


def recipe_of(result: kernels.Recipe | kernels.Draw) -> kernels.Recipe:
    return result.recipe if isinstance(result, kernels.Draw) else result


@functools.cache
def first_of(stream: str) -> kernels.Generator:
    """It never moves; `at` makes others on its stream."""
    first = kernels.Generator()
    first.set_state(kernels.seeded(_specs.own_seed(0, stream, None, None)))
    return first


class Source(ABC):
    """`stream` is pinned, as in torch-cuda@2.11:108x2048, and `name` is its first word."""

    def __init__(self, stream: str) -> None:
        self.stream = first_of(stream).state().stream
        self.name = self.stream.partition("@")[0]
        if self.name not in _SERVED:
            raise InvalidArgumentError(
                f"stream: PyTorch runs on {', '.join(_SERVED)}, not {stream}"
            )
        self.release = _releases.of(self.stream)
        self._is_installed = self.release == _releases.followed()

    def is_own(self, device: torch.device) -> bool:
        """Whether PyTorch's kernels on `device` draw from this very stream."""
        return False

    def default_generator(self, device: torch.device) -> torch.Generator:
        return _positions.default_generator(device)

    def catch_up(self, generator: torch.Generator, shared: bool) -> None:  # noqa: B027
        """Moves `generator` past what the other kind of device has drawn."""

    @abstractmethod
    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        """Takes the step from the position of `generator`, and moves that as far.

        If `shared`, the other kind of device has this stream too.
        """


class _Twister(Source):
    def is_own(self, device: torch.device) -> bool:
        return device.type == "cpu" and self._is_installed

    def default_generator(self, device: torch.device) -> torch.Generator:
        return torch.default_generator

    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        before = _positions.read_twister(generator)
        ours = first_of(self.stream).at_framework_state(before)
        result = step(ours)
        after = ours.framework_state()
        _cpu_counts.carry_over(before, after)
        _positions.write_twister(generator, after)
        return result


@functools.cache
def _geometry_of(device: torch.device) -> str:
    if device.type != "cuda":
        return ":none"
    card = torch.cuda.get_device_properties(device)
    return f":{card.multi_processor_count}x{card.max_threads_per_multi_processor}"


class Counter(Source):
    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._step = _positions.BLOCK_WORDS if self.name == "torch-cuda" else 1

    def is_own(self, device: torch.device) -> bool:
        is_a_card = self.name == "torch-cuda" and self._is_installed
        return is_a_card and self.stream.endswith(_geometry_of(device))

    def catch_up(self, generator: torch.Generator, shared: bool) -> None:
        # While a graph is captured, PyTorch lets nobody read a generator's offset.
        if shared and not torch.cuda.is_current_stream_capturing():
            _positions.catch_up(generator)

    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        offset = self._step * _positions.read_count(generator, shared)
        ours = first_of(self.stream).at(generator.initial_seed(), offset, b"")
        result = step(ours)
        _positions.write_count(generator, ours.offset // self._step, shared)
        return result


class _Served(Source):
    """PyTorch's generator names each request, so a restored one gets the same recipes again."""

    def __init__(self, served: Served) -> None:
        from tensorand._intercept._journal import Journal  # Some Pythons lack SQLite.

        super().__init__(served.stream)
        self._served, self._journal = served, Journal()

    def _reserve(self, tensor: tensor_pb2.TensorSpec, name: bytes) -> bytes:
        draw = service_pb2.DrawRequest(tensor=tensor, request_id=f"torch-{name.hex()}")
        spec = _specs.Spec(draw, tensor.shape, draw.delivery.selection)
        recipe = self._served.client.reserve(spec).to_proto()
        if recipe.stream != self.stream:
            raise FailedPreconditionError(
                f"stream: the server's was changed from {self.stream} to {recipe.stream}"
            )
        place = tensor_pb2.Recipe(seed=recipe.seed, offset=recipe.offset, engine=recipe.engine)
        return place.SerializeToString()

    def move(self, step: Step, generator: torch.Generator, shared: bool) -> Any:
        if not self._served.is_named and torch.distributed.is_available() and _has_other_ranks():
            raise FailedPreconditionError(
                "run: ranks with one seed would get different numbers from the server; "
                "give use() the same run= on each, and a new one for each job"
            )
        # A rehearsal checks the step, and tells what it draws.
        first = first_of(self.stream)
        tensor = recipe_of(step(first.at(0, 0, b""))).tensor()
        count = _positions.read_count(generator, shared)
        position = repr((self._served.run, generator.initial_seed(), count)).encode()
        name = hashlib.sha256(position + tensor.SerializeToString(deterministic=True)).digest()[:16]
        answer = self._journal.answer(name, lambda: self._reserve(tensor, name))
        place = tensor_pb2.Recipe.FromString(answer)
        _positions.write_count(generator, count + 1, shared)
        return step(first.at(place.seed, place.offset, place.engine))


def _has_other_ranks() -> bool:
    return torch.distributed.is_initialized() and torch.distributed.get_world_size() > 1


def source_of(stream: str | Served) -> Source:
    if isinstance(stream, Served):
        return _Served(stream)
    stream = _releases.with_release(stream)
    source = Counter(stream)
    return _Twister(stream) if source.name == "torch-cpu" else source
