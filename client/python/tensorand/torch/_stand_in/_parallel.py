"""The parts of PyTorch's C++ that sort tensors by device or pass them between cards."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from tensorand._intercept._patches import patched
from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._marks import Card, mark_of

_group_by_device = private.original("group_by_device")


def _group_by_card(lists: Sequence[Sequence[Any]], with_indices: bool = False) -> Any:
    """For the `foreach` and `fused` optimisers."""
    rows: dict[Card, list[int]] = {}
    with _compat.DisableTorchFunction():
        for row, tensor in enumerate(lists[0] if lists else ()):
            rows.setdefault(None if tensor is None else mark_of(tensor), []).append(row)
    if not any(rows):
        return _group_by_device(lists, with_indices)
    groups = {}
    for card, chosen in rows.items():
        part = [[column[row] for row in chosen] if column else [] for column in lists]
        for (device, dtype), (tensors, indices) in _group_by_device(part, with_indices).items():
            groups[card or device, dtype] = tensors, [chosen[index] for index in indices]
    return groups


def _scatter(tensor: Tensor, cards: list[int], sizes: Any, dim: int, streams: Any) -> list[Tensor]:
    chunks = tensor.chunk(len(cards), dim) if sizes is None else tensor.split(list(sizes), dim)
    return [chunk.to(card) for chunk, card in zip(chunks, cards, strict=False)]


def _gather(tensors: list[Tensor], dim: int, card: int) -> Tensor:
    return torch.cat([tensor.to("cpu" if card == -1 else card) for tensor in tensors], dim)


def _broadcast(tensors: list[Tensor], cards: list[int], buffer_size: int) -> list[list[Tensor]]:
    return [[tensor.to(card) for tensor in tensors] for card in cards]


@contextlib.contextmanager
def _gloo_for_nccl() -> Iterator[None]:
    new_group, barrier = private.original("new_process_group"), torch.distributed.barrier

    c10d: Any = torch.distributed.distributed_c10d

    def new_gloo_group(*args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(new_group).bind(*args, **kwargs).arguments
        if given["backend"] == "undefined" or "nccl" in given["backend"]:
            given |= {"backend": torch.distributed.Backend.GLOO, "backend_options": None}
        return new_group(**given | {"device_id": None})

    def host_barrier(*args: Any, device_ids: Any = None, **kwargs: Any) -> Any:
        return barrier(*args[:2], **kwargs)

    with (
        private.replaced(new_process_group=new_gloo_group, has_nccl=True),
        patched(torch.distributed, barrier=host_barrier),
        patched(c10d, barrier=host_barrier, default_pg_nccl_timeout=c10d.default_pg_timeout),
    ):
        yield


@contextlib.contextmanager
def parallel() -> Iterator[None]:
    with (
        private.replaced(
            group_by_device=_group_by_card, scatter=_scatter, gather=_gather, broadcast=_broadcast
        ),
        patched(torch.cuda.nccl, is_available=lambda tensors: False),
        _gloo_for_nccl() if torch.distributed.is_available() else contextlib.nullcontext(),
    ):
        yield
