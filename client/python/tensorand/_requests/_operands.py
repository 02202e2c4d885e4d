"""Keeps the values of tensor parameters out of the messages that do not need them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from tensorand._core import _arguments
from tensorand._core._errors import FailedPreconditionError, InvalidArgumentError
from tensorand._core._native import kernels
from tensorand._requests import _parameters
from tensorand.v1 import service_pb2, tensor_pb2

_LEAST_WORTH_SPARING = 64 << 10


def _is_large(tensor: tensor_pb2.TensorSpec) -> bool:
    return bool(tensor.operands) and tensor.ByteSize() >= _LEAST_WORTH_SPARING


def cut(tensor: tensor_pb2.TensorSpec, selection: tensor_pb2.Selection) -> None:
    """Leaves what the selection needs. A client without the kernels sends everything."""
    if _is_large(tensor) and tensor.shape and selection.WhichOneof("part"):
        with contextlib.suppress(FailedPreconditionError):
            tensor.CopyFrom(kernels.cut_operands(tensor, selection))


def pin(tensor: tensor_pb2.TensorSpec) -> None:
    """Leaves only digests, which are enough for most reservations."""
    if _is_large(tensor) and tensor.shape:
        with contextlib.suppress(FailedPreconditionError):
            tensor.CopyFrom(
                kernels.measure(service_pb2.DrawRequest(tensor=tensor), "").recipe.tensor
            )


def restore(source: tensor_pb2.TensorSpec, tensor: tensor_pb2.TensorSpec) -> None:
    """Puts the values back in `tensor`. The kernels check them against its digests."""
    given = {operand.parameter: operand for operand in source.operands}
    for pinned in tensor.operands:
        if (operand := given.get(pinned.parameter)) is not None and operand.HasField("data"):
            pinned.data = operand.data
            pinned.ClearField("part")
            if operand.HasField("part"):
                pinned.part.CopyFrom(operand.part)


def supplied(recipe: tensor_pb2.Recipe, operands: Mapping[str, Any] | None) -> tensor_pb2.Recipe:
    """The recipe with the values of `operands`, which are as the draw was given them."""
    distribution = recipe.tensor.WhichOneof("distribution")
    if operands is None or distribution is None:
        return recipe
    if not isinstance(operands, Mapping):
        raise _arguments.refusal("operands", operands, "a dict of parameters by name")
    given = _parameters.to_proto(distribution, operands)
    shapes = {pinned.parameter: pinned.shape for pinned in recipe.tensor.operands}
    numbers = getattr(recipe.tensor, distribution).ListFields()
    others = [one.parameter for one in given.operands if shapes.get(one.parameter) != one.shape]
    others += [
        one[0].name for one in getattr(given, distribution).ListFields() if one not in numbers
    ]
    if others:
        raise InvalidArgumentError(f"{others[0]}: is not what the recipe was drawn with")
    restore(given, recipe.tensor)
    return recipe
