"""The streams that a program can run on, and a server's generator as one of them."""

from __future__ import annotations

import functools
import hashlib
import struct
from collections.abc import Callable
from typing import Any

from tensorand._core._errors import FailedPreconditionError, InvalidArgumentError
from tensorand._core._native import kernels
from tensorand._intercept._choice import Served
from tensorand._requests import _specs
from tensorand.v1 import service_pb2, tensor_pb2

NAMES = ("native", "torch-cpu", "torch-cuda", "paddle-cpu", "paddle-gpu")

# Both CPU streams' engines begin so: 624 words of 32 bits or 312 of 64, and the place of the next.
# So either framework's generator has room for the other's position.
TWISTER = struct.Struct("<2496sI")

Step = Callable[["kernels.Generator | kernels.TorchPosition"], Any]  # reserves, or begins a draw


def recipe_of(result: kernels.Recipe | kernels.Draw) -> kernels.Recipe:
    return result.recipe if isinstance(result, kernels.Draw) else result


@functools.cache
def first_of(stream: str) -> kernels.Generator:
    """It never moves; `at` makes others on its stream."""
    first = kernels.Generator()
    first.set_state(kernels.seeded(_specs.own_seed(0, stream, None, None)))
    return first


def pinned(stream: str) -> tuple[str, str]:
    """The full name, as in torch-cuda@2.11:108x2048, and its first word."""
    full = first_of(stream).state().stream
    name = full.partition("@")[0]
    if name not in NAMES:
        raise InvalidArgumentError(f"stream: a program runs on {', '.join(NAMES)}, not {stream}")
    return full, name


@functools.cache
def torch_release(stream: str) -> tuple[int, int]:
    """For a pinned name. It is (0, 0) for a stream that does not follow PyTorch."""
    name, _, release = stream.partition(":")[0].partition("@")
    if not name.startswith("torch-"):
        return 0, 0
    major, minor = release.split(".")
    return int(major), int(minor)


class Server:
    """A framework's generator names each request, so a restored one gets the same recipes again."""

    def __init__(self, served: Served, framework: str) -> None:
        from tensorand._intercept._journal import Journal  # Some Pythons lack SQLite.

        self._served, self._framework, self._journal = served, framework, Journal()
        self._stream, _ = pinned(served.stream)

    def _reserve(self, tensor: tensor_pb2.TensorSpec, name: bytes) -> bytes:
        draw = service_pb2.DrawRequest(tensor=tensor, request_id=f"{self._framework}-{name.hex()}")
        spec = _specs.Spec(draw, tensor.shape, draw.delivery.selection)
        recipe = self._served.client.reserve(spec).to_proto()
        if recipe.stream != self._stream:
            raise FailedPreconditionError(
                f"stream: the server's was changed from {self._stream} to {recipe.stream}"
            )
        place = tensor_pb2.Recipe(seed=recipe.seed, offset=recipe.offset, engine=recipe.engine)
        return place.SerializeToString()

    def check_alike(self, has_other_ranks: bool) -> None:
        if has_other_ranks and not self._served.is_named:
            raise FailedPreconditionError(
                "run: ranks with one seed would get different numbers from the server; "
                "give use() the same run= on each, and a new one for each job"
            )

    def take(self, step: Step, seed: int, count: int) -> Any:
        """The step of a generator that has taken `count` of them since it was seeded."""
        first = first_of(self._stream)
        # A rehearsal checks the step, and tells what it draws.
        tensor = recipe_of(step(first.at(0, 0, b""))).tensor()
        position = repr((self._served.run, seed, count)).encode()
        name = hashlib.sha256(position + tensor.SerializeToString(deterministic=True)).digest()[:16]
        answer = self._journal.answer(name, lambda: self._reserve(tensor, name))
        place = tensor_pb2.Recipe.FromString(answer)
        return step(first.at(place.seed, place.offset, place.engine))
