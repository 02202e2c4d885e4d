"""Reserves a draw for a tensor of any strides, or for a shard of one, and writes its values."""

from __future__ import annotations

import contextlib
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from tensorand._core import _layouts, _native
from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.v1 import service_pb2, tensor_pb2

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


def _check_memory(call: Call, tensor: torch.Tensor) -> None:
    span = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    if tensor.untyped_storage().nbytes() < (tensor.storage_offset() + span) * tensor.itemsize:
        raise CannotServeError("its storage has been freed or shrunk")
    if tensor.is_contiguous():
        return
    if _layouts.may_overlap(tensor.shape, tensor.stride()):
        raise CannotServeError("some of its elements may share memory")
    if call.source.name == "torch-cuda" and span > max(tensor.numel(), 2**31 // tensor.itemsize):
        raise CannotServeError("it has gaps over more than 2 GiB")


def reserve(
    call: Call, tensor: torch.Tensor, distribution: Distribution, order: Sequence[int]
) -> tensor_pb2.Recipe:
    """The recipe's dimensions are the tensor's, in `order`."""
    if tensor.dtype not in DTYPES:
        raise CannotServeError(f"there are no kernels for {tensor.dtype}")
    if tensor.numel():
        _check_memory(call, tensor)
    whole = whole_of(tensor)
    fields: dict[str, Any] = distribution
    spec = tensor_pb2.TensorSpec(
        shape=[whole.shape[i] for i in order], dtype=DTYPES[tensor.dtype], **fields
    )
    if call.source.name == "torch-cpu" and "normal" in distribution:
        spec.noncontiguous = _layouts.recognise(whole.shape, whole.strides) != _ROW_MAJOR
    return call.reserve(spec)


_ROW_MAJOR = tensor_pb2.LAYOUT_ROW_MAJOR


def expand(recipe: tensor_pb2.Recipe, out: torch.Tensor, block: Sequence[range] | None) -> None:
    if out.numel() == 0:
        return
    dense = out if out.is_contiguous() else out.new_empty(out.shape)
    request = service_pb2.ExpandRequest(recipe=recipe)
    for indices in block or ():
        request.delivery.selection.box.ranges.add(start=indices.start, stop=indices.stop)
    stream = torch.cuda.current_stream(out.device).cuda_stream if out.is_cuda else 0
    device = str(out.device).encode()
    _native.expand(request, _native.Buffer(dense.data_ptr(), dense.nbytes, device, stream))
    if dense is not out:
        out.copy_(dense)


def fill(
    call: Call,
    tensor: torch.Tensor,
    distribution: Distribution,
    order: Sequence[int] | None = None,
) -> torch.Tensor:
    ((name, parameters),) = distribution.items()
    if order is None and tensor.is_contiguous() and not is_shard():
        order, in_order = range(tensor.ndim), tensor
    else:
        order = order_of(call, whole_of(tensor)) if order is None else order
        in_order = tensor.permute(tuple(order))
    if not is_shard():
        dense = in_order
        if in_order is not tensor and not in_order.is_contiguous():
            _check_memory(call, tensor)
            dense = in_order.new_empty(in_order.shape)
        if call.draw_quickly(name, parameters, dense):
            if dense is not in_order:
                in_order.copy_(dense)
            return tensor
        del dense
    recipe, block = reserve(call, tensor, distribution, order), whole_of(tensor).block
    expand(recipe, in_order, block and [block[i] for i in order])
    return tensor
