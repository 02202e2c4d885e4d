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
from tensorand.torch._steps import Piece, may_be_keyed
from tensorand.v1 import tensor_pb2

Distribution = dict[str, dict[str, Any]]  # as a field of TensorSpec

DTYPES: dict[torch.dtype, Any] = {
    getattr(torch, name.removeprefix("DTYPE_").lower()): number
    for name, number in tensor_pb2.DType.items()
    if number != tensor_pb2.DTYPE_UNSPECIFIED
}
_READ_ON_HOST = (torch.float32, torch.float64, torch.int64)
_NUMBERS = frozenset([int, float, bool])
_DISTRIBUTIONS, _spec_of = kernels.DISTRIBUTIONS, kernels.Spec.of


@dataclass(slots=True)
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


def _operand(call: Call, name: str, tensor: torch.Tensor) -> tuple[Any, Any]:
    """A parameter as the kernels take it, and what has its numbers."""
    check_storage(name, tensor)
    if is_shard():
        raise CannotServeError("it takes no DTensors")
    if (on_gpu := tensor.is_cuda) and _compat.is_capturing():
        raise CannotServeError("a CUDA graph cannot capture a draw with tensors as parameters")
    if not tensor.is_contiguous():
        tensor = tensor.detach()[tuple(slice(None if step else 1) for step in tensor.stride())]
    if on_gpu or tensor.dtype not in _READ_ON_HOST:
        tensor = tensor.detach().to(torch.float64 if tensor.is_floating_point() else torch.int64)
    tensor, count = tensor.contiguous(), tensor.numel()
    stays = on_gpu and count and tensor.device == call.device and isinstance(call.source, Counter)
    form = tensor.shape, DTYPES[tensor.dtype]
    # A trace has their digest, or the one number, as on a CPU.
    if stays and call.session.trace is None:
        return (*form, 0, tensor.data_ptr()), tensor
    if count == 1:
        return tensor.item(), None
    host = tensor.cpu() if on_gpu else tensor
    return (*form, host.data_ptr(), tensor.data_ptr() if stays else 0), (tensor, host)


def _spec(
    call: Call | None,
    dtype: torch.dtype,
    name: str,
    parameters: dict[str, Any],
    strides: Sequence[int] | None,
    part: Piece | Whole,
) -> tuple[kernels.Spec, Any]:
    """With what must stay alive until the kernel has been queued. `strides` are the whole tensor's,
    unless it is row-major."""
    if (number := DTYPES.get(dtype)) is None:
        raise CannotServeError(f"there are no kernels for {dtype}")
    if name == "randint":
        parameters = {"low": parameters["low"], "high": parameters["high_inclusive"] + 1}
    alive: Any = None
    for key, value in parameters.items():
        if type(value) not in _NUMBERS and call is not None:
            operand, numbers = _operand(call, key, value)
            parameters, alive = {**parameters, key: operand}, (alive, numbers)
    box = box_of(part.block)
    return _spec_of(_DISTRIBUTIONS[name], parameters, part.shape, number, strides, box), alive


def box_of(block: Sequence[range] | None) -> list[tuple[int, int]] | None:
    return None if block is None else [(indices.start, indices.stop) for indices in block]


def _strides_in(order: Sequence[int], shape: Sequence[int]) -> list[int]:
    strides = _layouts.strides([shape[i] for i in order], tensor_pb2.LAYOUT_ROW_MAJOR)
    return [stride for _, stride in sorted(zip(order, strides, strict=True))]


def reserve(call: Call, tensor: torch.Tensor, distribution: Distribution) -> kernels.Recipe:
    """For a tensor that need have no memory. The recipe's dimensions are in `order_of`."""
    if call.device.type == "cuda" and _compat.is_capturing():
        raise CannotServeError("a CUDA graph cannot capture it")
    whole = whole_of(tensor)
    spec, _ = _spec(None, tensor.dtype, *next(iter(distribution.items())), whole.strides, whole)
    recipe: kernels.Recipe = call.move(lambda generator: generator.reserve(spec))
    return recipe


def recipe_at(
    stream: str, seed: int, offset: int, tensor: torch.Tensor, distribution: Distribution
) -> kernels.Recipe:
    """The same from a position of a counter-based stream. No generator moves."""
    ((name, parameters),) = distribution.items()
    spec, _ = _spec(None, tensor.dtype, name, parameters, tensor.stride(), whole_of(tensor))
    recipe: kernels.Recipe = first_of(stream).at(seed, offset, b"").reserve(spec)
    return recipe


def expand(recipe: kernels.Recipe, out: torch.Tensor, block: Sequence[range] | None = None) -> None:
    recipe.begin(memory_of(out), box_of(block)).run()


def reserve_mask(
    call: Call, shape: Sequence[int], p: float, can_take: Callable[[Piece], bool] | None = None
) -> list[tuple[kernels.Recipe, Piece | None]]:
    """Dropout's on `native`, for a fused kernel: the recipe of all of it, or of each piece."""
    pieces = _steps.pieces_of(call, shape, can_take=can_take)
    number, dtype, reserved = _DISTRIBUTIONS["dropout"], DTYPES[torch.bool], []
    for one, piece in [(call, None)] if pieces is None else pieces:
        spec = _spec_of(number, {"p": p}, piece.shape if piece else shape, dtype, None, None)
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
    if may_be_keyed() and _fill_pieces(call, tensor, name, parameters):
        return tensor
    if order is None and _shard.whole is None:
        memory, strides, whole = memory_of(tensor), None, Whole(tensor.shape, ())
    else:
        memory, whole = _with_strides(tensor), whole_of(tensor)
        strides = whole.strides if order is None else _strides_in(order, whole.shape)
    spec, _alive = _spec(call, tensor.dtype, name, parameters, strides, whole)
    if memory[2] >= 0 and _compat.is_capturing():
        return fill_at_replay(tensor, lambda buffer: draw(call, spec, _with_strides(buffer)))
    if (trace := call.session.trace) is not None and not tensor.is_contiguous():
        # A recipe has the dimensions in this order, but does not say that they were moved.
        dimensions = [i for i in order or order_of(call, whole_of(tensor)) if tensor.shape[i] > 1]
        with trace.given(**{"order": dimensions} if dimensions != sorted(dimensions) else {}):
            draw(call, spec, memory)
    else:
        draw(call, spec, memory)
    return tensor


def spec_for(tensor: torch.Tensor, distribution: Distribution) -> kernels.Spec:
    """Of a whole row-major tensor, for parameters that are numbers."""
    ((name, parameters),) = distribution.items()
    return _spec(None, tensor.dtype, name, parameters, None, Whole(tensor.shape, ()))[0]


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
        spec, _alive = _spec(call, part.dtype, name, parameters | cut, None, piece)
        draw(keyed, spec, _with_strides(part))
    return True


def _with_strides(tensor: torch.Tensor) -> Memory:
    return (*memory_of(tensor)[:4], tensor.stride())


def draw(call: Call, spec: kernels.Spec, memory: Memory) -> None:
    call.move(lambda position: position.begin(spec, memory)).run()
