"""Reads a google.rpc.ErrorInfo by field number, so that the package needs no generated classes."""

from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from tensorand._core._errors import Error


def _all(message: bytes, number: int) -> list[bytes]:
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number]


def _one(message: bytes, number: int) -> bytes:
    return b"".join(_all(message, number)[-1:])


def apply(status: bytes, error: Error) -> None:
    """`status` is a google.rpc.Status."""
    for detail in _all(status, 3):
        info = _one(detail, 2)
        if _one(detail, 1).endswith(b"/google.rpc.ErrorInfo") and _one(info, 2) == b"tensorand":
            metadata = {_one(entry, 1): _one(entry, 2) for entry in _all(info, 3)}
            error.reason = _one(info, 1).decode(errors="replace")
            error.field = metadata.get(b"field", b"").decode(errors="replace")
