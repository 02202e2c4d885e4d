"""How each stream makes what is more than one plain draw. Every framework follows these rules, so
a program and its port get the same numbers.

They are written in the names that PyTorch and Paddle share. `xp` is the module of either, and the
caller has checked the arguments.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorand._intercept._errors import CannotServeError

Tensor = Any
Distribution = dict[str, dict[str, Any]]  # as a field of TensorSpec
Draw = Callable[[Tensor, Distribution], Tensor]  # fills the tensor, and returns it

_REJECTS_FROM = (2, 12)
_WAITS_IN_FLOAT32_FROM = (2, 16)
_LEAST_MASS_FOR_NORMALS = 0.3
_NO_SUMS = "this framework cannot add its weights in the stream's order"


def pack_of(itemsize: int, *counts: int) -> int:
    """How many elements a thread of PyTorch's fused dropout takes at once, in dense memory."""
    return math.gcd(16 // itemsize, *counts)


def _mass_below(x: float, mean: float, std: float) -> float:
    return (1 + math.erf((x - mean) / std / math.sqrt(2))) / 2


class Rules:
    """The methods here are those that `native` and PyTorch's streams have in common."""

    def __init__(self, xp: Any, release: tuple[int, int]) -> None:
        self.xp, self.release = xp, release
        self.halves = (xp.float16, xp.bfloat16)

    def drawn_in(self, name: str, dtype: Any) -> Any:
        """The dtype in which to draw values of that distribution for a tensor of `dtype`."""
        return dtype

    def _thresholds(self, draw: Draw, rows: Tensor, samples: int) -> Tensor:
        empty = rows.new_empty((len(rows), samples), dtype=self.xp.float64)
        return draw(empty, {"threshold": {"samples": samples}})

    def _gammas(self, draw: Draw, concentration: Tensor, dtype: Any) -> Tensor:
        empty = concentration.new_empty(concentration.shape, dtype=dtype)
        return draw(empty, {"gamma": {"concentration": concentration}})

    def mask(self, draw: Draw, x: Tensor, p: float, pack: int) -> Tensor:
        """Booleans that say which elements a dropout keeps."""
        return draw(self.xp.empty_like(x, dtype=self.xp.bool), {"dropout": {"p": p}})

    def successes(self, draw: Draw, empty: Tensor, p: Tensor) -> Tensor:
        """Booleans that are true with the probabilities `p`, whose dtype `empty` has."""
        return draw(empty, {"threshold": {}}) < p

    def gamma(self, draw: Draw, concentration: Tensor) -> Tensor:
        """It is never 0, which has no logarithm."""
        drawn = self._gammas(draw, concentration, concentration.dtype)
        return drawn.clamp_(min=self.xp.finfo(drawn.dtype).tiny)

    def poisson(self, draw: Draw, rate: Tensor) -> Tensor:
        empty = rate.new_empty(rate.shape, dtype=self.xp.int64)
        return draw(empty, {"poisson": {"rate": rate}}).to(rate.dtype)

    def dirichlet(self, draw: Draw, rows: Tensor) -> Tensor:
        raise CannotServeError(_NO_SUMS)

    def choose(self, draw: Draw, rows: Tensor, samples: int) -> Tensor:
        """With replacement, from each row of weights."""
        raise CannotServeError(_NO_SUMS)

    def greatest(self, rows: Tensor, count: int) -> Tensor:
        return rows.topk(count).indices

    def multinomial(self, draw: Draw, weights: Tensor, samples: int, replace: bool) -> Tensor:
        """A row of indices for each row of weights, or for their one row."""
        if replace and samples > 1:
            return self.choose(draw, weights.reshape((-1, weights.shape[-1])), samples)
        if self.release >= _WAITS_IN_FLOAT32_FROM and weights.dtype in self.halves:
            weights = weights.float()
        waits = draw(self.xp.empty_like(weights), {"exponential": {"rate": 1.0}})
        return self.greatest((weights / waits).reshape((-1, weights.shape[-1])), samples)

    def truncate(
        self, draw: Draw, out: Tensor, mean: float, std: float, a: float, b: float
    ) -> None:
        """Fills `out` with normals between a and b, as PyTorch's `trunc_normal_` does."""
        if (0, 0) < self.release < _REJECTS_FROM:
            low, high = (2 * _mass_below(cut, mean, std) - 1 for cut in (a, b))
            draw(out, {"uniform": {"low": low, "high": high}}).erfinv_()
            out.copy_((out * (std * math.sqrt(2)) + mean).clamp_(a, b))
        else:
            self._reject(draw, out, mean, std, a, b)

    def _reject(self, draw: Draw, out: Tensor, mean: float, std: float, a: float, b: float) -> None:
        """Each round draws a whole tensor, and only the places that still wait take from it."""
        xp = self.xp

        def propose_normals(values: Tensor) -> Tensor:
            draw(values, {"normal": {"mean": mean, "std": std}})
            return (values < low) | (values > high)

        def propose_uniforms(values: Tensor) -> Tensor:
            distances = (draw(values, {"uniform": {"low": a, "high": b}}) - mean) / std
            log_ratios = distances**2 * -0.5 + 0.5 * ((min(max(mean, a), b) - mean) / std) ** 2
            chances = draw(xp.empty_like(out), {"uniform": {"low": 0.0, "high": 1.0}})
            return chances.log_() > log_ratios

        low, high = xp.tensor([a, b], dtype=out.dtype, device="cpu").tolist()
        is_wide = _mass_below(b, mean, std) - _mass_below(a, mean, std) > _LEAST_MASS_FOR_NORMALS
        propose = propose_normals if is_wide else propose_uniforms
        waiting = propose(out)
        while waiting.any():
            values = xp.empty_like(out)
            rejected = propose(values)
            out.copy_(xp.where(waiting, values, out))
            waiting = waiting & rejected


class NativeRules(Rules):
    def drawn_in(self, name: str, dtype: Any) -> Any:
        """`native` refuses a dtype that might not hold a value. A framework just converts it."""
        xp = self.xp
        if name in ("geometric", "binomial") and dtype != xp.bool and "complex" not in str(dtype):
            return xp.int64
        if name == "permutation" and dtype in (*self.halves, xp.float32, xp.float64):
            return xp.int64
        return xp.float32 if name in ("log_normal", "cauchy") and dtype in self.halves else dtype

    def dirichlet(self, draw: Draw, rows: Tensor) -> Tensor:
        limits = self.xp.finfo(rows.dtype)
        shares = draw(rows.new_empty(rows.shape), {"dirichlet": {"concentration": rows}})
        return shares.clamp_(limits.tiny, 1 - limits.eps / 2)

    def choose(self, draw: Draw, rows: Tensor, samples: int) -> Tensor:
        """The weights become whole numbers that come to about 2^52, so every sum is exact."""
        shares = rows.double() / rows.amax(1, keepdim=True).double()
        rough_totals = (shares * 2.0**28).ceil_().sum(1, keepdim=True)
        scales = rough_totals.reciprocal() * 2.0**80
        sums = (shares * scales).floor_().cumsum(1).contiguous()
        targets = self._thresholds(draw, rows, samples) * sums[:, -1:]
        return self.xp.searchsorted(sums, targets, right=True)


class TorchCpuRules(Rules):
    """Its values come in order, so they are made on the CPU, and so are their sums."""

    def mask(self, draw: Draw, x: Tensor, p: float, pack: int) -> Tensor:
        return draw(self.xp.empty_like(x), {"bernoulli": {"p": 1 - p}}).bool()

    def greatest(self, rows: Tensor, count: int) -> Tensor:
        return rows.cpu().topk(count).indices.to(rows.device)

    def dirichlet(self, draw: Draw, rows: Tensor) -> Tensor:
        if rows.dtype in self.halves:
            raise CannotServeError(f"a CPU has no Dirichlet in {rows.dtype}")
        limits, gammas = self.xp.finfo(rows.dtype), self._gammas(draw, rows, self.xp.float64).cpu()
        shares = (gammas / gammas.sum(1, keepdim=True)).to(rows)
        return shares.clamp_(limits.tiny, 1 - limits.eps / 2)

    def choose(self, draw: Draw, rows: Tensor, samples: int) -> Tensor:
        xp, wide = self.xp, rows.cpu().float() if rows.dtype in self.halves else rows.cpu()
        sums = xp.from_numpy(np.cumsum(wide.numpy(), axis=1))  # PyTorch's would be in float64.
        sums = (sums / sums[:, -1:]).double().contiguous()
        # A threshold of 0 must not choose a first category of no weight.
        thresholds = self._thresholds(draw, sums, samples).clamp_(min=1e-300)
        return xp.searchsorted(sums, thresholds).to(rows.device)


class TorchCudaRules(Rules):
    """PyTorch's layer adds what takes sums in the card's order."""

    def mask(self, draw: Draw, x: Tensor, p: float, pack: int) -> Tensor:
        xp = self.xp
        drawn = xp.empty_like(x, dtype=x.dtype if x.dtype == xp.float64 else xp.bool)
        return draw(drawn, {"dropout": {"p": p, "pack": pack}}).bool()

    def successes(self, draw: Draw, empty: Tensor, p: Tensor) -> Tensor:
        return draw(empty, {"threshold": {}}) <= p


class PaddleRules(Rules):
    """Paddle has an operator for each of these. It computes in float32 unless given float64."""

    def drawn_in(self, name: str, dtype: Any) -> Any:
        narrow = {
            "bernoulli": self.xp.bool,
            "binomial": self.xp.int64,
            "categorical": self.xp.int64,
        }
        return dtype if dtype == self.xp.float64 else narrow.get(name, dtype)

    def successes(self, draw: Draw, empty: Tensor, p: Tensor) -> Tensor:
        return draw(empty, {"bernoulli": {"p": p}}).bool()

    def dirichlet(self, draw: Draw, rows: Tensor) -> Tensor:
        return draw(rows.new_empty(rows.shape), {"dirichlet": {"concentration": rows}})

    def multinomial(self, draw: Draw, weights: Tensor, samples: int, replace: bool) -> Tensor:
        rows = weights.reshape((-1, weights.shape[-1]))
        empty = rows.new_empty((len(rows), samples), dtype=self.drawn_in("categorical", rows.dtype))
        return draw(empty, {"categorical": {"weights": rows, "replace": replace}}).long()

    def truncate(
        self, draw: Draw, out: Tensor, mean: float, std: float, a: float, b: float
    ) -> None:
        draw(out, {"truncated_normal": {"mean": mean, "std": std, "low": a, "high": b}})
