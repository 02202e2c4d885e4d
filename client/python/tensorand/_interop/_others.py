"""The tensors of CuPy, SciPy, Paddle and JAX."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorand._core import _dlpack, _layouts
from tensorand._core._arrays import Form
from tensorand._core._selections import Coo, Csr
from tensorand._interop._base import Foreign, Memory
from tensorand.v1 import tensor_pb2


class CuPy(Foreign):
    def __init__(self, name: str, tensor: Any) -> None:
        super().__init__(name, tensor)
        self.cupy = sys.modules["cupy"]
        self.device = f"gpu:{tensor.device.id}"

    def dense_kin(self) -> Foreign:
        return self

    def is_capturing(self) -> bool:
        with self.tensor.device:
            return bool(self.cupy.cuda.get_current_stream().is_capturing())

    def empty_like(self, tensor: Any) -> Any:
        return self.cupy.empty_like(tensor, order="C")

    def assign(self, target: Any, values: Any) -> None:
        target[...] = values

    def memory(self) -> Memory:
        with self.tensor.device as gpu:
            return Memory(self.tensor.data.ptr, gpu.id, self.cupy.cuda.get_current_stream().ptr)

    def empty_on_gpu(self, form: Form) -> Foreign:
        strides = [stride * form.dtype.itemsize for stride in form.strides]
        with self.tensor.device:
            memory = self.cupy.cuda.alloc(form.size_bytes)
            return CuPy(self.name, self.cupy.ndarray(form.shape, form.dtype, memory, strides))

    def imitate(self, values: Any) -> Any:
        with self.tensor.device:
            return self.cupy.asarray(values)


class SciPy(Foreign):
    def __init__(self, name: str, tensor: Any) -> None:
        super().__init__(name, tensor)
        by_rows = tensor.format == "csr" and tensor.ndim == 2
        self.pattern = tensor.copy() if by_rows else tensor.tocoo(copy=True)
        self.pattern.sum_duplicates()
        self.dense = self.pattern.data
        self.part = (
            Csr(self.pattern.indptr, self.pattern.indices) if by_rows else Coo(self.pattern.coords)
        )

    def imitate(self, values: Any) -> Any:
        result = self.pattern.copy()
        result.data = np.asarray(values)
        return result.asformat(self.tensor.format)


class Paddle(Foreign):
    def __init__(self, name: str, tensor: Any) -> None:
        super().__init__(name, tensor)
        if tensor.is_sparse() or tensor.is_dist():
            raise self.refuse("a Paddle tensor must be dense; draw with its shape and select=")
        # As in "Place(gpu:0)".
        self.device = str(tensor.place).removeprefix("Place(").removesuffix(")")
        if self.device.endswith("_pinned"):
            self.device = "cpu"

    def strides(self) -> Sequence[float]:
        return tuple(self.tensor.strides)

    def memory(self) -> Memory:
        if self.device != "cpu":
            raise self.refuse(f"Paddle's memory on {self.device} cannot be filled")
        if not self.tensor._is_initialized():
            raise self.refuse("its memory has been freed, or was never allocated")
        return Memory(self.tensor.data_ptr())

    def dense_kin(self) -> Foreign:
        return self

    def transposed(self, tensor: Any, order: Sequence[int]) -> Any:
        return tensor.detach().transpose(list(order))

    def empty_like(self, tensor: Any) -> Any:
        raise self.refuse("a Paddle tensor must be row-major, column-major or channels-last")

    def imitate(self, values: Any) -> Any:
        return sys.modules["paddle"].from_dlpack(values).to(self.tensor.place)


class Jax(Foreign):
    def __init__(self, name: str, tensor: Any) -> None:
        super().__init__(name, tensor)
        self.jax = sys.modules["jax"]
        if isinstance(tensor, self.jax.core.Tracer):
            raise self.refuse("a draw under jit or vmap would be one constant for every call")
        if tensor.is_deleted():
            raise self.refuse("the JAX array has been deleted or donated")
        if not tensor.is_fully_addressable:
            raise self.refuse(
                "the JAX array spans processes; give jax.make_array_from_callback a function "
                "that draws with its shape, a seed and select="
            )
        self.first_shard = tensor.addressable_shards[0].data
        kind, ordinal = self.first_shard.__dlpack_device__()
        self.device = f"gpu:{ordinal}" if kind == _dlpack.CUDA else "cpu"

    def dense_kin(self) -> Foreign:
        return self

    def check_can_hold(self, dtype: np.dtype[Any]) -> None:
        if (narrowed := self.jax.dtypes.canonicalize_dtype(dtype)) != dtype:
            raise self.refuse(f"JAX would narrow {dtype} to {narrowed}; turn on jax_enable_x64")

    def strides(self) -> Sequence[float]:
        return _layouts.strides(self.tensor.shape, tensor_pb2.LAYOUT_ROW_MAJOR)

    def memory(self) -> Memory:
        raise self.refuse("a JAX array cannot be written to")

    def imitate(self, values: Any) -> Any:
        self.check_can_hold(values.dtype)
        whole = values.shape == self.tensor.shape
        return self.jax.device_put(values, (self.tensor if whole else self.first_shard).sharding)
