"""PyTorch's tensors."""

from __future__ import annotations

import functools
import gc
import importlib
import sys
import weakref
from collections.abc import Sequence
from typing import Any

from tensorand._core import _native
from tensorand._core._arrays import Array, Form
from tensorand._core._selections import Coo, Csr
from tensorand._core._storage import check_storage
from tensorand._interop._base import Foreign, Memory
from tensorand._interop._dtensor_block import block_of

_flat_parameters: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


@functools.cache
def _compat() -> Any:
    """It imports PyTorch, so it waits for the first tensor."""
    return importlib.import_module("tensorand.torch._compat")


def memory_of(tensor: Any) -> _native.Memory:
    """Of a plain tensor on a CPU or a GPU. The kernels check that its storage is large enough."""
    address, strides = tensor.data_ptr(), None
    size = tensor.untyped_storage().nbytes() if address else 0
    if skipped := tensor.storage_offset():
        size = max(size - skipped * tensor.itemsize, 0)
    if not tensor.is_contiguous():
        strides = tensor.stride()
    elif size > (needed := tensor.nbytes):
        size = needed
    if not tensor.is_cuda:
        return address, size, -1, 0, strides
    gpu = tensor.get_device()
    return address, size, gpu, _compat().current_raw_stream(gpu), strides


def _is_flat_parameter(tensor: Any) -> bool:
    return hasattr(tensor, _compat().IS_FLAT_PARAMETER)


def shard_marks() -> frozenset[str]:
    """The attributes, one of which a parameter has if it may be an unlabelled shard."""
    return frozenset({_compat().IS_FLAT_PARAMETER, _compat().IS_FLATTENED, "ds_shape"})


def _shape_before_flattening(parameter: Any) -> Any:
    """FullyShardedDataParallel has no link from a parameter to the flat one with its shape."""
    for search in (False, True):
        if search:
            found = (one for one in gc.get_objects() if type(one) is type(parameter))
            _flat_parameters.update({id(one): one for one in found if _is_flat_parameter(one)})
        for flat in _flat_parameters.values():
            for member, shape in _compat().members_of(flat):
                if member is parameter:
                    return shape
    return None


def _is_unlabelled_shard(tensor: Any) -> bool:
    """Whether it is one rank's part of a parameter, and does not say which."""
    if _is_flat_parameter(tensor):
        return True
    if getattr(tensor, _compat().IS_FLATTENED, False) and tensor.ndim == 1:
        return bool(_shape_before_flattening(tensor) != tensor.shape)
    return bool(getattr(tensor, "ds_shape", tensor.shape) != tensor.shape)  # DeepSpeed's


class Torch(Foreign):
    def __init__(self, name: str, tensor: Any) -> None:
        super().__init__(name, tensor)
        self.torch = sys.modules["torch"]
        self.device = str(tensor.device)
        if tensor.is_meta:
            raise self.refuse("a tensor on the meta device has no place for values")
        if tensor.is_nested or tensor.is_quantized:
            raise self.refuse("a nested or quantized tensor has no one shape and dtype")
        if _compat().is_transformed(tensor):
            raise self.refuse("a tensor inside torch.func's transforms stands for others")
        if self.torch.nn.parameter.is_lazy(tensor):
            raise self.refuse("a lazy module's parameter has no shape until the module has run")
        if _is_unlabelled_shard(tensor):
            raise self.refuse(
                "is this rank's part of a flattened parameter, and every rank would get the same "
                "values; initialise before wrapping or in summon_full_params, or use fully_shard"
            )

    def dense_kin(self) -> Foreign:
        return Torch(self.name, self.dense)

    def strides(self) -> Sequence[float]:
        return tuple(self.dense.stride())

    def memory(self) -> Memory:
        self._check_storage()
        if self.dense.is_cuda:
            stream = self.torch.cuda.current_stream(self.dense.device)
            return Memory(self.dense.data_ptr(), self.dense.device.index, stream.cuda_stream)
        if not self.dense.is_cpu:
            raise self.refuse(f"memory on {self.device} cannot be filled")
        return Memory(self.dense.data_ptr())

    def _check_storage(self) -> None:
        tensor, torch = self.dense, self.torch
        if tensor.is_conj() or tensor.is_neg():
            raise self.refuse("a conjugated or negated view cannot be filled")
        wraps = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        if wraps or _compat().is_zero_tensor(tensor) or _compat().is_functional(tensor):
            raise self.refuse(f"this {type(tensor).__name__} has no memory of its own")
        check_storage(self.name, tensor)

    def is_capturing(self) -> bool:
        if not self.dense.is_cuda:
            return False
        with self.torch.cuda.device(self.dense.device):
            return bool(self.torch.cuda.is_current_stream_capturing())

    def transposed(self, tensor: Any, order: Sequence[int]) -> Any:
        return tensor.detach().permute(tuple(order))

    def empty_like(self, tensor: Any) -> Any:
        return self.torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)

    def assign(self, target: Any, values: Any) -> None:
        with self.torch.inference_mode(target.is_inference()):
            target.detach().copy_(values)

    def written(self) -> None:
        self.torch.autograd.graph.increment_version(self.tensor)

    def empty_on_gpu(self, form: Form) -> Foreign | None:
        if not self.dense.is_cuda:
            return None
        dtype = getattr(self.torch, form.dtype.name)
        empty = self.torch.empty_strided(form.shape, form.strides, dtype=dtype, device=self.device)
        return Torch(self.name, empty)

    def imitate(self, values: Any) -> Any:
        if isinstance(values, Array):
            return self.torch.from_dlpack(values).to(self.device)
        return values


class TorchSparse(Torch):
    def __init__(self, name: str, tensor: Any) -> None:
        super().__init__(name, tensor)
        if tensor.is_sparse:
            self.tensor = tensor.detach().coalesce()
            self.indices = [self.tensor.indices()]
            self.part = Coo(self.indices[0].cpu())
        elif tensor.layout == self.torch.sparse_csr and tensor.crow_indices().ndim == 1:
            self.indices = [tensor.crow_indices(), tensor.col_indices()]
            self.part = Csr(*(indices.cpu() for indices in self.indices))
        else:
            raise self.refuse(f"{tensor.layout} is not strided, COO, or CSR without batches")
        self.dense = self.tensor.values()

    def imitate(self, values: Any) -> Any:
        parts = [*(i.clone() for i in self.indices), super().imitate(values), self.tensor.shape]
        if self.tensor.is_sparse:
            return self.torch.sparse_coo_tensor(*parts, is_coalesced=True, check_invariants=False)
        return self.torch.sparse_csr_tensor(*parts, check_invariants=False)


class DTensor(Torch):
    def __init__(self, name: str, tensor: Any) -> None:
        super().__init__(name, tensor)
        self.dense = tensor.detach().to_local()
        self.part = block_of(name, tensor)

    def imitate(self, values: Any) -> Any:
        like = self.tensor
        return type(like).from_local(
            super().imitate(values),
            like.device_mesh,
            like.placements,
            shape=like.shape,
            stride=like.stride(),
        )
