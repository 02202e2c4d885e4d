"""Parses the messages of a stream without copying their data, which protobuf would do twice."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tensorand.v1 import tensor_pb2

_FULL_BYTES = 1 << 20
# How all but the first and the last begin: field 2, and a varint for the length of a full chunk.
_FULL_PREFIX = b"\x12\x80\x80\x40"


@functools.cache
def keep_read_buffers() -> None:
    """Has glibc keep gRPC's read buffers, which it would give back and fault in again.

    Once a large block has been freed it keeps up to twice that size: see mallopt(3).
    """
    bytes(16 * _FULL_BYTES)


class Chunk(NamedTuple):
    fields: tensor_pb2.TensorChunk  # may lack the data
    data: NDArray[np.uint8]

    @staticmethod
    def parse(message: bytes) -> Chunk:
        if not message.startswith(_FULL_PREFIX):
            fields = tensor_pb2.TensorChunk.FromString(message)
            return Chunk(fields, np.frombuffer(fields.data, np.uint8))
        start = len(_FULL_PREFIX)
        fields = tensor_pb2.TensorChunk.FromString(message[start + _FULL_BYTES :])
        return Chunk(fields, np.frombuffer(message, np.uint8, _FULL_BYTES, start))
