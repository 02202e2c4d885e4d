"""Reserves a draw for a tensor of any strides, or for a shard of one, and writes its values."""

from __future__ import annotations

import contextlib
import math
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from tensorand._core import _layouts
from tensorand._core._native import Memory, kernels
from tensorand._core._storage import check_storage
from tensorand._interop._pytorch import memory_of
from tensorand.torch import _compat, _steps
from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.torch._graphs import fill_at_replay
from tensorand.torch._sources import Counter, first_of
from tensorand.torch._steps import Piece
from tensorand.v1 import tensor_pb2

Distribution = dict[str, dict[str, Any]]  # as a field of TensorSpec

DTYPES: dict[torch.dtype, Any] = {
    getattr(torch, name.removeprefix("DTYPE_").lower()): number
    for name, number in tensor_pb2.DType.items()
    if number != tensor_pb2.DTYPE_UNSPECIFIED
}


@dataclass(frozen=True)
class Whole:
    """The logical tensor, and the block of it that this process holds, if not all."""

    shape: Sequence[int]
    strides: Sequence[int]
    block: Sequence[range] | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class _Shard(threading.local):
    whole: Whole | None = None


_shard = _Shard()


@contextlib.contextmanager
def as_shard_of(whole: Whole) -> Iterator[None]:
    _shard.whole = whole
    try:
        yield
    finally:
        _shard.whole = None


def is_shard() -> bool:
    return _shard.whole is not None


def whole_of(tensor: torch.Tensor) -> Whole:
    whole = _shard.whole or Whole(tensor.shape, tensor.stride())
    if whole.block is not None and tuple(map(len, whole.block)) != tensor.shape:
        raise CannotServeError("its operands are not sharded alike")
    return whole


def order_of(call: Call, whole: Whole) -> Sequence[int]:
    """On `native` a value belongs to its index. PyTorch fills in the order of memory."""
    if call.source.name == "native":
        return range(len(whole.shape))
    return _layouts.memory_order(whole.shape, whole.strides)


def _operand(call: Call, name: str, tensor: torch.Tensor) -> tuple[Any, torch.Tensor]:
    """A parameter as the kernels take it, and the tensor that has its numbers."""
    check_storage(name, tensor)
    if is_shard():
        raise CannotServeError("it takes no DTensors")
    if tensor.is_cuda and _compat.is_capturing():
        raise CannotServeError("a CUDA graph cannot capture a draw with tensors as parameters")
    unexpanded = tensor.detach()[tuple(slice(None if step else 1) for step in tensor.stride())]
    wide = unexpanded.to(torch.float64 if tensor.is_floating_point() else torch.int64).contiguous()
    is_there = wide.is_cuda and wide.device == call.device and wide.numel()
    if is_there and isinstance(call.source, Counter):
        if call.session.trace is None:
            return (wide.data_ptr(), wide.shape, None), wide
        if wide.numel() > 1:  # A trace has their digest, or the one number, as on a CPU.
            return (wide.data_ptr(), wide.shape, wide.cpu().numpy()), wide
    return wide.item() if wide.numel() == 1 else wide.cpu().numpy(), wide


def _spec(
    tensor: torch.Tensor,
    name: str,
    parameters: dict[str, Any],
    strides: Sequence[int] | None,
    piece: Piece | None = None,
) -> kernels.Spec:
    """`strides` are the whole tensor's, unless it is row-major."""
    if (dtype := DTYPES.get(tensor.dtype)) is None:
        raise CannotServeError(f"there are no kernels for {tensor.dtype}")
    if name == "randint":
        parameters = {"low": parameters["low"], "high": parameters["high_inclusive"] + 1}
    number = kernels.DISTRIBUTIONS[name]
    if piece is None and _shard.whole is None:
        return kernels.Spec.of(number, parameters, tensor.shape, dtype, strides, None)
    whole = piece or whole_of(tensor)
    return kernels.Spec.of(number, parameters, whole.shape, dtype, strides, box_of(whole.block))


def box_of(block: Sequence[range] | None) -> list[tuple[int, int]] | None:
    return None if block is None else [(indices.start, indices.stop) for indices in block]


def _strides_in(order: Sequence[int], shape: Sequence[int]) -> list[int]:
    strides = _layouts.strides([shape[i] for i in order], tensor_pb2.LAYOUT_ROW_MAJOR)
    return [stride for _, stride in sorted(zip(order, strides, strict=True))]


def reserve(call: Call, tensor: torch.Tensor, distribution: Distribution) -> kernels.Recipe:
    """For a tensor that need have no memory. The recipe's dimensions are in `order_of`."""
    if call.device.type == "cuda" and _compat.is_capturing():
        raise CannotServeError("a CUDA graph cannot capture it")
    spec = _spec(tensor, *next(iter(distribution.items())), whole_of(tensor).strides)
    recipe: kernels.Recipe = call.move(lambda generator: generator.reserve(spec))
    return recipe


def recipe_at(
    stream: str, seed: int, offset: int, tensor: torch.Tensor, distribution: Distribution
) -> kernels.Recipe:
    """The same from a position of a counter-based stream. No generator moves."""
    spec = _spec(tensor, *next(iter(distribution.items())), tensor.stride())
    recipe: kernels.Recipe = first_of(stream).at(seed, offset, b"").reserve(spec)
    return recipe


def expand(recipe: kernels.Recipe, out: torch.Tensor, block: Sequence[range] | None = None) -> None:
    recipe.begin(memory_of(out), box_of(block)).run()


def reserve_mask(
    call: Call, shape: Sequence[int], p: float, can_take: Callable[[Piece], bool] | None = None
) -> list[tuple[kernels.Recipe, Piece | None]]:
    """Dropout's on `native`, for a fused kernel: the recipe of all of it, or of each piece."""
    pieces = _steps.pieces_of(call, shape, can_take=can_take)
    number, dtype, reserved = kernels.DISTRIBUTIONS["dropout"], DTYPES[torch.bool], []
    for one, piece in [(call, None)] if pieces is None else pieces:
        spec = kernels.Spec.of(number, {"p": p}, piece.shape if piece else shape, dtype, None, None)
        reserved.append((one.move(operator.methodcaller("reserve", spec)), piece))
    return reserved


def fill(
    call: Call,
    tensor: torch.Tensor,
    distribution: Distribution,
    order: Sequence[int] | None = None,
) -> torch.Tensor:
    """`order` has the dimensions, slowest first, if PyTorch does not take them as in memory."""
    ((name, parameters),) = distribution.items()
    if _steps.may_be_keyed() and _fill_pieces(call, tensor, name, parameters):
        return tensor
    memory, strides = memory_of(tensor), None
    if order is not None or _shard.whole is not None:
        whole = whole_of(tensor)
        strides = whole.strides if order is None else _strides_in(order, whole.shape)
        memory = _with_strides(tensor)
    parameters, _alive = _with_operands(call, parameters)
    spec = _spec(tensor, name, parameters, strides)
    if memory[2] >= 0 and _compat.is_capturing():
        return fill_at_replay(tensor, lambda buffer: _draw(call, spec, _with_strides(buffer)))
    if (trace := call.session.trace) is not None and not tensor.is_contiguous():
        # A recipe has the dimensions in this order, but does not say that they were moved.
        dimensions = [i for i in order or order_of(call, whole_of(tensor)) if tensor.shape[i] > 1]
        with trace.given(**{"order": dimensions} if dimensions != sorted(dimensions) else {}):
            _draw(call, spec, memory)
    else:
        _draw(call, spec, memory)
    return tensor


def _fill_pieces(call: Call, tensor: torch.Tensor, name: str, parameters: dict[str, Any]) -> bool:
    """False, with nothing done, unless the draw is one of a step."""
    operands = {key: one for key, one in parameters.items() if isinstance(one, torch.Tensor)}
    whole = whole_of(tensor)
    if (pieces := _steps.pieces_of(call, whole.shape, whole.block, name, bool(operands))) is None:
        return False
    check_storage("out", tensor)
    if name == "threshold":
        parameters = {}  # `native` ignores its count of samples, which need not divide a tile.
    for keyed, piece in pieces:
        part = piece.of(tensor)
        cut = {key: piece.of(one.expand(tensor.shape)) for key, one in operands.items()}
        given, _alive = _with_operands(call, parameters | cut)
        _draw(keyed, _spec(part, name, given, None, piece), _with_strides(part))
    return True


def _with_operands(call: Call, parameters: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """As the kernels take them, and what must stay alive until the kernel has been queued."""
    alive = []
    for key, value in parameters.items():
        if isinstance(value, torch.Tensor):
            operand, numbers = _operand(call, key, value)
            parameters = {**parameters, key: operand}
            alive.append(numbers)
    return parameters, alive


def _with_strides(tensor: torch.Tensor) -> Memory:
    return (*memory_of(tensor)[:4], tensor.stride())


def _draw(call: Call, spec: kernels.Spec, memory: Memory) -> None:
    call.move(lambda generator: generator.begin(spec, memory)).run()
