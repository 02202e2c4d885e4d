"""Receives one tensor: checks each piece, and resumes a broken stream where it stopped."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorand._core import _arguments, _selections
from tensorand._core._errors import Error
from tensorand._core._values import Recipe
from tensorand._remote._call import Call, DamagedError
from tensorand._remote._chunks import Chunk
from tensorand._requests import _operands
from tensorand._requests._destination import Destination
from tensorand._requests._specs import Spec
from tensorand.v1 import service_pb2, tensor_pb2

# gRPC's limit on a message, less room for the largest recipe.
_LARGEST_UNARY = (4 << 20) - (64 << 10)
_LARGEST_ELEMENT = 16


def _damaged(how: str) -> DamagedError:
    return DamagedError(f"the tensor was damaged on its way: {how}")


class Transfer:
    def __init__(self, call: Call, spec: Spec) -> None:
        self._call = call
        self._spec = spec
        self._info = tensor_pb2.TensorInfo()
        self._destination: Destination | None = None
        self._received = 0

    async def fetch(
        self, method: str, request: service_pb2.DrawRequest | service_pb2.ExpandRequest
    ) -> Any:
        """`method` is Draw or Expand."""

        async def attempt() -> None:
            if self._destination is not None:
                await self._resume()
            elif self._surely_fits_one_message():
                self._accept_whole(await self._call.unary(method, request))
            else:
                await self._call.stream(f"Stream{method}", request, self._accept_chunk)

        return await self._complete(attempt)

    async def finish(self, tensor: tensor_pb2.Tensor) -> Any:
        """Takes one tensor of a batch, and expands its recipe again if its data is wanting."""
        self._begin(tensor.info)
        try:
            self._accept_whole(tensor)
            return self._result()
        except DamagedError:
            return await self._complete(self._resume)

    async def read_held(self, request: service_pb2.ReadHeldRequest) -> Any:
        async def attempt() -> None:
            request.start_byte = self._received
            await self._call.stream("ReadHeld", request, self._accept_chunk)

        return await self._complete(attempt)

    async def _complete(self, attempt: Callable[[], Awaitable[None]]) -> Any:
        reserved = None

        async def to_the_end() -> Any:
            nonlocal reserved
            try:
                await attempt()
                return self._result()
            except Error as error:
                if self._info.HasField("recipe"):
                    reserved = Recipe.from_proto(self._info.recipe)
                reserved = error.recipe = error.recipe or reserved
                raise

        return await self._call.retry(to_the_end)

    def _surely_fits_one_message(self) -> bool:
        dtype = _arguments.NUMPY_DTYPES.get(self._spec.request.tensor.dtype)
        width = _LARGEST_ELEMENT if dtype is None else dtype.itemsize
        elements = _selections.most_elements(self._spec.selection, self._spec.shape)
        return elements * width <= _LARGEST_UNARY

    async def _resume(self) -> None:
        """Any device gives the same bytes, so the CPU, which every replica has, will often do."""
        info, asked = self._info, self._spec.request.delivery
        delivery = service_pb2.Delivery(
            selection=self._spec.selection,
            layout=info.layout,
            run_on=asked.run_on,
            no_fallback=asked.no_fallback,
        )
        if asked.no_fallback:
            delivery.run_on = info.device
        rest = service_pb2.ExpandRequest(
            recipe=info.recipe, delivery=delivery, start_byte=self._received
        )
        _operands.restore(self._spec.request.tensor, rest.recipe.tensor)
        _operands.cut(rest.recipe.tensor, self._spec.selection)
        self._call.spare(rest.recipe.tensor, self._spec.request.tensor)
        await self._call.stream("StreamExpand", rest, self._accept_chunk)

    def _begin(self, info: tensor_pb2.TensorInfo) -> Destination:
        if not info.HasField("recipe"):
            raise _damaged("it has no recipe")
        self._info.CopyFrom(info)
        self._destination = Destination(self._spec, info)
        return self._destination

    def _accept_whole(self, tensor: tensor_pb2.Tensor) -> None:
        self._accept(tensor, np.frombuffer(tensor.data, np.uint8), 0)

    def _accept_chunk(self, chunk: Chunk) -> None:
        self._accept(chunk.fields, chunk.data, chunk.fields.start_byte)

    def _accept(
        self, piece: tensor_pb2.Tensor | tensor_pb2.TensorChunk, data: NDArray[np.uint8], start: int
    ) -> None:
        # Imported here so that the stock stubs, which live in this package, do not need it.
        import google_crc32c

        destination = self._destination or self._begin(piece.info)
        end = start + len(data)
        if google_crc32c.value(data) != piece.crc32c:
            raise _damaged("its CRC32C does not match")
        if start != self._received or end > self._info.size_bytes:
            raise _damaged("a chunk is out of place")
        destination.bytes[start:end] = data
        self._received = end
        if end > start:
            self._call.note_progress()

    def _result(self) -> Any:
        if self._destination is None or self._received != self._info.size_bytes:
            raise _damaged("it ends early")
        return self._destination.result(self._info)
