"""What `torch.cuda` and `torch.accelerator` say of the cards."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from tensorand._intercept._patches import patched
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in import _cards
from tensorand.torch._stand_in._cards import pretended

# Of the build that was recorded on real cards.
_CUDA, _CUDNN, _NCCL = "13.0", 91900, (2, 28, 9)
_CUDA_DEVICE = torch.device("cuda")


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


def _set_device(index: int) -> None:
    if index >= 0:
        _cards.current.index = _cards.card_at(index).index


def _exchange_device(index: int) -> int:
    before = _cards.current.index
    _set_device(index)
    return before if index >= 0 else -1


def in_the_block(
    module: Any, **functions: Callable[..., Any]
) -> contextlib.AbstractContextManager[None]:
    """A library that imports one of these by name keeps it after the block."""

    def either(real: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(real)
        def function(*args: Any, **kwargs: Any) -> Any:
            return (ours if pretended else real)(*args, **kwargs)

        return function

    return patched(
        module, **{name: either(getattr(module, name), ours) for name, ours in functions.items()}
    )


@contextlib.contextmanager
def runtime() -> Iterator[None]:
    if torch.version.cuda is None:  # It would then complain that Triton is missing.
        importlib.import_module("torch.utils.flop_counter")
    with (
        in_the_block(
            torch.cuda,
            is_available=lambda: True,
            device_count=_cards.count,
            get_arch_list=lambda: [f"sm_{pretended[-1].major}{pretended[-1].minor}"],
        ),
        in_the_block(torch.cuda.nccl, version=lambda: _NCCL),
        in_the_block(torch.cuda.random, device_count=_cards.count),
        in_the_block(
            torch.backends.cudnn,
            is_available=lambda: True,
            version=lambda: _CUDNN,
            # Recurrent layers would ask cuDNN itself to pack their weights.
            is_acceptable=lambda tensor: False,
        ),
        patched(torch.version, cuda=torch.version.cuda or _CUDA),
        private.replaced(
            is_initialized=True,
            accelerator=lambda *check: _CUDA_DEVICE,
            get_device=lambda: _cards.current.index,
            set_device=_set_device,
            exchange_device=_exchange_device,
            properties=lambda index: pretended[-1],
            can_access_peer=lambda index, peer: index != peer,
            housekeeping=nothing,
            allocator_name=lambda: "native",
        ),
    ):
        try:
            yield
        finally:
            _cards.current.index = 0
            torch.get_device_module.cache_clear()
