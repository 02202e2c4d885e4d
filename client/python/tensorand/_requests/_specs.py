"""A draw, written down. Building one makes no call."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from tensorand._core import _arguments, _layouts, _seeds, _selections
from tensorand._core._errors import FailedPreconditionError, InvalidArgumentError
from tensorand._core._selections import Block
from tensorand._core._values import Recipe
from tensorand._interop import _foreign
from tensorand._interop._foreign import Foreign
from tensorand._requests import _operands
from tensorand.v1 import service_pb2, tensor_pb2


class DeliveryOptions(TypedDict, total=False):
    """What is computed and where. None of these changes a value, or the state afterwards."""

    select: Any
    layout: Any
    run_on: Any
    no_fallback: bool
    out: Any


class DrawOptions(DeliveryOptions, total=False):
    """The keyword arguments of every draw. None is the same as leaving one out."""

    dtype: Any
    diagonal: tuple[int, int] | tuple[int, int, float] | None
    device: Any
    index: int | None
    seed: int | Sequence[int] | None
    stream: str | None
    offset: int | None
    label: str | None
    op_seed: int | None
    arithmetic: str | None
    request_id: str | None
    local: bool


@dataclass(frozen=True, repr=False)
class Spec:
    """A draw that has not been made, from `tensorand.spec`. Its attributes are not public."""

    request: service_pb2.DrawRequest
    shape: Sequence[int]  # of the logical tensor, also where examples give it
    selection: tensor_pb2.Selection  # likewise
    dropped: Sequence[int] = ()  # dimensions that an integer index takes out of the result
    out: Foreign | None = None
    cuda_stream: int = 0  # that was current for `out`
    template: Foreign | None = None  # the example that the result imitates
    local: bool = False
    # `out` or the template, if it is not row-major and nothing else has chosen the layout. The spec
    # must then go through _strided, which sets the last two.
    strided: Foreign | None = None
    assumed_stream: str = ""
    finish: Callable[[Any], Any] | None = None

    def __repr__(self) -> str:
        return f"<Spec {self.request.tensor.WhichOneof('distribution')}{list(self.shape)}>"

    def copy_request(self) -> service_pb2.DrawRequest:
        request = service_pb2.DrawRequest()
        request.CopyFrom(self.request)
        return request

    def check_not_captured(self) -> None:
        """For a draw from a state, whose position a CUDA graph would keep for every replay."""
        tensor = self.out or self.template
        if tensor and not self.request.source.HasField("own_seed") and tensor.is_capturing():
            raise FailedPreconditionError(
                f"{tensor.name}: a CUDA graph is being captured, and every replay would give the "
                "same values; draw before each replay, or give seed= or a recipe to repeat them"
            )

    def require_plain(self, call: str) -> None:
        """For calls that can neither fill `out` nor expand in this process."""
        if self.out is not None or self.local:
            raise InvalidArgumentError(f"{'out' if self.out else 'local'}: {call} cannot take it")


def checked(spec: object) -> Spec:
    if not isinstance(spec, Spec):
        raise _arguments.refusal("spec", spec, "a draw such as tensorand.spec.normal((3, 4))")
    return spec


def for_draw(tensor: tensor_pb2.TensorSpec, shape: Any, like: Any, options: DrawOptions) -> Spec:
    """`tensor` has only its distribution. `like` is None, a tensor or a list of tensors."""
    _arguments.check_keywords(options, DrawOptions.__optional_keys__)
    request = service_pb2.DrawRequest(
        tensor=tensor,
        source=_source(options),
        request_id=_arguments.text("request_id", options.get("request_id")),
    )
    request.tensor.dtype = _arguments.dtype(options.get("dtype"))
    if (diagonal := options.get("diagonal")) is not None:
        request.tensor.diagonal.CopyFrom(_diagonal(diagonal))

    out = _out(options)
    if out is not None and not request.tensor.dtype:
        request.tensor.dtype = _arguments.dtype(out.dense.dtype, "out")
    template = None
    if like is not None:
        template, shape = _add_examples(like, request)
    elif shape is None and out is not None and options.get("select") is None:
        shape = out.tensor.shape
    elif shape is None:
        raise InvalidArgumentError("shape: is required; () is a scalar")
    sizes = _arguments.shape(shape)
    if like is None:
        request.tensor.shape.extend(sizes)
    return _deliver(request, sizes, out, template, options, bool(options.get("local")))


def for_recipe(
    recipe: Recipe, operands: Mapping[str, Any] | None, options: DeliveryOptions
) -> Spec:
    _arguments.check_keywords(options, DeliveryOptions.__optional_keys__)
    whole = _operands.supplied(Recipe._unwrap("recipe", recipe), operands)
    request = service_pb2.DrawRequest(tensor=whole.tensor)
    return _deliver(request, list(request.tensor.shape), _out(options), None, options, False)


def own_seed(seed: Any, stream: Any, offset: Any, label: Any) -> service_pb2.OwnSeed:
    return service_pb2.OwnSeed(
        **_seeds.fields(seed, stream),
        stream=_arguments.text("stream", stream),
        offset=0 if offset is None else _arguments.integer("offset", offset, _arguments.UINT64),
        label=None if label is None else _arguments.label(label),
    )


def _diagonal(diagonal: Any) -> tensor_pb2.Diagonal:
    if not isinstance(diagonal, tuple | list) or len(diagonal) not in (2, 3):
        raise _arguments.refusal("diagonal", diagonal, "(num, step) or (num, step, value)")
    num, step, *value = diagonal
    return tensor_pb2.Diagonal(
        num=_arguments.integer("diagonal", num),
        step=_arguments.integer("diagonal", step),
        value=_arguments.real("diagonal", value[0]) if value else None,
    )


def _source(options: DrawOptions) -> service_pb2.Source:
    source = service_pb2.Source(
        device=_arguments.device("device", options.get("device")),
        arithmetic=_arguments.arithmetic(options.get("arithmetic")),
    )
    if (op_seed := options.get("op_seed")) is not None:
        source.op_seed = _arguments.integer("op_seed", op_seed)
    index, seed = options.get("index"), options.get("seed")
    details = {name: options.get(name) for name in ("stream", "offset", "label")}
    if seed is not None:
        if index is not None:
            raise InvalidArgumentError("index: cannot be given with a seed, which uses no state")
        source.own_seed.CopyFrom(own_seed(seed, **details))
    elif given := [name for name, value in details.items() if value is not None]:
        raise InvalidArgumentError(f"{given[0]}: needs seed=; a state has its own")
    elif index is not None:
        source.index = _arguments.integer("index", index)
    return source


def _out(options: DeliveryOptions) -> Foreign | None:
    if options.get("out") is None:
        return None
    out = _foreign.adapt("out", options["out"])
    if out.part is not None and not isinstance(out.part, Block):
        raise out.refuse("must be dense; the *_like calls draw at a sparse pattern")
    if out.part is not None and options.get("select") is not None:
        raise InvalidArgumentError("select: cannot be given when out is a DTensor")
    return out


def _add_examples(like: Any, request: service_pb2.DrawRequest) -> tuple[Foreign, Any]:
    """Returns the example that the result imitates, and the shape that the examples give."""
    tensors = like if isinstance(like, list | tuple) else [like]
    if not tensors:
        raise InvalidArgumentError("like: needs at least one tensor")
    examples = [_foreign.adapt("like", tensor) for tensor in tensors]

    def priority(example: Foreign) -> tuple[bool, bool, bool]:
        dense = example.part is None
        return isinstance(example.part, Block), not dense, dense and example.device != "cpu"

    template = max(reversed(examples), key=priority)
    for example in examples:
        shape = _arguments.shape(tuple(example.tensor.shape))
        added = request.like.add(device=example.device, shape=shape)
        if not request.tensor.dtype:
            added.dtype = _arguments.dtype(example.dense.dtype, "like")
        layout = _layouts.recognise(example.dense.shape, example.strides())
        added.layout = layout or tensor_pb2.LAYOUT_ROW_MAJOR
        # The other patterns would lose, so they need not travel.
        if example is template and example.part is not None:
            added.selection.CopyFrom(example.part._to_proto(shape))
    dtype = request.tensor.dtype or request.like[-1].dtype
    template.check_can_hold(_arguments.NUMPY_DTYPES[dtype])
    return template, tuple((template if template.part else examples[-1]).tensor.shape)


def _deliver(
    request: service_pb2.DrawRequest,
    shape: Sequence[int],
    out: Foreign | None,
    template: Foreign | None,
    options: DeliveryOptions,
    local: bool,
) -> Spec:
    delivery = request.delivery
    delivery.layout = _arguments.layout(options.get("layout"))
    delivery.run_on = _arguments.device("run_on", options.get("run_on"))
    delivery.no_fallback = bool(options.get("no_fallback"))

    select, cuda_stream = options.get("select"), 0
    model = out or template
    layout = _layouts.recognise(model.dense.shape, model.strides()) if model else None
    is_strided = layout != tensor_pb2.LAYOUT_ROW_MAJOR and not delivery.layout
    if out is not None:
        select, memory = out.part or select, out.memory()
        if _layouts.may_overlap(out.dense.shape, out.strides()):
            raise out.refuse("some of its elements may share memory")
        delivery.layout = delivery.layout or layout or tensor_pb2.LAYOUT_ROW_MAJOR
        local, cuda_stream = local or memory.gpu is not None, memory.cuda_stream

    dropped: Sequence[int] = ()
    selection = delivery.selection
    if select is not None:
        selection, dropped = _selections.to_proto(select, shape)
        delivery.selection.CopyFrom(selection)
        if template is not None and template.part is not None:
            template = template.dense_kin()
    elif template is not None and template.part is not None:
        selection = next(one.selection for one in request.like if one.HasField("selection"))
    strided = model if is_strided else None
    return Spec(request, shape, selection, dropped, out, cuda_stream, template, local, strided)
