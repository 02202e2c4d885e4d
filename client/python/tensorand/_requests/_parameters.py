"""Writes a distribution's parameters, which may be numbers or tensors, as the wire has them."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError
from tensorand._core._storage import check_readable
from tensorand.v1 import tensor_pb2

# Elsewhere a tuple is more likely a shape in NumPy's place for it.
_BY_ROW = ("dirichlet", "categorical", "multinomial")
_MOST_DIMENSIONS = 32


def _is_tensor(distribution: str, value: Any) -> bool:
    listed = (list, tuple) if distribution in _BY_ROW else list
    return isinstance(value, listed) or getattr(value, "ndim", 0) > 0


def _is_a(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def on_host(name: str, value: Any) -> NDArray[Any]:
    check_readable(name, value)
    try:
        if _is_a(value, "torch", "Tensor"):
            wide = value.detach().cpu()
            value = (wide.double() if wide.is_floating_point() else wide).numpy()
        elif _is_a(value, "cupy", "ndarray"):
            value = value.get()
        elif np.ma.is_masked(value):
            raise ValueError("some of its elements are masked")
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidArgumentError(f"{name}: cannot be read as an array: {error}") from None


def _numbers(name: str, array: NDArray[Any], integers: bool) -> NDArray[Any]:
    if array.size and not np.can_cast(
        array.dtype, np.int64 if integers else np.float64, "same_kind"
    ):
        raise InvalidArgumentError(
            f"{name}: must have {'integers' if integers else 'real numbers'}, not {array.dtype}"
        )
    if not integers:
        return array.astype("<f8", copy=False)
    past = name == "high"
    for extreme in (array.min(), array.max()) if array.size else ():
        _arguments.integer(name, int(extreme), range(past - 2**63, past + 2**63))
    return np.asarray(array.astype("<i8") - past)


def _field(distribution: str, name: str) -> Any:
    fields: Any = tensor_pb2.TensorSpec.DESCRIPTOR.fields_by_name[distribution].message_type
    return fields.fields_by_name.get(name) or fields.fields_by_name.get(f"{name}_inclusive")


def _write_number(message: Any, field: Any, name: str, value: Any) -> None:
    if field.type == field.TYPE_DOUBLE:
        setattr(message, name, _arguments.real(name, value))
    elif field.type == field.TYPE_BOOL:
        if not isinstance(value, bool | np.bool_):
            raise _arguments.refusal(name, value, "True or False")
        setattr(message, name, bool(value))
    elif field.name == name:
        setattr(message, name, _arguments.integer(name, value))
    else:
        last = _arguments.integer(name, value, range(1 - 2**63, 2**64 + 1)) - 1
        setattr(message, field.name if last < 2**63 else f"{field.name}_unsigned", last)


def to_proto(distribution: str, parameters: Mapping[str, Any]) -> tensor_pb2.TensorSpec:
    """A tensor of one element stands for a number, which every stream takes."""
    tensor = tensor_pb2.TensorSpec()
    message = getattr(tensor, distribution)
    message.SetInParent()
    for name, value in parameters.items():
        field = _field(distribution, name)
        if field is None:
            raise InvalidArgumentError(
                f"{reprlib.repr(name)}: is not a parameter of {distribution}"
            )
        if value is None:
            continue
        array = on_host(name, value) if _is_tensor(distribution, value) else None
        if array is None or (array.size == 1 and name != "weights"):
            _write_number(message, field, name, value if array is None else array.item())
        else:
            numbers = _numbers(name, array, integers=field.type != field.TYPE_DOUBLE)
            tensor.operands.add(parameter=field.name, shape=array.shape, data=numbers.tobytes())
    return tensor


def joint_shape(distribution: str, parameters: Mapping[str, Any]) -> tuple[int, ...] | None:
    """What the tensors among them broadcast to, if there are any."""
    shapes = {
        name: tuple(value.shape) if hasattr(value, "shape") else on_host(name, value).shape
        for name, value in parameters.items()
        if _is_tensor(distribution, value) and name != "weights"
    }
    for name, shape in shapes.items():
        if len(shape) > _MOST_DIMENSIONS:
            raise InvalidArgumentError(
                f"{name}: shape: rank {len(shape)} is above the limit of {_MOST_DIMENSIONS}"
            )
    try:
        return np.broadcast_shapes(*shapes.values()) if shapes else None
    except ValueError:
        raise InvalidArgumentError(f"shape: the parameters do not broadcast: {shapes}") from None
