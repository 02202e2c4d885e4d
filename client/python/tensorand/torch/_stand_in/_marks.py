"""Where a tensor is. The mark is on its storage, so views and `param.data = ...` need no care."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._cards import pretended

Card = torch.device | None  # None is the host

_PLAIN = frozenset([Tensor, torch.nn.Parameter])
_NO_TENSORS = frozenset([int, float, bool, str, slice, type(None), torch.dtype, torch.Size])


class _Running(threading.local):
    card: Card = None  # of the call that the mode has handed to PyTorch
    is_followed = False  # A thread from before the block has no mode, and so loses the marks.


running = _Running()


def storages_of(tensor: Tensor) -> list[Any]:
    """For any tensor: sparse, a subclass that wraps others, or one inside `vmap`."""
    with _compat.DisableTorchFunction():
        while _compat.is_transformed(tensor):
            tensor = private.unwrap_transformed(tensor)
        if hasattr(tensor, "__tensor_flatten__"):
            inner = (getattr(tensor, name) for name in tensor.__tensor_flatten__()[0])
            return [one for part in inner if isinstance(part, Tensor) for one in storages_of(part)]
        if tensor.is_mkldnn or private.is_batched_by_autograd(tensor):
            return []
        if tensor.layout == torch.strided:
            return [tensor.untyped_storage()]
        with _compat.disable_dispatch_modes():
            values = private.coo_values(tensor) if tensor.is_sparse else tensor.detach().values()
        return [values.untyped_storage()]


def storage_mark(storage: Any) -> Card:
    return getattr(storage, "tensorand_card", None)


def mark_storage(storage: Any, card: Card) -> None:
    storage.tensorand_card = card


def mark_of(tensor: Tensor) -> Card:
    if type(tensor) in _PLAIN:
        try:
            return getattr(tensor.untyped_storage(), "tensorand_card", None)
        except RuntimeError:
            pass
    return next(map(storage_mark, storages_of(tensor)), None)


def mark(result: Any, card: Card) -> None:
    """Marks a tensor, or those in nested lists and tuples."""
    if type(result) in _PLAIN:
        try:
            result.untyped_storage().tensorand_card = card
            return
        except RuntimeError:
            pass
    if isinstance(result, Tensor):
        for storage in storages_of(result):
            mark_storage(storage, card)
    elif isinstance(result, (tuple, list)) and type(result) is not torch.Size:
        for one in result:
            mark(one, card)


def gather_marks(values: Iterable[Any], found: set[Card]) -> None:
    """Adds the places of the tensors among a call's arguments."""
    for value in values:
        kind = type(value)
        if kind in _NO_TENSORS:
            continue
        if kind in _PLAIN or isinstance(value, Tensor):
            found.add(mark_of(value))
        elif isinstance(value, (tuple, list)):
            gather_marks(value, found)


def loses_marks() -> bool:
    return bool(pretended) and not running.is_followed


def card_of(tensor: Tensor) -> Card:
    """For kernels, which also meet the temporaries that PyTorch makes during a call."""
    if not pretended:
        return None
    if running.card is not None:
        return running.card
    with _compat.DisableTorchFunction():
        return mark_of(tensor)
