"""The short way for dropout on a GPU, which a model calls dozens of times in each step.

Between kernel launches the CPU's caches are cold, and every Python call costs microseconds. So this
does in a few flat functions what the general way does in layers, and declines all but usual calls.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand._core import _native
from tensorand.torch import _call, _positions
from tensorand.torch._fill import DTYPES, is_shard
from tensorand.torch._session import Session, sessions
from tensorand.torch._sources import Counter

Kernel = Callable[..., Any]

_DTYPES = frozenset([torch.float16, torch.bfloat16, torch.float32])
_PROBE_SIZES = (2**22, 2**22 + 2, 2**22 + 1)  # each is read in packs of another size


class Card:
    """One GPU's default generator, on a counter-based stream of this process."""

    def __init__(self, source: Counter, gpu: int, shared: bool) -> None:
        self.is_own = source.is_own(torch.device("cuda", gpu))
        self.is_native = source.name == "native" and _native.extension().can_drop_on(gpu)
        self.agrees: dict[torch.dtype, bool] = {}  # whether PyTorch's dropout is the stream's
        self.generator = torch.cuda.default_generators[gpu]
        self._gpu, self._shared = gpu, shared

    def draw_with(self, kernel: Kernel, *args: Any, **kwargs: Any) -> Any:
        """Runs a kernel of PyTorch's own."""
        with _call.lock:
            if self._shared:
                _positions.catch_up(self.generator)
            return kernel(*args, **kwargs)

    def draw_mask(self, kernel: Kernel, p: float, operands: tuple[Any, ...]) -> bool:
        """Runs a kernel of native/gpu_dropout.cc, or does nothing and returns False."""
        stream, generator = torch._C._cuda_getCurrentRawStream(self._gpu), self.generator
        with _call.lock:
            count = _positions.read_gpu_count(generator, self._shared)
            if not kernel((self._gpu, stream, generator.initial_seed(), count, p), operands):
                return False
            generator.set_offset((count + 1) * _positions.BLOCK_WORDS)
        return True


@functools.cache
def _card_in(session: Session, gpu: int) -> Card | None:
    source = session.sources.get("cuda")
    if gpu < 0 or session.trace is not None or not isinstance(source, Counter):
        return None
    return Card(source, gpu, source.name == session.shared_stream)


forget_cards = _card_in.cache_clear


def card_of(tensor: Tensor) -> Card | None:
    """None where the general way must draw, or refuse to."""
    for session in sessions[-1:]:
        card = _card_in(session, tensor.get_device())
        if card is not None and not torch._C._cuda_isCurrentStreamCapturing():
            return card
    return None


def _agrees(card: Card, own: Kernel, ours: Kernel, like: Tensor) -> bool:
    """A later PyTorch may lay its masks out otherwise than the release that the stream pins."""

    def tried(kernel: Kernel, size: int) -> tuple[Tensor, int]:
        start = card.generator.get_offset()
        try:
            return kernel(like.new_ones(size), 0.5, True)[1], card.generator.get_offset()
        finally:
            card.generator.set_offset(start)

    pairs = ((tried(own, size), tried(ours, size)) for size in _PROBE_SIZES)
    return all(one[1] == other[1] and torch.equal(one[0], other[0]) for one, other in pairs)


def short_dropout(general: Kernel) -> Kernel:
    """Puts the short way before the general kernel of CUDA's `native_dropout`."""
    own = torch.library.get_kernel(torch.ops.aten.native_dropout.default, "CUDA").call_boxed

    def kernel(keys: Any, x: Tensor, p: float, train: bool | None) -> Any:
        with torch._C.DisableTorchFunction():
            is_usual = train and 0 < p < 1 and (dtype := x.dtype) in _DTYPES and not is_shard()
            card = card_of(x) if is_usual else None
            if card is not None and card.is_own:
                if dtype not in card.agrees:
                    both = functools.partial(own, keys), functools.partial(general, keys)
                    card.agrees[dtype] = card.draw_with(_agrees, card, *both, x)
                if card.agrees[dtype]:
                    return card.draw_with(own, keys, x, p, train)
            elif card is not None and card.is_native:
                out, mask = torch.empty_like(x), torch.empty_like(x, dtype=torch.bool)
                strides = out.stride()
                dense = x if x.stride() == strides else out.copy_(x)
                addresses = dense.data_ptr(), out.data_ptr(), mask.data_ptr()
                operands = DTYPES[dtype], x.shape, strides, *addresses
                if card.draw_mask(_native.extension().apply_dropout, p, operands):
                    return out, mask
                del out, mask, dense
        return general(keys, x, p, train)

    return kernel
