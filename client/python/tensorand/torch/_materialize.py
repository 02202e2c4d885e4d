"""Builds a model without its memory, and later makes all of it or one rank's part."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor, nn

from tensorand._core._errors import FailedPreconditionError, InvalidArgumentError
from tensorand._interop._dtensor_block import block_of
from tensorand.torch._agreement import check_seed_on
from tensorand.torch._compat import buffers_of, parameters_of, pytree
from tensorand.torch._history import Replay, View
from tensorand.torch._recorder import Disguise, Recorder, view_of
from tensorand.torch._session import sessions

_P = ParamSpec("_P")
_Module = TypeVar("_Module", bound=nn.Module)

# Sharding replaces a module's tensors but keeps their names, so their histories go by name.
_HISTORIES = "_tensorand_histories"
_SEED = "_tensorand_seed"


def _holders(module: nn.Module) -> dict[str, Any]:
    plain = {name: one for name, one in vars(module).items() if name not in _MODULE_ATTRIBUTES}
    return {**plain, **parameters_of(module), **buffers_of(module)}


_MODULE_ATTRIBUTES = {*vars(nn.Module()), _HISTORIES, _SEED}


def defer(build: Callable[_P, _Module], /, *args: _P.args, **kwargs: _P.kwargs) -> _Module:
    """Calls `build` inside a `use` block, and returns its model on the meta device.

    The generators move as they would have. `materialize` then gives the model its values.
    """
    if not sessions:
        raise FailedPreconditionError("defer: needs a stream; call it inside tensorand.torch.use")
    with Disguise(), Recorder():
        model = build(*args, **kwargs)
    if not isinstance(model, nn.Module):
        raise InvalidArgumentError(f"build: returned a {type(model).__name__}, not a Module")
    for module in model.modules():
        vars(module)[_SEED] = torch.initial_seed()
        vars(module)[_HISTORIES] = {
            (name, i): view
            for name, holder in _holders(module).items()
            for i, leaf in enumerate(pytree.tree_leaves(holder))
            if (view := view_of(leaf)) is not None
        }
    return model


def _block(view: View, ranges: list[range]) -> Tensor:
    rows, *rest = ranges
    if view.contiguous:
        row = math.prod(view.shape[1:])
        made = Replay().part(view, range(rows.start * row, rows.stop * row))
        made = made.view(len(rows), *view.shape[1:])
    else:
        made = Replay().whole(view)[rows.start : rows.stop].clone()
    return made[(slice(None), *(slice(one.start, one.stop) for one in rest))].contiguous()


def _make(name: str, tensor: Any, view: View, device: torch.device | str | None) -> Tensor:
    if tuple(tensor.shape) != view.shape:
        raise InvalidArgumentError(f"model: {name} has changed its shape since defer()")
    if hasattr(tensor, "device_mesh"):
        mesh = tensor.device_mesh
        ranges = list(block_of(name, tensor).ranges)
        part = _block(view, ranges) if ranges else Replay().whole(view)
        made = type(tensor).from_local(
            part.to(mesh.device_type, tensor.dtype),
            mesh,
            tensor.placements,
            shape=tensor.shape,
            stride=tensor.stride(),
        )
    else:
        made = Replay().whole(view).to(device or view.memory.device, tensor.dtype)
    if isinstance(tensor, nn.Parameter):
        made = nn.Parameter(made, tensor.requires_grad)
    else:
        made = made.detach().requires_grad_(tensor.requires_grad)
    vars(made).update({**vars(tensor), **vars(made)})
    result: Tensor = made
    return result


def _check_seeds(model: nn.Module) -> None:
    """Ranks with different seeds would make a weight from parts of different ones."""
    shared = {
        (vars(module)[_SEED], tensor.device_mesh): None
        for module in model.modules()
        if _SEED in vars(module)
        for tensor in pytree.tree_leaves(_holders(module))
        if isinstance(tensor, Tensor) and hasattr(tensor, "device_mesh")
    }
    for seed, mesh in shared:
        check_seed_on("materialize", seed, mesh)


@torch.no_grad()
def materialize(model: _Module, device: torch.device | str | None = None) -> _Module:
    """Gives a model from `defer` the values of its eager construction, and returns it.

    A DTensor, as `fully_shard` leaves, gets only this rank's part. Other tensors go to `device`,
    or else where they would have been made. Make the optimiser afterwards. Ranks that share a
    DTensor must have had the same seed in `defer`.
    """
    _check_seeds(model)
    # Tied weights stay tied. The old tensors are kept, so that no id is used twice.
    made: dict[int, tuple[Tensor, Tensor]] = {}
    for prefix, module in model.named_modules():
        histories = vars(module).get(_HISTORIES, {})
        for name, holder in _holders(module).items():
            leaves, structure = pytree.tree_flatten(holder)
            waiting = [i for i, one in enumerate(leaves) if isinstance(one, Tensor) and one.is_meta]
            for i in waiting:
                old, path = leaves[i], f"{prefix}.{name}".lstrip(".")
                if id(old) not in made and (name, i) not in histories:
                    raise InvalidArgumentError(f"model: {path} was not made inside defer()")
                if id(old) not in made:
                    made[id(old)] = old, _make(path, old, histories[name, i], device)
                leaves[i] = made[id(old)][1]
            if waiting:
                setattr(module, name, pytree.tree_unflatten(leaves, structure))
        vars(module).pop(_HISTORIES, None)
        vars(module).pop(_SEED, None)
    return model
