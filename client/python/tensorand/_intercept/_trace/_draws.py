"""Says what was drawn in one form for every library, so that equal draws have equal text."""

from __future__ import annotations

import functools
import hashlib
import json
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import Message

from tensorand._core._native import kernels
from tensorand.v1 import tensor_pb2

_POSITION = frozenset(["format_version", "seed", "offset", "engine", "checksum"])
_MOST_LISTED = 8
# Paddle's kernels take these parameters in float32, so no later digit changes a value.
_NARROWED_BY_PADDLE = ("uniform", "normal", "truncated_normal")

compact = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode


def _digest(data: Any) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def name_of_state(state: bytes) -> str:
    """A checksum, because a twister's digest would cost more than its draw."""
    return f"{zlib.crc32(state):08x}"


def pinned(value: Any) -> Any:
    """A parameter as JSON. 0 and 0.0 are one number, and a long array is known by its digest."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return int(value) if value.bit_length() <= 128 else hex(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            return str(value)
        return int(value) if value.is_integer() and abs(value) < 2**63 else float(value)
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biu":
            array = array.astype(np.int64, casting="unsafe")
        else:
            array = array.astype(np.float64, casting="same_kind") + 0.0  # which has no -0.0
    except (TypeError, ValueError, RuntimeError):  # as for fractions, and tensors with gradients
        text = re.sub(r" at 0x\w+", "", str(value.tolist() if hasattr(value, "tolist") else value))
        return text if len(text) < 40 else {"digest": _digest(text.encode(errors="replace"))}
    if array.ndim <= 1 and array.size <= _MOST_LISTED:
        return [*map(pinned, array.tolist())] if array.ndim else pinned(array.item())
    summary = {"shape": array.shape, "digest": _digest(array.tobytes())}
    if array.size:
        with np.errstate(all="ignore"):  # These tell another tensor from one that rounds otherwise.
            ramp = np.linspace(0, 2, array.size).reshape(array.shape)
            summary["mean"] = pinned(float(f"{array.mean():.7g}"))
            summary["ramped"] = pinned(float(f"{(np.abs(array) * ramp).mean():.7g}"))
    return summary


def of_call(
    stream: str, distribution: str, parameters: Mapping[str, Any], shape: Sequence[int], dtype: str
) -> dict[str, Any]:
    return {
        "stream": stream,
        "distribution": distribution,
        "parameters": {name: pinned(value) for name, value in parameters.items()},
        "shape": list(shape),
        "dtype": dtype,
    }


def _fields(message: Message) -> dict[str, Any]:
    def plain(field: Any, value: Any) -> Any:
        if isinstance(value, Message):
            return _fields(value)
        if field.enum_type is not None:
            return field.enum_type.values_by_number[value].name.partition("_")[2].lower()
        if isinstance(value, int | float | str | bytes):
            return _digest(value) if isinstance(value, bytes) else pinned(value)
        return [plain(field, one) for one in value]

    return {field.name: plain(field, value) for field, value in message.ListFields()}


def of_recipe(recipe: tensor_pb2.Recipe) -> dict[str, Any]:
    """All of it but its position, with the fields that a later release adds."""
    draw = {name: value for name, value in _fields(recipe).items() if name not in _POSITION}
    draw = {"shape": [], **draw.pop("tensor"), **draw}
    name = recipe.tensor.WhichOneof("distribution")
    parameters = draw.pop(name)
    if name in _NARROWED_BY_PADDLE and recipe.stream.startswith("paddle"):
        with np.errstate(over="ignore"):
            parameters = {key: pinned(float(str(np.float32(x)))) for key, x in parameters.items()}
    for operand in draw.pop("operands", ()):
        parameters[operand["parameter"]] = {
            "shape": operand.get("shape", []),
            "digest": f"{operand.get('digest', 0):016x}",
        }
    if draw.get("arithmetic") == "portable":
        del draw["arithmetic"]
    return {**draw, "distribution": name, "parameters": parameters}


@functools.lru_cache(4096)
def text_of_recipe(without_position: bytes) -> str:
    """It is nearly always one that was seen before."""
    return compact(of_recipe(tensor_pb2.Recipe.FromString(without_position)))


def position_of(recipe: tensor_pb2.Recipe | kernels.Recipe) -> str:
    """An engine that was restored need not know its seed, so there the seed does not count."""
    engine = recipe.engine
    return f"{name_of_state(engine) if engine else recipe.seed}+{recipe.offset}"
