"""Draws that this process expands, with the server's own kernels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tensorand import _arguments, _native, _operands, _strided
from tensorand._arrays import Array
from tensorand._destination import Destination
from tensorand._errors import Error
from tensorand._specs import DeliveryOptions, Spec
from tensorand._values import Recipe
from tensorand.v1 import service_pb2, tensor_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


def reservation(
    request: service_pb2.DrawRequest, run_on: str, pinned: tensor_pb2.TensorSpec | None = None
) -> service_pb2.ReserveRequest:
    """What reserves the draw. Its arithmetic is the default of `run_on`, if that is given."""
    reserve = service_pb2.ReserveRequest(
        request_id=request.request_id,
        tensor=pinned or request.tensor,
        source=request.source,
        like=request.like,
    )
    if run_on and not reserve.source.arithmetic:
        on_gpu = run_on.strip().lower().partition(":")[0] in ("gpu", "cuda")
        reserve.source.arithmetic = _arguments.arithmetic("hardware" if on_gpu else "portable")
    return reserve


class LocalDraw:
    """Checks and allocates when it is made, so that nothing is reserved for a draw that fails."""

    def __init__(self, spec: Spec) -> None:
        request = _native.apply_examples(spec.request) if spec.request.like else spec.request
        self._tensor, self._delivery = request.tensor, request.delivery
        self._measured = _native.measure(request)
        self._destination = Destination(spec, self._measured, local=True)
        self._buffer = self._destination.buffer()
        _native.check_buffer(self._measured, self._delivery.run_on, self._buffer)
        run_on = self._delivery.run_on or self._destination.device
        pinned = self._measured.recipe.tensor if request.tensor.operands else None
        self.reservation = reservation(request, run_on, pinned)
        # Whether it asks for something that only some streams can give.
        self.needs_rehearsal = (
            self._measured.layout != tensor_pb2.LAYOUT_ROW_MAJOR
            or self._delivery.no_fallback
            or request.source.arithmetic == tensor_pb2.ARITHMETIC_HARDWARE
        )

    def rehearse(self, stream: str) -> None:
        """Expands none of the bytes of the same draw from another seed."""
        request = service_pb2.ReserveRequest()
        request.CopyFrom(self.reservation)
        request.source.own_seed.CopyFrom(service_pb2.OwnSeed(seed=0, stream=stream))
        nothing = service_pb2.ExpandRequest(
            recipe=_native.plan(request),
            delivery=self._delivery,
            start_byte=self._measured.size_bytes,
        )
        _operands.restore(self._tensor, nothing.recipe)
        _native.expand(nothing, _native.Buffer(device=self._buffer.device))

    def fill(self, recipe: tensor_pb2.Recipe) -> tensor_pb2.TensorInfo:
        """The long step, for any thread."""
        request = service_pb2.ExpandRequest(recipe=recipe, delivery=self._delivery)
        _operands.restore(self._tensor, request.recipe)
        try:
            return _native.expand(request, self._buffer)
        except (Error, KeyboardInterrupt) as error:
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
