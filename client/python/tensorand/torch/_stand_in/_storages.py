"""Keeps a storage's mark as it is copied, saved, loaded, or sent to another process."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import UntypedStorage

from tensorand._intercept._patches import patched, patched_entries
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._cards import card_named
from tensorand.torch._stand_in._marks import Card, mark_storage, storage_mark

_copy: Callable[[Any], Any] = UntypedStorage.clone
_move: Callable[..., Any] = UntypedStorage.to


def _marked(storage: Any, card: Card) -> Any:
    mark_storage(storage, card)
    return storage


def _clone(storage: Any) -> Any:
    return _marked(_copy(storage), storage_mark(storage))


def _to(storage: Any, *, device: Any, non_blocking: bool = False) -> Any:
    card = card_named(device)
    moved = storage if card is storage_mark(storage) else _marked(_copy(storage), card)
    return moved if card else _move(moved, device=device)


def _tag(storage: Any) -> str | None:
    card = storage_mark(storage.untyped())
    return None if card is None else str(card)


def _restore(storage: Any, location: str) -> Any:
    """It has just been read, so it need not be copied."""
    return _marked(storage, card_named(location)) if location.startswith("cuda") else None


def _received(rebuild: Callable[..., Any], args: tuple[Any, ...], card: torch.device) -> Any:
    return _marked(rebuild(*args), card_named(card))


@contextlib.contextmanager
def storages() -> Iterator[None]:
    share = private.storage_reducers[UntypedStorage]

    def send(storage: Any) -> Any:
        card = storage_mark(storage)
        return share(storage) if card is None else (_received, (*share(storage), card))

    packages = private.original("storage_packages")
    ours = (0, _tag, _restore)
    packages.insert(0, ours)
    try:
        with (
            patched(UntypedStorage, clone=_clone, to=_to, cpu=lambda self: _to(self, device="cpu")),
            patched_entries(private.storage_reducers, {UntypedStorage: send}),
        ):
            yield
    finally:
        packages.remove(ours)
