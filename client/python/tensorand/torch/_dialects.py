"""What differs between the streams in PyTorch's random operators: a class for each stream.

Each adds what depends on strides and cards to the rules that all frameworks share. The operators in
_operators.py check the arguments, and then leave these steps to the stream.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tensorand._core import _layouts
from tensorand._intercept import _rules
from tensorand._intercept._rules import Distribution, Draw
from tensorand.torch import _card_orders, _releases
from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import Whole, fill, is_shard, order_of, whole_of


def check_writable(tensor: Tensor) -> None:
    """For a tensor that is drawn into by way of another, and so is not checked by `fill`."""
    if not tensor.is_contiguous() and _layouts.may_overlap(tensor.shape, tensor.stride()):
        raise CannotServeError("some of its elements may share memory")


def _check_counts_to(greatest: int, dtype: torch.dtype) -> None:
    if greatest > 2 / torch.finfo(dtype).eps:
        raise CannotServeError(f"{dtype} does not count to {greatest}")


class Dialect(_rules.Rules):
    # A GPU's dropout keeps even the strides of dimensions of 1, by which a convolution picks its
    # layout.
    keeps_every_stride = True

    def __init__(self, stream: str) -> None:
        super().__init__(torch, _releases.of(stream))

    draw = staticmethod(fill)

    def drawing(self, call: Call, order: Sequence[int] | None = None) -> Draw:
        """`order` is as for `fill`."""
        return functools.partial(self.draw, call, order=order)

    def fill(self, call: Call, tensor: Tensor, distribution: Distribution) -> Tensor:
        """In any dtype."""
        (name,), wanted = distribution, tensor.dtype
        if (dtype := self.drawn_in(name, wanted)) is wanted:
            return self.draw(call, tensor, distribution)
        if name == "permutation":
            _check_counts_to(tensor.numel() - 1, tensor.dtype)
        check_writable(tensor)
        return tensor.copy_(self.draw(call, torch.empty_like(tensor, dtype=dtype), distribution))

    def bernoulli(self, call: Call, tensor: Tensor, p: Tensor) -> Tensor:
        """Booleans, laid out for `tensor`."""
        p = p.to(tensor.device, torch.promote_types(p.dtype, torch.float32)).expand(tensor.shape)
        draw = self.drawing(call, order_of(call, whole_of(tensor)))
        return self.successes(draw, torch.empty_like(tensor, dtype=p.dtype), p)

    def dropout(self, call: Call, x: Tensor, p: float) -> tuple[Tensor, float | None]:
        """The mask, and the share that it is taken to keep; None if the result is all zeros."""
        if not (x.numel() or whole_of(x).size):
            return torch.empty_like(x, dtype=torch.bool), 1 - p
        return self.mask(self.drawing(call), x, p, 1), 1 - p

    def slopes(self, call: Call, x: Tensor, distribution: Distribution) -> Tensor:
        """For rrelu. Only those where x is not positive are used."""
        return fill(call, x.new_empty(x.shape), distribution)

    def greatest(self, rows: Tensor, count: int) -> Tensor:
        """The indices of `topk`, with ties broken alike on every device."""
        return _card_orders.greatest(rows, count)


class Native(_rules.NativeRules, Dialect):
    pass


class Paddle(_rules.PaddleRules, Dialect):
    @staticmethod
    def draw(
        call: Call, tensor: Tensor, distribution: Distribution, order: Sequence[int] | None = None
    ) -> Tensor:
        """As in Paddle, a value belongs to its index."""
        return fill(call, tensor, distribution, range(tensor.ndim))


class TorchCpu(_rules.TorchCpuRules, Dialect):
    keeps_every_stride = False

    def slopes(self, call: Call, x: Tensor, distribution: Distribution) -> Tensor:
        used, dtype = x <= 0, torch.promote_types(x.dtype, torch.float32)
        drawn = fill(call, x.new_empty(int(used.sum()), dtype=dtype), distribution)
        return drawn.new_ones(x.shape).masked_scatter_(used, drawn)


def _agreed_order(shape: Sequence[int], *strides: Sequence[int]) -> list[int]:
    """PyTorch's CUDA bernoulli swaps two dimensions only where that suits every operand."""
    order = list(range(len(shape)))
    for i, j in itertools.combinations([d for d in order if shape[d] != 1], 2):
        steps = [one[order[j]] - one[order[i]] for one in strides]
        if max(steps) > 0 and min(steps) >= 0:
            order[i], order[j] = order[j], order[i]
    return order


def _is_dense(whole: Whole) -> bool:
    step = 1
    for stride, size in sorted(zip(whole.strides, whole.shape, strict=True)):
        if size > 1 and stride != step:
            return 0 in whole.shape
        step *= size
    return True


def _pack(tensor: Tensor) -> int:
    """How many elements a thread of PyTorch's fused dropout would take at once."""
    if is_shard():
        whole = whole_of(tensor)
        return _rules.pack_of(tensor.itemsize, whole.size) if _is_dense(whole) else 1
    if tensor.is_contiguous() or _is_dense(whole_of(tensor)):
        return _rules.pack_of(tensor.itemsize, int(tensor.storage_offset()), tensor.numel())
    return 1


@functools.lru_cache(64)
def _in_float32(number: float) -> float:
    return float(np.float32(number))


class TorchCuda(_rules.TorchCudaRules, Dialect):
    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._card_threads = math.prod(map(int, stream.partition(":")[2].split("x")))

    def bernoulli(self, call: Call, tensor: Tensor, p: Tensor) -> Tensor:
        dtype = torch.float64 if tensor.dtype == torch.float64 else torch.float32
        p, whole = p.to(tensor.device, dtype).expand(tensor.shape), whole_of(tensor)
        order = order_of(call, whole)
        if not is_shard():
            order = _agreed_order(whole.shape, whole.strides, p.stride())
        return self.successes(self.drawing(call, order), torch.empty_like(tensor, dtype=dtype), p)

    def dropout(self, call: Call, x: Tensor, p: float) -> tuple[Tensor, float | None]:
        if p == 1:
            return torch.zeros_like(x, dtype=torch.bool), None
        pack = _pack(x)
        order = None if pack > 1 or (x.is_contiguous() and not is_shard()) else range(x.ndim)
        mask = self.mask(self.drawing(call, order), x, p, pack)
        return mask, 1 - p if x.dtype == torch.float64 else _in_float32(1 - p)

    def dirichlet(self, draw: Draw, rows: Tensor) -> Tensor:
        limits, gammas = torch.finfo(rows.dtype), self._gammas(draw, rows, rows.dtype)
        if gammas.numel():
            gammas /= _card_orders.sums(gammas, self.release, self._card_threads)
        return gammas.clamp_(limits.tiny, 1 - limits.eps)

    def choose(self, draw: Draw, rows: Tensor, samples: int) -> Tensor:
        shares = rows / _card_orders.block_sums(rows)
        sums = _card_orders.running_sums(shares, self.release)
        places = torch.searchsorted(sums, self._thresholds(draw, rows, samples).to(rows.dtype))
        # The card steps back from the row's end, and from a category of no weight.
        columns = torch.arange(rows.shape[1], device=rows.device)
        nearest = (columns * (shares != 0)).cummax(1).values
        return nearest.gather(1, places.clamp_(max=rows.shape[1] - 1))


_DIALECTS: dict[str, type[Dialect]] = {
    "native": Native,
    "torch-cpu": TorchCpu,
    "torch-cuda": TorchCuda,
    "paddle-cpu": Paddle,
    "paddle-gpu": Paddle,
}


@functools.cache
def dialect_of(stream: str) -> Dialect:
    """`stream` is pinned, as in torch-cuda@2.11:108x2048."""
    return _DIALECTS[stream.partition("@")[0]](stream)
