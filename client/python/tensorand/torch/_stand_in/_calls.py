"""Runs one of PyTorch's functions where its operands are, and marks its results."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._cards import card_named
from tensorand.torch._stand_in._generator import CardGenerator
from tensorand.torch._stand_in._marks import (
    Card,
    gather_marks,
    mark,
    mark_of,
    running,
    storages_of,
)
from tensorand.torch._stand_in._mixing import place_of_mixed

Function = Callable[..., Any]
Args = tuple[Any, ...]
Kwargs = dict[str, Any]

CPU = torch.device("cpu")
NARROW = (torch.float16, torch.bfloat16)


def call_on(card: Card, func: Function, args: Args, kwargs: Kwargs) -> Any:
    if card is None:
        if type(kwargs.get("generator", args[-1] if args else None)) is CardGenerator:
            raise RuntimeError("Expected a 'cpu' device type for generator but found 'cuda'")
        return func(*args, **kwargs)
    outer, running.card = running.card, card
    try:
        if private.is_any_autocast_enabled():
            keys = _compat.DispatchKey
            with private.IncludeKey(keys.AutocastCUDA), private.excluding(keys.AutocastCPU):
                result = func(*args, **kwargs)
        else:
            result = func(*args, **kwargs)
    finally:
        running.card = outer
    mark(result, card)
    return result


def call_on_device(card: Card, func: Function, args: Args, kwargs: Kwargs) -> Any:
    """For a function that may take `device` and `pin_memory`. With neither, it runs on `card`."""
    if (device := kwargs.get("device")) is not None:
        card = card_named(device)
        kwargs = kwargs if card is None else {**kwargs, "device": CPU}
    if not kwargs.get("pin_memory"):
        return call_on(card, func, args, kwargs)
    return pinned(call_on(card, func, args, {**kwargs, "pin_memory": False}))


def pinned(tensor: torch.Tensor) -> torch.Tensor:
    if (card := mark_of(tensor)) is not None:
        raise RuntimeError(f"cannot pin a tensor on {card}: only dense CPU tensors can be pinned")
    for storage in storages_of(tensor):
        storage.tensorand_pinned = True
    return tensor


def is_pinned(tensor: torch.Tensor) -> bool:
    return any(hasattr(storage, "tensorand_pinned") for storage in storages_of(tensor))


def _may_be_widened(func: Function, args: Args, kwargs: Kwargs) -> bool:
    """The CPU lacks some operators in 16 bits."""
    writes = getattr(func, "__name__", "_").endswith("_") or kwargs.get("out") is not None
    return not writes and bool(args) and getattr(args[0], "dtype", None) in NARROW


def _in_float32(func: Function, *args: Any, **kwargs: Any) -> Any:
    def cast(values: Any, old: torch.dtype, new: torch.dtype) -> Any:
        return _compat.pytree.tree_map_only(
            torch.Tensor, lambda one: one.to(new) if one.dtype == old else one, values
        )

    narrow = args[0].dtype
    args, kwargs = cast((args, kwargs), narrow, torch.float32)
    return cast(func(*args, **kwargs), torch.float32, narrow)


def call(func: Function, args: Args, kwargs: Kwargs) -> Any:
    """The rule for every function that has none of its own."""
    places: set[Card] = set()
    gather_marks(args, places)
    if kwargs:
        gather_marks(kwargs.values(), places)
        if kwargs.get("device") is not None or "pin_memory" in kwargs:
            return call_on_device(next(iter(places), None), func, args, kwargs)
    if len(places) < 2:
        card = places.pop() if places else None
        try:
            return call_on(card, func, args, kwargs)
        except NotImplementedError:
            if card is None or not _may_be_widened(func, args, kwargs):
                raise
        return call_on(card, _in_float32, (func, *args), kwargs)
    card, elsewhere = place_of_mixed(func, args, kwargs)
    # A result may be one of these, or a view of one, as in `host.copy_(x)`.
    kept = [(tensor, mark_of(tensor)) for tensor in elsewhere]
    result = call_on(card, func, args, kwargs)
    for tensor, place in kept:
        mark(tensor, place)
    return result
