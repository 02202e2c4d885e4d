"""What a server says about its states, namespaces, devices and kernels."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

import numpy as np

from tensorand._core import _arguments
from tensorand._core._values import State
from tensorand.v1 import service_pb2


@dataclass(frozen=True)
class RegisteredState:
    device: str
    index: int
    current: bool
    state: State

    @staticmethod
    def from_proto(entry: service_pb2.RegisteredState) -> RegisteredState:
        state = State.from_proto(entry.state)
        return RegisteredState(entry.device, entry.index, entry.current, state)


@dataclass(frozen=True)
class NamespaceInfo:
    name: str
    expire_time: datetime | None

    @staticmethod
    def from_proto(entry: service_pb2.Namespace) -> NamespaceInfo:
        expires = entry.HasField("expire_time")
        return NamespaceInfo(
            entry.name, entry.expire_time.ToDatetime(timezone.utc) if expires else None
        )


@dataclass(frozen=True)
class DeviceInfo:
    """`geometry`, as in "132x2048", is set for an NVIDIA GPU, and names it in a stream."""

    name: str
    backend: str
    description: str
    memory_bytes: int
    geometry: str

    @staticmethod
    def from_proto(entry: service_pb2.Device) -> DeviceInfo:
        return DeviceInfo(
            entry.name, entry.backend, entry.description, entry.memory_bytes, entry.geometry
        )


@dataclass(frozen=True)
class KernelInfo:
    stream: str
    distribution: str
    dtype: np.dtype[Any]
    backend: str

    @staticmethod
    def from_proto(entry: service_pb2.Kernel) -> KernelInfo:
        dtype = _arguments.NUMPY_DTYPES[entry.dtype]
        return KernelInfo(entry.stream, entry.distribution, dtype, entry.backend)


@dataclass(frozen=True)
class Explanation:
    """Which kernel would run a draw, where, and why. It prints as its reasons."""

    kernel: KernelInfo
    generator: str
    device: str
    shape: tuple[int, ...]
    layout: str
    reasons: tuple[str, ...]

    @staticmethod
    def from_proto(reply: service_pb2.Explanation) -> Explanation:
        return Explanation(
            KernelInfo.from_proto(reply.kernel),
            reply.generator,
            reply.info.device,
            tuple(reply.info.shape),
            _arguments.LAYOUT_NAMES[reply.info.layout][0],
            tuple(reply.reasons),
        )

    def __str__(self) -> str:
        return "\n".join(self.reasons)
