"""Tensors that stay in a server's memory."""

from __future__ import annotations

import contextlib
import weakref
from datetime import datetime, timezone
from typing import Any, NoReturn

import numpy as np

from tensorand._core import _arguments, _arrays, _dlpack, _selections
from tensorand._core._arrays import Array, Form, TensorInfo
from tensorand._core._errors import Error, FailedPreconditionError
from tensorand._core._native import kernels
from tensorand._remote._call import Call
from tensorand._remote._connection import Connection
from tensorand._remote._transfer import Transfer
from tensorand._remote._transports import Asyncio, Blocking, operation
from tensorand._requests._specs import Spec
from tensorand.v1 import service_pb2, tensor_pb2


class MappedTensor:
    """A held tensor's GPU memory, for `torch.from_dlpack` and its kin.

    It stays mapped until this object and every tensor made from it have gone.
    """

    def __init__(self, mapping: kernels.GpuMapping, form: Form) -> None:
        self._gpu = mapping.gpu
        # Only ever a label for the address: reading it on the CPU would fault.
        self._label = form.view(_arrays.bytes_at(mapping.address, form.size_bytes, mapping))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a mapping belongs to one process; send the held tensor, and map it there")

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CUDA, self._gpu

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # The server has finished writing, so no stream has anything to wait for.
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a mapped tensor is offered only in place")
        versioned = {} if max_version is None else {"max_version": max_version}
        return _dlpack.export(self._label, self._gpu, **versioned)


class Held:
    """What HeldTensor and AsyncHeldTensor share.

    Attributes:
        handle: Opaque; good only in its namespace, on the server that made it.
        device: Where the tensor lies.
        expire_time: When the lease ends.
    """

    def __init__(
        self,
        connection: Connection,
        server: int,
        namespace: str,
        reply: service_pb2.HeldTensor,
        spec: Spec,
    ) -> None:
        self._connection = connection
        self._server = server
        self._names: dict[str, Any] = {"namespace": namespace, "handle": reply.handle}
        self._whole = tuple(reply.info.shape)
        self._dropped = spec.dropped
        self._form = Form.of(reply.info, spec.dropped)
        self._mappings: weakref.WeakSet[kernels.GpuMapping] = weakref.WeakSet()
        self.handle: str = reply.handle
        self.device: str = reply.device
        self.shape: tuple[int, ...] = self._form.shape
        self.dtype: np.dtype[Any] = self._form.dtype
        self.info = TensorInfo.from_proto(reply.info)
        self.expire_time: datetime = reply.expire_time.ToDatetime(timezone.utc)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_mappings"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _mappings=weakref.WeakSet())

    def _call(self) -> Call:
        return Call(self._connection, only=self._server)

    @operation
    async def read(self, select: Any = ...) -> Array:
        """Reads all of it, or what integers and slices select. `held[select]` does the same."""
        chosen, dropped = _selections.to_box(select, self.shape)
        ranges = list(chosen.ranges)
        ranges += [tensor_pb2.Range() for _ in self.shape[len(ranges) :]]
        for dimension in self._dropped:
            ranges.insert(dimension, tensor_pb2.Range())
        kept = [i for i in range(len(self._whole)) if i not in self._dropped]
        all_dropped = [*self._dropped, *(kept[i] for i in dropped)]

        spec = Spec(service_pb2.DrawRequest(), self._whole, tensor_pb2.Selection(), all_dropped)
        request = service_pb2.ReadHeldRequest(**self._names, box={"ranges": ranges})
        result: Array = await Transfer(self._call(), spec).read_held(request)
        return result

    __getitem__ = read
    __iter__ = None  # Indexing would otherwise make it iterable, at a call for each row.

    @operation
    async def map(self) -> MappedTensor:
        """Maps a tensor on a GPU of this machine, without a copy. The server needs --cuda-ipc.

        Drop what is made from the mapping before the tensor is released or its lease ends.
        """
        mapping = next(iter(self._mappings), None)
        if mapping is None:
            request = service_pb2.ExportHeldRequest(**self._names)
            mapping = kernels.GpuMapping.of(await self._call().ask("ExportHeld", request))
            self._mappings.add(mapping)
        return MappedTensor(mapping, self._form)

    @operation
    async def renew(self, lease: float | None = None) -> None:
        """Starts the lease again, for this many seconds; a minute if None."""
        duration = None if lease is None else _arguments.duration("lease", lease)
        request = service_pb2.RenewHeldRequest(**self._names, lease=duration)
        reply = await self._call().ask("RenewHeld", request)
        self.expire_time = reply.expire_time.ToDatetime(timezone.utc)

    @operation
    async def release(self) -> None:
        """Frees the tensor. It is no error if it has gone already."""
        await self._release()

    async def _release(self) -> None:
        if self._mappings:
            raise FailedPreconditionError("handle: is still mapped; drop the tensors that use it")
        await self._call().ask("ReleaseHeld", service_pb2.ReleaseHeldRequest(**self._names))

    async def _leave(self, failing: bool) -> None:
        # The lease frees it in the end, and the block's own error matters more.
        with contextlib.suppress(Error) if failing else contextlib.nullcontext():
            await self._release()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.dtype}{list(self.shape)} on {self.device}>"


class HeldTensor(Held, Blocking):
    """A tensor in a server's memory. As a context manager, it is released at the end."""

    def __enter__(self) -> HeldTensor:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._transport.run(self._leave(failure is not None))


class AsyncHeldTensor(Held, Asyncio):
    """HeldTensor for asyncio."""

    async def __aenter__(self) -> AsyncHeldTensor:
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        await self._leave(failure is not None)
