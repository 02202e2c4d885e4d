"""Draws into, or like, tensors that are not row-major.

On `native` a value belongs to its index, whatever the strides. PyTorch fills a tensor in the order
of its memory, so on its streams the values depend on the strides. The stream must be known first.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from tensorand._core import _layouts
from tensorand._core._arrays import Array
from tensorand._core._errors import FailedPreconditionError
from tensorand._core._seeds import stream_name
from tensorand._core._values import Recipe
from tensorand._interop._foreign import Foreign, adapt
from tensorand._requests import _specs
from tensorand._requests._specs import DeliveryOptions, Spec
from tensorand.v1 import tensor_pb2

_ROW_MAJOR = tensor_pb2.LAYOUT_ROW_MAJOR


def for_stream(spec: Spec, stream: str) -> Spec:
    """The same draw as one that the kernels can make, and a step that finishes it."""
    tensor, name = spec.strided, stream_name(stream)
    if tensor is None:
        return spec
    fills_a_part = spec.out is not None and bool(spec.selection.WhichOneof("part"))
    if name == "native" or (fills_a_part and tensor.part is None):
        fitted = _by_index(spec, in_place=name == "native")
    elif name.startswith("torch-"):
        fitted = _as_pytorch(spec, tensor, name)
    elif spec.out is None:
        fitted = _in_order(spec, range(len(spec.shape)))  # Paddle's own results are row-major.
    else:
        raise tensor.refuse(
            f"{name} fills only row-major tensors; draw one of this shape, and copy it in"
        )
    return dataclasses.replace(fitted, strided=None, assumed_stream=name)


def check_stream(spec: Spec, recipe: tensor_pb2.Recipe) -> None:
    if spec.assumed_stream and spec.assumed_stream != stream_name(recipe.stream):
        error = FailedPreconditionError(
            f"stream: was changed from {spec.assumed_stream} to {recipe.stream} during the draw"
        )
        error.recipe = Recipe.from_proto(recipe)
        raise error


def for_recipe(
    recipe: Recipe, operands: Mapping[str, Any] | None, options: DeliveryOptions
) -> Spec:
    """A recipe has settled which value has which index."""
    spec = _specs.for_recipe(recipe, operands, options)
    return _by_index(spec, in_place=stream_name(recipe.stream) == "native")


def _by_index(spec: Spec, in_place: bool) -> Spec:
    """With `in_place`, the kernels write in any layout that they have."""
    out = spec.out
    if out is None or spec.strided is None:
        return spec
    if in_place and _layouts.recognise(out.dense.shape, out.strides()):
        return spec
    return _through(_in_order(spec, range(len(spec.shape))), out, out.dense)


def _in_order(spec: Spec, order: Sequence[int]) -> Spec:
    request = spec.copy_request()
    request.delivery.layout = _ROW_MAJOR
    shape = request.tensor.shape[:] = [spec.shape[i] for i in order]
    return dataclasses.replace(spec, request=request, shape=shape)


def _through(spec: Spec, out: Foreign, view: Any) -> Spec:
    """Fills `view`, which has the memory of `out`, by way of a copy if it is not row-major."""
    target = adapt(out.name, view)
    direct = _layouts.recognise(view.shape, target.strides()) == _ROW_MAJOR

    def finish(values: Any) -> Any:
        if not direct:
            out.assign(view, values)
        out.written()
        return out.tensor

    filled = target if direct else adapt(out.name, out.empty_like(view))
    return dataclasses.replace(spec, out=filled, finish=finish)


def _as_pytorch(spec: Spec, tensor: Foreign, stream: str) -> Spec:
    shape, strides, drawn = tensor.dense.shape, tensor.strides(), spec.request.tensor
    order = _layouts.memory_order(shape, strides)
    permuted = order != tuple(range(len(shape)))
    # PyTorch makes a tensor that is like another without its gaps.
    noncontiguous = permuted or spec.out is not None
    distribution = drawn.WhichOneof("distribution")
    span = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    has_gaps = spec.out is not None and span + 1 > tensor.dense.nbytes / tensor.dense.itemsize
    for refused, cause in [
        (tuple(shape) != tuple(spec.shape) and tensor.part is None, "another shape than the draw"),
        (min(strides) < 0, "negative strides"),
        (permuted and spec.selection.WhichOneof("part"), "transposed strides and a selection"),
        (permuted and drawn.HasField("diagonal"), "transposed strides and a diagonal"),
        (permuted and distribution == "permutation", "transposed strides for a permutation"),
        (noncontiguous and distribution == "truncated_normal", "strides for a truncated normal"),
        (tensor.part is not None, "a shard that is not row-major"),
        (stream == "torch-cuda" and has_gaps and span * tensor.dense.itemsize >= 2**31 - 1,
         "gaps over more than 2 GiB"),
    ]:  # fmt: skip
        if refused:
            raise tensor.refuse(f"has {cause}, which {stream} cannot serve; use a row-major tensor")

    spec = _in_order(spec, order)
    spec.request.tensor.noncontiguous = (
        noncontiguous and distribution == "normal" and stream == "torch-cpu"
    )
    if spec.out is not None:
        return _through(spec, spec.out, tensor.transposed(tensor.dense, order))

    def finish(values: Any) -> Any:
        result = tensor.transposed(values, [order.index(i) for i in range(len(order))])
        if isinstance(values, Array):
            result.info = values.info
        return result

    return dataclasses.replace(spec, finish=finish if permuted else None)
