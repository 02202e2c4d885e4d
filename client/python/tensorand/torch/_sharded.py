"""Gives each rank of a DTensor its part of the tensor that one process would have drawn."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Replicate

from tensorand._intercept._patches import patched_entries
from tensorand._interop._dtensor_block import ranges_of
from tensorand.torch._agreement import check_seed_on
from tensorand.torch._compat import LOCAL_TENSOR, dtensor, pytree, schema_of
from tensorand.torch._errors import UnservedError
from tensorand.torch._fill import Whole, as_shard_of
from tensorand.torch._positions import default_generator
from tensorand.torch._session import sessions
from tensorand.torch._steps import followed_splits

_ELEMENTWISE = (
    *("uniform_", "normal_", "exponential_", "bernoulli_", "random_", "log_normal_"),
    *("cauchy_", "geometric_"),
    *("normal", "bernoulli", "native_dropout", "rand_like", "randn_like", "randint_like"),
)


def _whole(spec: Any) -> Whole:
    ranges = ranges_of("tensor", spec.shape, spec.mesh, spec.placements)
    return Whole(spec.shape, spec.stride, ranges)


def _check(mesh: Any, generator: torch.Generator | None = None) -> None:
    if mesh.device_type not in sessions[-1].sources:
        raise UnservedError(
            f"tensor: a DTensor on {mesh.device_type} needs a stream for that device"
        )
    seed = (generator or default_generator(torch.device(mesh.device_type))).initial_seed()
    check_seed_on("tensor", seed, mesh)


def _strides_drawn(operator: Any, first: DTensor, kwargs: dict[str, Any]) -> tuple[int, ...]:
    if schema_of(operator).is_mutable or operator is torch.ops.aten.native_dropout.default:
        return first.stride()
    usual = torch.preserve_format if "_like" in str(operator) else torch.contiguous_format
    model = torch.empty_strided(first.shape, first.stride(), device="meta")
    return torch.empty_like(model, memory_format=kwargs.get("memory_format") or usual).stride()


def _draw(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    sharded = [one for one in (*args, *kwargs.values()) if isinstance(one, DTensor)]
    first, mesh = sharded[0], sharded[0].device_mesh
    _check(mesh, kwargs.get("generator"))
    in_place = schema_of(operator).is_mutable
    whole_rows = operator.overloadpacket is torch.ops.aten.multinomial
    placements = [
        Replicate() if whole_rows or (one.is_partial() and not in_place) else one
        for one in first.placements
    ]
    broadcast = torch.broadcast_shapes(*(one.shape for one in sharded))
    if broadcast != first.shape or "out" in kwargs:
        raise UnservedError(
            f"{operator}: on DTensors it takes no out=, and no wider second operand"
        )

    def local(tensor: Any) -> Any:
        if not isinstance(tensor, DTensor):
            return tensor
        tensor = tensor if tensor.shape == first.shape else tensor.expand(first.shape)
        same = list(tensor.placements) == placements
        return getattr(tensor if same else tensor.redistribute(mesh, placements), LOCAL_TENSOR)

    locals_ = [local(one) for one in args]
    if whole_rows:
        return DTensor.from_local(operator(*locals_, **kwargs), mesh, placements)
    strides = _strides_drawn(operator, first, kwargs)
    with as_shard_of(
        Whole(first.shape, strides, ranges_of("tensor", first.shape, mesh, placements))
    ):
        result = operator(*locals_, **kwargs)
    if in_place:
        return first

    def wrap(part: torch.Tensor) -> DTensor:
        return DTensor.from_local(part, mesh, placements, shape=first.shape, stride=strides)

    return pytree.tree_map_only(torch.Tensor, wrap, result)


def _region(spec: Any) -> contextlib.AbstractContextManager[None]:
    _check(spec.mesh)
    return as_shard_of(_whole(spec))


@contextlib.contextmanager
def sharded_draws() -> Iterator[None]:
    packets = [getattr(torch.ops.aten, name) for name in (*_ELEMENTWISE, "multinomial")]
    handlers = {getattr(one, form): _draw for one in packets for form in one.overloads()}
    with (
        patched_entries(dtensor.handlers, handlers),
        dtensor.tracking(_region),
        followed_splits(DTensor),
    ):
        yield
