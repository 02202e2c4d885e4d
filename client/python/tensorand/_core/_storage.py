"""Finds PyTorch's tensors whose memory is gone. PyTorch itself reads them, and crashes."""

import sys
from typing import Any

from tensorand._core._errors import InvalidArgumentError

_NUMBERS = frozenset({int, float, bool})
_MOST_DIMENSIONS = 64  # that NumPy reads from nested lists


def check_storage(name: str, tensor: Any) -> None:
    """For a strided tensor that has a storage of its own."""
    span = tensor.numel()
    if span and not tensor.is_contiguous():
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        span = 1 + sum((size - 1) * stride for size, stride in steps)
    end = (tensor.storage_offset() + span) * tensor.itemsize
    if span and tensor.untyped_storage().nbytes() < end:
        raise InvalidArgumentError(f"{name}: its storage has been freed or shrunk")


def check_readable(name: str, value: Any, depth: int = 0) -> None:
    """For any argument, and what its lists and slices hold."""
    if type(value) in _NUMBERS or "torch" not in sys.modules:
        return
    if isinstance(value, slice):
        value = value.start, value.stop, value.step
    if isinstance(value, list | tuple):
        if depth > _MOST_DIMENSIONS:
            raise InvalidArgumentError(f"{name}: is nested more than {_MOST_DIMENSIONS} deep")
        if not _NUMBERS.issuperset(map(type, value)):
            for item in value:
                check_readable(name, item, depth + 1)
    elif isinstance(value, getattr(sys.modules["torch"], "Tensor", ())):
        from tensorand.torch._compat import LOCAL_TENSOR

        try:
            check_storage(name, getattr(value, LOCAL_TENSOR, value))
        except RuntimeError:
            return  # It has no strides or no storage, so PyTorch will refuse to convert it.
