"""The short way for dropout on a GPU, which a model calls dozens of times in each step.

Between kernel launches the CPU's caches are cold, and every Python call costs microseconds. So this
does in a few flat functions what the general way does in layers, and declines all but usual calls.
"""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand._core._native import kernels
from tensorand.torch import _compat
from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import DTYPES, box_of, expand, is_shard, reserve_mask
from tensorand.torch._operators import SERVED
from tensorand.torch._session import Session, sessions
from tensorand.torch._sources import Counter

Kernel = Callable[..., Any]

_DTYPES = frozenset([torch.float16, torch.bfloat16, torch.float32])
_PROBE_SIZES = (2**22, 2**22 + 2, 2**22 + 1)  # each is read in packs of another size


class Card:
    """Dropout from one GPU's default generator, on a counter-based stream of this process."""

    def __init__(self, session: Session, source: Counter, gpu: int) -> None:
        self.gpu, self.generator = gpu, torch.cuda.default_generators[gpu]
        self.call = Call(session, source, "native_dropout", torch.device("cuda", gpu), None)
        self.is_own = source.is_own(self.call.device)
        self.is_native = source.name == "native" and kernels.can_drop_on(gpu)
        self.agrees: dict[torch.dtype, bool] = {}  # whether PyTorch's dropout is the stream's
        self.draw_with = self.call.draw_with

    def foresee(self, kernel: Kernel, *args: Any) -> tuple[Tensor, int]:
        """The mask that a dropout would give, and the offset after it."""
        start = self.generator.get_offset()
        try:
            return kernel(*args)[1], self.generator.get_offset()
        finally:
            self.generator.set_offset(start)

    def drop(self, x: Tensor, p: float) -> tuple[Tensor, Tensor]:
        """On `native`, in one kernel where that can take the tensor."""
        reserved = reserve_mask(self.call, x.shape, p)
        out, mask = torch.empty_like(x), torch.empty_like(x, dtype=torch.bool)
        tensors = x if x.stride() == out.stride() else out.copy_(x), out, mask
        place = self.gpu, _compat.current_raw_stream(self.gpu), DTYPES[x.dtype]
        for recipe, piece in reserved:
            dense, dropped, kept = tensors if piece is None else map(piece.of, tensors)
            block = None if piece is None else piece.block
            addresses = dense.data_ptr(), dropped.data_ptr(), kept.data_ptr()
            if not kernels.apply_dropout(recipe, box_of(block), *place, kept.stride(), *addresses):
                expand(recipe, kept, block)
                dropped.copy_(torch.ops.aten.native_dropout_backward(dense, kept, 1 / (1 - p)))
        return out, mask


@functools.cache
def _card_in(session: Session, gpu: int) -> Card | None:
    source = session.sources.get("cuda")
    return Card(session, source, gpu) if gpu >= 0 and isinstance(source, Counter) else None


forget_cards = _card_in.cache_clear


def card_of(tensor: Tensor) -> Card | None:
    """None where the general way must draw, or refuse to."""
    for session in sessions[-1:]:
        card = _card_in(session, tensor.get_device())
        if card is not None and not _compat.is_capturing():
            return card
    return None


def _agrees(card: Card, own: Kernel, like: Tensor) -> bool:
    """A later PyTorch may lay its masks out otherwise than the release that the stream pins."""
    untraced = copy.copy(card.call.session)
    untraced.trace = None
    ours = functools.partial(
        SERVED["native_dropout"], dataclasses.replace(card.call, session=untraced)
    )
    for size in _PROBE_SIZES:
        one, other = (card.foresee(each, like.new_ones(size), 0.5, True) for each in (own, ours))
        if one[1] != other[1] or not torch.equal(one[0], other[0]):
            return False
    return True


def short_dropout(general: Kernel, own: Kernel) -> Kernel:
    """Puts the short way before the general kernel of CUDA's `native_dropout`."""

    def kernel(x: Tensor, p: float, train: bool | None) -> Any:
        with _compat.DisableTorchFunction():
            is_usual = train and 0 < p < 1 and (dtype := x.dtype) in _DTYPES and not is_shard()
            card = card_of(x) if is_usual and x.numel() else None
            if card is not None and card.is_native:
                with contextlib.suppress(CannotServeError):  # The general way then refuses.
                    return card.drop(x, p)
            if card is not None and card.is_own:
                if dtype not in card.agrees:
                    card.agrees[dtype] = card.draw_with(_agrees, card, own, x)
                if card.agrees[dtype]:
                    if card.call.session.trace is not None:  # Only our kernel knows the recipe.
                        card.draw_with(card.foresee, general, x, p, train)
                    return card.draw_with(own, x, p, train)
        return general(x, p, train)

    return kernel
