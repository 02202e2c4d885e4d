"""Draws that this process expands, with the server's own kernels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tensorand._core._arrays import Array
from tensorand._core._errors import Error
from tensorand._core._native import kernels, note_recipe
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

    def __init__(self, spec: Spec, stream: str = "") -> None:
        self._spec = spec
        self.request = kernels.apply_examples(spec.request) if spec.request.like else spec.request
        self._allocate(self.request, stream)

    def _allocate(self, request: service_pb2.DrawRequest, stream: str) -> None:
        self._measured = kernels.measure(request, stream)
        self._destination = Destination(self._spec, self._measured, local=True)
        self.memory = self._destination.memory()

    def result(self, info: tensor_pb2.TensorInfo) -> Any:
        return self._destination.result(info)

    # The rest is for a recipe that is reserved elsewhere.

    def reservation(self) -> service_pb2.ReserveRequest:
        address, device = self.memory[0], self._destination.device
        kernels.check_memory(self._measured, self.request.delivery, address, device)
        return reservation(self.request, self._measured.recipe.tensor)

    @property
    def needs_rehearsal(self) -> bool:
        """Whether it asks for something that only some streams can give."""
        is_row_major = self._measured.layout == tensor_pb2.LAYOUT_ROW_MAJOR
        return not is_row_major or self.request.delivery.no_fallback

    def rehearse(self, stream: str) -> None:
        request = service_pb2.DrawRequest()
        request.CopyFrom(self.request)
        request.delivery.run_on = request.delivery.run_on or self._destination.device
        kernels.rehearse(request, stream)

    def fill(self, recipe: tensor_pb2.Recipe) -> tensor_pb2.TensorInfo:
        """The long step, for any thread."""
        try:
            request = service_pb2.ExpandRequest(recipe=recipe, delivery=self.request.delivery)
            _operands.restore(self.request.tensor, request.recipe.tensor)
            # A draw with no dtype gets its stream's, which a server tells only as it reserves.
            if recipe.tensor.dtype not in (self._measured.dtype, tensor_pb2.DTYPE_UNSPECIFIED):
                self._allocate(self.request, recipe.stream)
            draw = kernels.begin_expansion(request, self.memory)
            draw.run()
            return draw.info
        except (Error, KeyboardInterrupt, MemoryError) as error:
            note_recipe(error, recipe)
            raise


def expand(
    recipe: Recipe, *, operands: Mapping[str, Any] | None = None, **options: Unpack[DeliveryOptions]
) -> Array:
    """Turns a recipe into values, in this process. With `out=`, fills and returns `out`.

    `operands` has, by name, the parameters that the draw was given as tensors.
    """
    draw = LocalDraw(_strided.for_recipe(recipe, operands, options))
    result: Array = draw.result(draw.fill(recipe.to_proto()))
    return result
