"""The memory that a draw fills, and what the caller then gets."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorand._core import _arguments, _arrays, _layouts, _native
from tensorand._core._arrays import Form, TensorInfo
from tensorand._interop._foreign import Foreign, Memory
from tensorand._requests import _strided
from tensorand._requests._specs import Spec
from tensorand.v1 import tensor_pb2


def check_out(out: Foreign, form: Form) -> Memory:
    """Asks for its memory again, because it may have been resized or freed since the spec."""
    shape = tuple(out.dense.shape)
    dtype = _arguments.NUMPY_DTYPES[_arguments.dtype(out.dense.dtype, "out")]
    if (shape, dtype) != (form.shape, form.dtype):
        raise out.refuse(
            f"is {dtype}{list(shape)}, but the draw gives {form.dtype}{list(form.shape)}"
        )
    if not _layouts.same_order(shape, out.strides(), form.strides):
        raise out.refuse("its strides are not those of the draw's layout")
    return out.memory()


class Destination:
    """The spec's `out`, or else new memory. Only a local expansion can fill a GPU's."""

    def __init__(self, spec: Spec, measured: tensor_pb2.TensorInfo, local: bool = False) -> None:
        self._spec = spec
        self._form = Form.of(measured, spec.dropped)
        self._tensor, self._memory = spec.out, None
        if spec.out is not None:
            memory = check_out(spec.out, self._form)
            self._memory = dataclasses.replace(memory, cuda_stream=spec.cuda_stream)
        elif local and spec.template is not None:
            self._tensor = spec.template.empty_on_gpu(self._form)
            self._memory = self._tensor.memory() if self._tensor else None
        self.bytes: NDArray[np.uint8] = (
            self._form.allocate()
            if self._memory is None
            else _arrays.bytes_at(self._memory.address, self._form.size_bytes, self._tensor)
        )

    @property
    def device(self) -> str:
        gpu = self._memory.gpu if self._memory else None
        return "cpu" if gpu is None else f"gpu:{gpu}"

    def memory(self) -> _native.Memory:
        memory = self._memory or Memory(self.bytes.ctypes.data)
        gpu = -1 if memory.gpu is None else memory.gpu
        return memory.address, self._form.size_bytes, gpu, memory.cuda_stream, None

    def result(self, info: tensor_pb2.TensorInfo) -> Any:
        _strided.check_stream(self._spec, info.recipe)
        values = self._values(info)
        return values if self._spec.finish is None else self._spec.finish(values)

    def _values(self, info: tensor_pb2.TensorInfo) -> Any:
        out, template = self._spec.out, self._spec.template
        if out is not None:
            out.written()
            return out.tensor
        if self._tensor is not None:
            values = self._tensor.tensor
        else:
            values = self._form.view(self.bytes)
            values.info = TensorInfo.from_proto(info)
        return values if template is None else template.imitate(values)
