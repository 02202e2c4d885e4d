"""What differs between the streams in PyTorch's random operators: a class for each stream.

The operators in _operators.py check the arguments, and then leave these steps to the stream.
"""

from __future__ import annotations

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tensorand._core import _layouts
from tensorand.torch import _card_orders, _releases
from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import Distribution, Whole, fill, is_shard, order_of, whole_of
from tensorand.torch._releases import Release

_HALVES = (torch.float16, torch.bfloat16)


def check_writable(tensor: Tensor) -> None:
    """For a tensor that is drawn into by way of another, and so is not checked by `fill`."""
    if not tensor.is_contiguous() and _layouts.may_overlap(tensor.shape, tensor.stride()):
        raise CannotServeError("some of its elements may share memory")


def _thresholds(call: Call, rows: Tensor, samples: int) -> Tensor:
    empty = rows.new_empty((len(rows), samples), dtype=torch.float64)
    return fill(call, empty, {"threshold": {"samples": samples}})


def _gammas(call: Call, concentration: Tensor, empty: Tensor) -> Tensor:
    return fill(call, empty, {"gamma": {"concentration": concentration}})


class Dialect(ABC):
    # The operators whose float64 values may round otherwise than PyTorch's.
    only_close: frozenset[str] = frozenset()
    # A GPU's dropout keeps even the strides of dimensions of 1, by which a convolution picks its
    # layout.
    keeps_every_stride = True

    def fill(self, call: Call, tensor: Tensor, distribution: Distribution) -> Tensor:
        return fill(call, tensor, distribution)

    def bernoulli(self, call: Call, tensor: Tensor, p: Tensor) -> Tensor:
        """Booleans, laid out for `tensor`."""
        p = p.to(tensor.device, torch.promote_types(p.dtype, torch.float32)).expand(tensor.shape)
        order = order_of(call, whole_of(tensor))
        return fill(call, torch.empty_like(tensor, dtype=p.dtype), {"threshold": {}}, order) < p

    def dropout(self, call: Call, x: Tensor, p: float) -> tuple[Tensor, float | None]:
        """The mask, and the share that it is taken to keep; None if the result is all zeros."""
        mask = torch.empty_like(x, dtype=torch.bool)
        if x.numel() or whole_of(x).size:
            fill(call, mask, {"dropout": {"p": p}})
        return mask, 1 - p

    def slopes(self, call: Call, x: Tensor, distribution: Distribution) -> Tensor:
        """For rrelu. Only those where x is not positive are used."""
        return fill(call, x.new_empty(x.shape), distribution)

    @abstractmethod
    def dirichlet(self, call: Call, rows: Tensor) -> Tensor: ...

    @abstractmethod
    def choose(self, call: Call, rows: Tensor, samples: int) -> Tensor:
        """With replacement, from each row of weights."""

    def greatest(self, rows: Tensor, count: int) -> Tensor:
        """The indices of `topk`, with ties broken alike on every device."""
        return _card_orders.greatest(rows, count)


class Native(Dialect):
    def fill(self, call: Call, tensor: Tensor, distribution: Distribution) -> Tensor:
        """`native` refuses a dtype that might not hold a value, where PyTorch just converts it."""
        (name,), dtype = distribution, tensor.dtype
        if name in ("geometric", "binomial") and dtype != torch.bool and not dtype.is_complex:
            dtype = torch.int64
        elif name == "permutation" and dtype.is_floating_point:
            _check_counts_to(tensor.numel() - 1, dtype)
            dtype = torch.int64
        elif name in ("log_normal", "cauchy") and dtype in _HALVES:
            dtype = torch.float32
        if dtype == tensor.dtype:
            return fill(call, tensor, distribution)
        check_writable(tensor)
        return tensor.copy_(fill(call, torch.empty_like(tensor, dtype=dtype), distribution))

    def dirichlet(self, call: Call, rows: Tensor) -> Tensor:
        limits = torch.finfo(rows.dtype)
        shares = fill(call, rows.new_empty(rows.shape), {"dirichlet": {"concentration": rows}})
        return shares.clamp_(limits.tiny, 1 - limits.eps / 2)

    def choose(self, call: Call, rows: Tensor, samples: int) -> Tensor:
        """The weights become whole numbers that come to about 2^52, so every sum is exact."""
        shares = rows.double() / rows.amax(1, keepdim=True).double()
        rough_totals = (shares * 2.0**28).ceil_().sum(1, keepdim=True)
        sums = (shares * (2.0**80 / rough_totals)).floor_().cumsum(1).contiguous()
        targets = _thresholds(call, rows, samples) * sums[:, -1:]
        return torch.searchsorted(sums, targets, right=True)


def _check_counts_to(greatest: int, dtype: torch.dtype) -> None:
    if greatest > 2 / torch.finfo(dtype).eps:
        raise CannotServeError(f"{dtype} does not count to {greatest}")


class TorchCpu(Dialect):
    """Its values come in order, so they are made on the CPU, and so are their sums."""

    only_close = frozenset(
        [
            "normal_",
            "exponential_",
            "log_normal_",
            "cauchy_",
            "_standard_gamma",
            "_sample_dirichlet",
        ]
    )
    keeps_every_stride = False

    def slopes(self, call: Call, x: Tensor, distribution: Distribution) -> Tensor:
        used, dtype = x <= 0, torch.promote_types(x.dtype, torch.float32)
        drawn = fill(call, x.new_empty(int(used.sum()), dtype=dtype), distribution)
        return drawn.new_ones(x.shape).masked_scatter_(used, drawn)

    def dirichlet(self, call: Call, rows: Tensor) -> Tensor:
        if rows.dtype in _HALVES:
            raise CannotServeError(f"a CPU has no Dirichlet in {rows.dtype}")
        limits = torch.finfo(rows.dtype)
        gammas = _gammas(call, rows, rows.new_empty(rows.shape, dtype=torch.float64)).cpu()
        shares = (gammas / gammas.sum(1, keepdim=True)).to(rows)
        return shares.clamp_(limits.tiny, 1 - limits.eps / 2)

    def choose(self, call: Call, rows: Tensor, samples: int) -> Tensor:
        wide = rows.to("cpu", torch.promote_types(rows.dtype, torch.float32))
        sums = torch.from_numpy(np.cumsum(wide.numpy(), axis=1))  # PyTorch's would be in float64.
        sums = (sums / sums[:, -1:]).double().contiguous()
        # A threshold of 0 must not choose a first category of no weight.
        thresholds = _thresholds(call, sums, samples).clamp_(min=1e-300)
        return torch.searchsorted(sums, thresholds).to(rows.device)

    def greatest(self, rows: Tensor, count: int) -> Tensor:
        return rows.cpu().topk(count).indices.to(rows.device)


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
    widest: int = 16 // tensor.itemsize
    if is_shard():
        whole = whole_of(tensor)
        return math.gcd(widest, whole.size) if _is_dense(whole) else 1
    if tensor.is_contiguous() or _is_dense(whole_of(tensor)):
        return math.gcd(widest, int(tensor.storage_offset()), tensor.numel())
    return 1


@functools.lru_cache(64)
def _in_float32(number: float) -> float:
    return float(np.float32(number))


class TorchCuda(Dialect):
    def __init__(self, release: Release, card_threads: int) -> None:
        self._release, self._card_threads = release, card_threads

    def bernoulli(self, call: Call, tensor: Tensor, p: Tensor) -> Tensor:
        dtype = torch.float64 if tensor.dtype == torch.float64 else torch.float32
        p, whole = p.to(tensor.device, dtype).expand(tensor.shape), whole_of(tensor)
        order = order_of(call, whole)
        if not is_shard():
            order = _agreed_order(whole.shape, whole.strides, p.stride())
        return fill(call, torch.empty_like(tensor, dtype=dtype), {"threshold": {}}, order) <= p

    def dropout(self, call: Call, x: Tensor, p: float) -> tuple[Tensor, float | None]:
        if p == 1:
            return torch.zeros_like(x, dtype=torch.bool), None
        pack, is_wide = _pack(x), x.dtype == torch.float64
        drawn = torch.empty_like(x, dtype=x.dtype if is_wide else torch.bool)
        fill(call, drawn, {"dropout": {"p": p, "pack": pack}}, None if pack > 1 else range(x.ndim))
        return (drawn.bool(), 1 - p) if is_wide else (drawn, _in_float32(1 - p))

    def dirichlet(self, call: Call, rows: Tensor) -> Tensor:
        limits, gammas = torch.finfo(rows.dtype), _gammas(call, rows, rows.new_empty(rows.shape))
        if gammas.numel():
            gammas /= _card_orders.sums(gammas, self._release, self._card_threads)
        return gammas.clamp_(limits.tiny, 1 - limits.eps)

    def choose(self, call: Call, rows: Tensor, samples: int) -> Tensor:
        shares = rows / _card_orders.block_sums(rows)
        sums = _card_orders.running_sums(shares, self._release)
        places = torch.searchsorted(sums, _thresholds(call, rows, samples).to(rows.dtype))
        # The card steps back from the row's end, and from a category of no weight.
        columns = torch.arange(rows.shape[1], device=rows.device)
        nearest = (columns * (shares != 0)).cummax(1).values
        return nearest.gather(1, places.clamp_(max=rows.shape[1] - 1))


@functools.cache
def dialect_of(stream: str) -> Dialect:
    """`stream` is pinned, as in torch-cuda@2.11:108x2048."""
    name = stream.partition("@")[0]
    if name != "torch-cuda":
        return {"native": Native, "torch-cpu": TorchCpu}[name]()
    geometry = map(int, stream.partition(":")[2].split("x"))
    return TorchCuda(_releases.of(stream), math.prod(geometry))
