"""Reads and writes a `GeneratorState` in its memory. Pickling one takes as long as many draws."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import paddle
from paddle.base import core

from tensorand._core._errors import FailedPreconditionError
from tensorand._intercept._streams import TWISTER
from tensorand._interop._paddle_states import Fields


class _Head(ctypes.Structure):
    _fields_ = (
        ("device", ctypes.c_int64),
        ("seed", ctypes.c_uint64),
        ("offset", ctypes.c_uint64),
        ("engine", ctypes.c_void_p),
    )


def _head_of(state: Any) -> _Head:
    """An object of pybind11's begins with the address of its C++ value."""
    return _Head.from_address(ctypes.c_size_t.from_address(id(state) + object.__basicsize__).value)


def read(state: Any) -> Fields:
    head = _head_of(state)
    return Fields(head.device, head.seed, head.offset, ctypes.string_at(head.engine, TWISTER.size))


def write(state: Any, fields: Fields) -> None:
    head = _head_of(state)
    head.device, head.seed, head.offset, _ = fields
    ctypes.memmove(head.engine, fields.engine, TWISTER.size)


def is_as_seeded(fields: Fields) -> bool:
    return fields.engine == read(core.Generator().manual_seed(fields.seed).get_state()).engine


@functools.cache
def check_layout() -> None:
    """Each field is compared with a state that was unpickled; the engine's address is used last."""
    known = Fields(-2, 0x0123456789ABCDEF, 0x3456789A, TWISTER.pack(bytes(range(96)) * 26, 7))
    head = _head_of(state := known.state())
    if (head.device, head.seed, head.offset) != known[:3] or read(state) != known:
        raise FailedPreconditionError(
            f"paddle: {paddle.__version__} keeps a generator's state in a way that this Tensorand "
            "does not know; upgrade Tensorand"
        )
