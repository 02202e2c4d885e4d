"""What a draw returns."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from tensorand._core import _arguments, _dlpack, _layouts
from tensorand._core._errors import ResourceExhaustedError
from tensorand._core._native import kernels
from tensorand._core._values import Recipe
from tensorand.v1 import tensor_pb2

# JAX copies what is less aligned than this.
_ALIGNMENT = 64


@dataclass(frozen=True)
class TensorInfo:
    """Where a result came from.

    Attributes:
        recipe: Makes the whole tensor again, anywhere.
        device: The device that ran the kernel.
        fallback_reason: Why that is not the device asked for; empty if it is.
        origin: Of a slice or a shard, where it begins in the whole tensor.
    """

    recipe: Recipe
    device: str
    fallback_reason: str
    origin: tuple[int, ...]

    @staticmethod
    def from_proto(info: tensor_pb2.TensorInfo) -> TensorInfo:
        recipe = Recipe.from_proto(info.recipe)
        return TensorInfo(recipe, info.device, info.fallback_reason, tuple(info.origin))


class Array(np.ndarray[Any, np.dtype[Any]]):
    """A writable NumPy array that knows its recipe, and offers every dtype by DLPack.

    Arithmetic on it gives plain arrays. Pickling keeps `info`; views and copies have none.
    """

    __slots__ = ("__dict__", "_recipe")  # A small draw cannot afford a dict.
    _recipe: kernels.Recipe

    @functools.cached_property
    def info(self) -> TensorInfo:
        """Its recipe, and where it was made."""
        # A Generator's plainest draws leave their recipe unwritten until it is asked for.
        if not hasattr(self, "_recipe"):
            raise AttributeError("info: only the array that a draw returned has it")
        return TensorInfo(Recipe.from_proto(self._recipe.to_proto()), "cpu", "", ())

    def __dlpack__(self, /, **options: Any) -> Any:
        return _dlpack.export(self, **options)

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False, /
    ) -> Any:
        return array[()] if return_scalar else array

    def __reduce_ex__(self, protocol: SupportsIndex, /) -> Any:
        plain = self.view(np.ndarray)
        if not hasattr(self, "info"):
            return plain.__reduce_ex__(protocol)
        return _with_info, (plain, self.info)


def _with_info(plain: NDArray[Any], info: TensorInfo) -> Array:
    array = plain.view(Array)
    array.info = info
    return array


@dataclass(frozen=True)
class Form:
    """How selected bytes read as a tensor. Strides count elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    size_bytes: int

    @staticmethod
    def of(info: tensor_pb2.TensorInfo, dropped: Sequence[int] = ()) -> Form:
        shape = tuple(info.shape)
        strides = _layouts.strides(shape, info.layout)
        if dropped:
            shape, strides = (
                tuple(value for i, value in enumerate(values) if i not in dropped)
                for values in (shape, strides)
            )
        return Form(shape, strides, _arguments.NUMPY_DTYPES[info.dtype], info.size_bytes)

    def allocate(self) -> NDArray[np.uint8]:
        try:
            padded = np.empty(self.size_bytes + _ALIGNMENT, np.uint8)
        except MemoryError:
            message = f"shape: this process cannot allocate {self.size_bytes} bytes"
            raise ResourceExhaustedError(message) from None
        start = -padded.ctypes.data % _ALIGNMENT
        return padded[start : start + self.size_bytes]

    def view(self, data: NDArray[np.uint8]) -> Array:
        strides = [stride * self.dtype.itemsize for stride in self.strides]
        return Array(self.shape, self.dtype, data.data, strides=strides)


def bytes_at(address: int, size: int, owner: object) -> NDArray[np.uint8]:
    """An array over memory that lives as long as `owner`, which the array keeps alive."""
    return np.asarray(_Borrowed(address, size, owner)) if size else np.empty(0, np.uint8)


class _Borrowed:
    def __init__(self, address: int, size: int, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (address, False),
        }
