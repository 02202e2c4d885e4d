"""States and recipes: immutable values that save as the CLI's JSON."""

from __future__ import annotations

import json
import os
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from google.protobuf import json_format

from tensorand._core import _arguments, _numpy_states, _python_states, _seeds
from tensorand._core._errors import InvalidArgumentError
from tensorand._core._native import kernels
from tensorand._core._storage import check_readable
from tensorand.v1 import service_pb2, tensor_pb2

_Message = TypeVar("_Message", tensor_pb2.State, tensor_pb2.Recipe)
_Self = TypeVar("_Self", bound="_Value[Any]")


class _Value(Generic[_Message]):
    _MESSAGE: ClassVar[type[tensor_pb2.State | tensor_pb2.Recipe]]

    # Serialised, so that a value cannot change and keeps no larger reply alive.
    _bytes: bytes

    @classmethod
    def from_proto(cls: type[_Self], message: tensor_pb2.State | tensor_pb2.Recipe) -> _Self:
        """From the stock stubs' message."""
        value = object.__new__(cls)
        value._bytes = message.SerializeToString()
        return value

    def to_proto(self) -> _Message:
        """A copy, as the stock stubs' message."""
        message: Any = self._MESSAGE.FromString(self._bytes)
        return message  # type: ignore[no-any-return]

    @classmethod
    def from_json(cls: type[_Self], text: str | bytes) -> _Self:
        """Checks the form alone; the content is checked when the value is used."""
        try:
            fields = json.loads(text.encode() if isinstance(text, str) else text)
            if not isinstance(fields, dict):
                raise ValueError("it is not an object")
            return cls.from_proto(json_format.ParseDict(fields, cls._MESSAGE()))
        except (ValueError, RecursionError, json_format.ParseError) as error:
            name = cls.__name__.lower()
            cause = str(error).partition("\n")[0][:300]
            raise InvalidArgumentError(f"{name}: is not a {name} in JSON: {cause}") from None

    def to_json(self) -> str:
        text = json_format.MessageToJson(
            self.to_proto(), preserving_proto_field_name=True, indent=1
        )
        return text + "\n"

    @classmethod
    def load(cls: type[_Self], path: str | os.PathLike[str]) -> _Self:
        return cls.from_json(Path(path).read_bytes())

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def _unwrap(cls, name: str, value: object) -> _Message:
        if not isinstance(value, cls):
            raise _arguments.refusal(name, value, f"a tensorand.{cls.__name__}")
        return value.to_proto()

    @property
    def stream(self) -> str:
        return self.to_proto().stream or "native"

    @property
    def seed(self) -> int:
        return self.to_proto().seed

    @property
    def offset(self) -> int:
        return self.to_proto().offset

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._bytes == self._bytes

    def __hash__(self) -> int:
        return hash(self._bytes)


class State(_Value[tensor_pb2.State]):
    """A stream, a seed and a position."""

    _MESSAGE = tensor_pb2.State

    def __init__(self, seed: int | Sequence[int], stream: str = "native", offset: int = 0) -> None:
        own = service_pb2.OwnSeed(
            **_seeds.fields(seed, stream),
            stream=_arguments.text("stream", stream),
            offset=_arguments.integer("offset", offset, _arguments.UINT64),
        )
        # Only the kernels can read these; the rest need no more than the remote client.
        if own.seed_words or (_seeds.stream_name(stream) == "jax" and own.seed >= 2**32):
            state = kernels.seeded(own)
        else:
            state = tensor_pb2.State(
                format_version=1, stream=own.stream, seed=own.seed, offset=own.offset
            )
        self._bytes = state.SerializeToString()

    def current_seed(self) -> int:
        """Paddle's name for `seed`."""
        return self.seed

    @staticmethod
    def from_framework(data: Any, stream: str) -> State:
        """From what `torch.get_rng_state()` or `torch.cuda.get_rng_state()` returns. No server."""
        return State.from_proto(kernels.decode_framework_state(framework_state(data, stream)))

    def to_framework(self) -> bytes:
        """The bytes of the tensor that `torch.set_rng_state()` takes. No server."""
        return kernels.encode_framework_state(self.to_proto()).data

    def to_torch(self) -> Any:
        """That tensor itself, for `torch.set_rng_state()` or `torch.cuda.set_rng_state()`."""
        import torch

        return torch.tensor(list(self.to_framework()), dtype=torch.uint8, device="cpu")

    @staticmethod
    def from_numpy(source: Any) -> State:
        """From a `default_rng()`, a `RandomState`, `np.random` itself, or the state of one."""
        return State.from_framework(*_numpy_states.encode(source))

    def to_numpy(self) -> np.random.Generator | np.random.RandomState:
        """NumPy's own generator at this position: a RandomState on numpy-legacy."""
        if self._require_stream("numpy", "numpy-legacy") == "numpy":
            return _numpy_states.pcg_generator(self.to_framework(), self.to_proto())
        return _numpy_states.legacy_generator(self.to_framework())

    @staticmethod
    def from_random(source: Any) -> State:
        """From a `random.Random`, the module `random` itself, or the state of one."""
        return State.from_framework(_python_states.encode(source), "python")

    def to_random(self) -> random.Random:
        """The standard library's own generator at this position."""
        self._require_stream("python")
        return _python_states.generator(self.to_framework())

    @staticmethod
    def from_jax(key: Any) -> State:
        """From one threefry key, typed or raw."""
        import jax

        try:
            is_threefry = "threefry" in str(jax.random.key_impl(key))
            words = np.asarray(jax.random.key_data(key), "<u4")
        except (TypeError, ValueError):
            is_threefry = False
        if not is_threefry or words.shape != (2,):
            raise _arguments.refusal("key", key, "one threefry key")
        if not jax.config.jax_threefry_partitionable:
            raise InvalidArgumentError("key: the jax stream needs jax_threefry_partitionable on")
        return State.from_framework(words.tobytes(), "jax")

    def to_jax(self) -> Any:
        """The key with which JAX gives this state's next draw."""
        import jax

        self._require_stream("jax")
        words: Any = np.frombuffer(self.to_framework(), "<u4")
        return jax.random.wrap_key_data(words, impl="threefry2x32")

    def _require_stream(self, *names: str) -> str:
        name = kernels.as_stored(self.to_proto()).stream.partition("@")[0]
        if name not in names:
            raise InvalidArgumentError(f"stream: is {name}, not {' or '.join(names)}")
        return name

    def __repr__(self) -> str:
        return f"<State {self.stream} seed={self.seed} offset={self.offset}>"


class Recipe(_Value[tensor_pb2.Recipe]):
    """Determines one tensor for ever. Any server, or `tensorand.expand`, turns it into values."""

    _MESSAGE = tensor_pb2.Recipe

    def __init__(self) -> None:
        raise TypeError("a Recipe comes from a draw, from reserve() or from Recipe.load()")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.to_proto().tensor.shape)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """None only in a recipe that was written without one."""
        return _arguments.NUMPY_DTYPES.get(self.to_proto().tensor.dtype)

    @property
    def arithmetic(self) -> str:
        hardware = self.to_proto().arithmetic == tensor_pb2.ARITHMETIC_HARDWARE
        return "hardware" if hardware else "portable"

    def __repr__(self) -> str:
        distribution = self.to_proto().tensor.WhichOneof("distribution")
        return (
            f"<Recipe {distribution} {self.dtype}{list(self.shape)} "
            f"from {self.stream} seed={self.seed} offset={self.offset}>"
        )


def framework_state(data: Any, stream: str) -> service_pb2.FrameworkState:
    check_readable("data", data)
    array = np.asarray(memoryview(data) if isinstance(data, bytes) else data)
    if array.dtype != np.uint8:
        raise _arguments.refusal("data", data, "bytes, or a tensor of uint8")
    return service_pb2.FrameworkState(
        stream=_arguments.text("stream", stream), data=array.tobytes()
    )
