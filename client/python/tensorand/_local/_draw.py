"""Draws that this process expands, with the server's own kernels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tensorand._core import _native
from tensorand._core._arrays import Array
from tensorand._core._errors import Error
from tensorand._core._values import Recipe
from tensorand._requests import _operands, _strided
from tensorand._requests._destination import Destination
from tensorand._requests._specs import DeliveryOptions, Spec
from tensorand.v1 import service_pb2, tensor_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


def reservation(
    request: service_pb2.DrawRequest, pinned: tensor_pb2.TensorSpec | None = None
) -> service_pb2.ReserveRequest:
    return service_pb2.ReserveRequest(
        request_id=request.request_id,
        tensor=pinned or request.tensor,
        source=request.source,
        like=request.like,
    )


class LocalDraw:
    """Checks and allocates when it is made, so that nothing is reserved for a draw that fails."""

    def __init__(self, spec: Spec) -> None:
        request = _native.apply_examples(spec.request) if spec.request.like else spec.request
        self._spec, self._tensor, self._delivery = spec, request.tensor, request.delivery
        self._allocate(request)
        pinned = self._measured.recipe.tensor if request.tensor.operands else None
        self.reservation = reservation(request, pinned)
        # Whether it asks for something that only some streams can give.
        self.needs_rehearsal = (
            self._measured.layout != tensor_pb2.LAYOUT_ROW_MAJOR or self._delivery.no_fallback
        )

    def _allocate(self, request: service_pb2.DrawRequest) -> None:
        self._measured = _native.measure(request)
        self._destination = Destination(self._spec, self._measured, local=True)
        self._buffer = self._destination.buffer()
        _native.check_buffer(self._measured, self._delivery.run_on, self._buffer)

    def _expansion(self, recipe: tensor_pb2.Recipe) -> service_pb2.ExpandRequest:
        request = service_pb2.ExpandRequest(recipe=recipe, delivery=self._delivery)
        _operands.restore(self._tensor, request.recipe)
        # A draw with no dtype gets its stream's, which a server tells only as it reserves.
        if recipe.tensor.dtype not in (self._measured.dtype, tensor_pb2.DTYPE_UNSPECIFIED):
            tensor = request.recipe.tensor
            self._allocate(service_pb2.DrawRequest(tensor=tensor, delivery=self._delivery))
        return request

    def rehearse(self, stream: str) -> None:
        """Expands none of the bytes of the same draw from another seed."""
        request = service_pb2.ReserveRequest()
        request.CopyFrom(self.reservation)
        request.source.own_seed.CopyFrom(service_pb2.OwnSeed(seed=0, stream=stream))
        nothing = self._expansion(_native.plan(request))
        nothing.start_byte = self._measured.size_bytes
        _native.expand(nothing, _native.Buffer(device=self._buffer.device))

    def fill(self, recipe: tensor_pb2.Recipe) -> tensor_pb2.TensorInfo:
        """The long step, for any thread."""
        try:
            request = self._expansion(recipe)
            return _native.expand(request, self._buffer)
        except (Error, KeyboardInterrupt, MemoryError) as error:
            vars(error)["recipe"] = Recipe.from_proto(recipe)
            raise

    def result(self, info: tensor_pb2.TensorInfo) -> Any:
        return self._destination.result(info)


def expand(
    recipe: Recipe, *, operands: Mapping[str, Any] | None = None, **options: Unpack[DeliveryOptions]
) -> Array:
    """Turns a recipe into values, in this process. With `out=`, fills and returns `out`.

    `operands` has, by name, the parameters that the draw was given as tensors.
    """
    draw = LocalDraw(_strided.for_recipe(recipe, operands, options))
    result: Array = draw.result(draw.fill(recipe.to_proto()))
    return result
