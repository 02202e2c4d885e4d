"""Where recipes come from: a stream in this process, or a server's generator."""

from __future__ import annotations

import functools
import hashlib
import secrets
from abc import ABC, abstractmethod
from typing import Any

import torch

from tensorand._core import _arguments, _native
from tensorand._core._errors import FailedPreconditionError, InvalidArgumentError
from tensorand._local import _quick
from tensorand._remote._client import Client
from tensorand._requests import _specs
from tensorand.torch import _positions
from tensorand.v1 import service_pb2, tensor_pb2

_SERVED = ("native", "torch-cpu", "torch-cuda")


class Source(ABC):
    """`stream` is pinned, as in torch-cuda@2.11:108x2048, and `name` is its first word."""

    def __init__(self, stream: str) -> None:
        self.first = _native.seeded(_specs.own_seed(0, stream, None, None))
        self.stream = self.first.stream
        self.name = self.stream.partition("@")[0]
        if self.name not in _SERVED:
            raise InvalidArgumentError(
                f"stream: PyTorch runs on {', '.join(_SERVED)}, not {stream}"
            )

    def is_own(self, device: torch.device) -> bool:
        """Whether PyTorch's kernels on `device` draw from this very stream."""
        return False

    def default_generator(self, device: torch.device) -> torch.Generator:
        return _positions.default_generator(device)

    def catch_up(self, generator: torch.Generator, shared: bool) -> None:  # noqa: B027
        """Moves `generator` past what the other kind of device has drawn."""

    @abstractmethod
    def reserve(
        self, tensor: tensor_pb2.TensorSpec, generator: torch.Generator, shared: bool
    ) -> tensor_pb2.Recipe:
        """Moves `generator`. If `shared`, the other kind of device has this stream too."""

    def draw_quickly(
        self,
        distribution: str,
        parameters: dict[str, Any],
        out: torch.Tensor,
        generator: torch.Generator,
        shared: bool,
    ) -> bool:
        """Reserves and fills a row-major tensor in one step, or does nothing and returns False."""
        return False


def _count(generator: torch.Generator, shared: bool) -> int:
    return (_positions.read_shared_count if shared else _positions.read_count)(generator)


class _Twister(Source):
    def is_own(self, device: torch.device) -> bool:
        return device.type == "cpu"

    def default_generator(self, device: torch.device) -> torch.Generator:
        return torch.default_generator

    def reserve(
        self, tensor: tensor_pb2.TensorSpec, generator: torch.Generator, shared: bool
    ) -> tensor_pb2.Recipe:
        state = _positions.read_twister(generator, self.first)
        recipe, after = _native.reserve(service_pb2.ReserveRequest(tensor=tensor), state)
        _positions.write_twister(generator, after)
        return recipe


@functools.cache
def _cursor_on(first: bytes) -> Any:
    """Used only under the sessions' lock."""
    cursor = _quick.cursor()
    cursor.resume(first, 2**64 - 1)
    return cursor


@functools.cache
def _geometry_of(device: torch.device) -> str:
    if device.type != "cuda":
        return ":none"
    card = torch.cuda.get_device_properties(device)
    return f":{card.multi_processor_count}x{card.max_threads_per_multi_processor}"


class Counter(Source):
    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._step = 4 if self.name == "torch-cuda" else 1
        self._first_bytes = self.first.SerializeToString()

    def draw_quickly(
        self,
        distribution: str,
        parameters: dict[str, Any],
        out: torch.Tensor,
        generator: torch.Generator,
        shared: bool,
    ) -> bool:
        cursor = _cursor_on(self._first_bytes)
        target, count = _quick.torch_target(out), _count(generator, shared)
        # Near a generator's end, the general way refuses before it writes.
        if target is None or not _positions.has_room(generator, count + out.numel(), shared):
            return False
        cursor.seek(generator.initial_seed(), self._step * count)
        if distribution == "randint":
            parameters = {"low": parameters["low"], "high": parameters["high_inclusive"] + 1}
        if not cursor.draw(_quick.NUMBERS[distribution], (), parameters, target):
            return False
        _positions.write_count(generator, cursor.offset() // self._step, shared)
        return True

    def is_own(self, device: torch.device) -> bool:
        return self.name == "torch-cuda" and self.stream.endswith(_geometry_of(device))

    def catch_up(self, generator: torch.Generator, shared: bool) -> None:
        # While a graph is captured, PyTorch lets nobody read a generator's offset.
        if shared and not torch.cuda.is_current_stream_capturing():
            _positions.catch_up(generator)

    def reserve(
        self, tensor: tensor_pb2.TensorSpec, generator: torch.Generator, shared: bool
    ) -> tensor_pb2.Recipe:
        offset = self._step * _count(generator, shared)
        state = _positions.state_at(self.first, generator.initial_seed(), offset)
        recipe, after = _native.reserve(service_pb2.ReserveRequest(tensor=tensor), state)
        _positions.write_count(generator, after.offset // self._step, shared)
        return recipe


class _Served(Source):
    """PyTorch's generator names each request, so a restored one gets the same recipes again."""

    def __init__(self, client: Client, run: str, named: bool) -> None:
        super().__init__(client.get_state().stream)
        self._client, self._run, self._named = client, run, named

    def reserve(
        self, tensor: tensor_pb2.TensorSpec, generator: torch.Generator, shared: bool
    ) -> tensor_pb2.Recipe:
        if not self._named and torch.distributed.is_available() and _has_other_ranks():
            raise FailedPreconditionError(
                "run: ranks with one seed would get different numbers from the server; "
                "give use() the same run= on each, and a new one for each job"
            )
        count, request = _count(generator, shared), service_pb2.ReserveRequest(tensor=tensor)
        name = repr((self._run, generator.initial_seed(), count)).encode()
        digest = hashlib.sha256(name + tensor.SerializeToString(deterministic=True)).hexdigest()
        draw = service_pb2.DrawRequest(
            tensor=tensor, source=request.source, request_id=f"torch-{digest[:32]}"
        )
        recipe = self._client.reserve(_specs.Spec(draw, tensor.shape, draw.delivery.selection))
        _positions.write_count(generator, count + 1, shared)
        if recipe.stream != self.stream:
            raise FailedPreconditionError(
                f"stream: the server's was changed from {self.stream} to {recipe.stream}"
            )
        return recipe.to_proto()


def _has_other_ranks() -> bool:
    return torch.distributed.is_initialized() and torch.distributed.get_world_size() > 1


def source_of(choice: str | Client, run: str | None) -> Source:
    if isinstance(choice, Client):
        return _Served(choice, run or secrets.token_hex(16), named=bool(run))
    if not isinstance(choice, str):
        raise _arguments.refusal("stream", choice, "a stream's name or a Client")
    source = Counter(choice)
    return _Twister(choice) if source.name == "torch-cpu" else source
