"""Paddle's random operators. In eager mode all its other random functions come down to these.

Each takes the Call, and then the arguments of that function of `paddle._C_ops`. It raises
CannotServeError for all that it does not draw, bad arguments included.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

from tensorand._intercept._errors import CannotServeError
from tensorand._intercept._rules import Distribution, Tensor, pack_of
from tensorand.paddle._session import Call, as_array

_CPU = paddle.CPUPlace()


def _empty(shape: Any, dtype: Any) -> Tensor:
    return _C_ops.empty(shape, dtype, _CPU)


def _new(call: Call, shape: Any, dtype: Any, distribution: Distribution) -> Tensor:
    empty = _empty(shape, dtype)
    drawn_in = call.source.rules.drawn_in(next(iter(distribution)), empty.dtype)
    if drawn_in == empty.dtype:
        return call.draw(empty, distribution)
    return call.draw(_empty(shape, drawn_in), distribution).astype(empty.dtype)


def _check_writable(x: Tensor) -> None:
    if x.is_leaf and not x.stop_gradient and paddle.is_grad_enabled():
        raise CannotServeError("it would overwrite a leaf that needs a gradient")


def _overwrite(call: Call, x: Tensor, distribution: Distribution) -> Tensor:
    _check_writable(x)
    x[...] = _new(call, x.shape, x.dtype, distribution)
    return x


def _require(condition: Any, message: str) -> None:
    if not np.all(condition):
        raise CannotServeError(message)


def _values(x: Tensor) -> Tensor:
    """For a parameter, to which no gradient flows."""
    _require(x.dtype in (paddle.float32, paddle.float64), f"it has an operand of {x.dtype}")
    return x.detach().contiguous()


def _given(call: Call, **operands: Any) -> contextlib.AbstractContextManager[object]:
    """Tells a trace what the outcome depends on, where the stream's recipe may lack it."""
    trace = call.session.trace
    return contextlib.nullcontext() if trace is None else trace.given(**operands)


def _between(low: Any, high: Any) -> Distribution:
    _require(low < high, "its min is not below its max")
    return {"uniform": {"low": float(low), "high": float(high)}}


def _uniform(call: Call, shape: Any, dtype: Any, low: Any, high: Any, seed: int, _: Any) -> Tensor:
    return _new(call, shape, dtype, _between(low, high))


def _uniform_in_place(
    call: Call, x: Tensor, low: float, high: float, seed: int, diagonal: int, *_: Any
) -> Tensor:
    _require(diagonal == 0, "it has a diagonal")
    return _overwrite(call, x, _between(low, high))


def _gaussian(
    call: Call, shape: Any, mean: float, std: float, seed: int, dtype: Any, _: Any
) -> Tensor:
    return _new(call, shape, dtype, {"normal": {"mean": mean, "std": std}})


def _gaussian_in_place(call: Call, x: Tensor, mean: float, std: float, seed: int) -> Tensor:
    return _overwrite(call, x, {"normal": {"mean": mean, "std": std}})


def _truncated(
    call: Call,
    shape: Any,
    mean: float,
    std: float,
    seed: int,
    a: float,
    b: float,
    dtype: Any,
    _: Any,
) -> Tensor:
    _require(std > 0 and a < b, "its std is not positive, or its a is not below its b")
    out = _empty(shape, dtype)
    call.source.rules.truncate(call.draw, out, mean, std, a, b)
    return out


def _randint(call: Call, low: int, high: int, shape: Any, dtype: Any, _: Any) -> Tensor:
    return _new(call, shape, dtype, {"randint": {"low": int(low), "high": int(high)}})


def _random_in_place(call: Call, x: Tensor, low: int, high: int) -> Tensor:
    _require(not call.source.name.startswith("paddle-"), "the stream does not have this operator")
    return _overwrite(call, x, {"randint": {"low": low, "high": high}})


def _randperm(call: Call, n: int, dtype: Any, _: Any) -> Tensor:
    _require(n >= 0, f"its n is {n}")
    return _new(call, [n], dtype, {"permutation": {}})


def _exponential(call: Call, x: Tensor, rate: float) -> Tensor:
    return _overwrite(call, x, {"exponential": {"rate": rate}})


def _bernoulli(call: Call, x: Tensor) -> Tensor:
    p = _values(x)
    chances = as_array(p)
    _require((chances >= 0) & (chances <= 1), "a probability is not from 0 to 1")
    with _given(call, p=chances):
        return call.source.rules.successes(call.draw, paddle.empty_like(p), p).astype(x.dtype)


def _poisson(call: Call, x: Tensor) -> Tensor:
    counts = call.source.rules.poisson(call.draw, _values(x))
    return counts if x.stop_gradient else counts + 0 * x  # Paddle gives it a gradient of zeros.


def _binomial(call: Call, count: Tensor, prob: Tensor) -> Tensor:
    counts, p = as_array(_values(count)).clip(0), as_array(_values(prob)).clip(0, 1)
    _require((counts % 1 == 0) & (counts < 2**63), "its counts are not whole numbers below 2^63")
    empty = _empty(count.shape, call.source.rules.drawn_in("binomial", prob.dtype))
    return call.draw(empty, {"binomial": {"n": counts.astype(np.int64), "p": p}}).long()


def _gamma(call: Call, x: Tensor) -> Tensor:
    return call.source.rules.gamma(call.draw, _values(x))


def _dirichlet(call: Call, alpha: Tensor) -> Tensor:
    _require(alpha.ndim > 0 and alpha.size > 0, f"its concentration has the shape {alpha.shape}")
    rows = _values(alpha).reshape([-1, alpha.shape[-1]])
    return call.source.rules.dirichlet(call.draw, rows).reshape(alpha.shape)


def _multinomial(call: Call, x: Tensor, num_samples: Any, replacement: bool) -> Tensor:
    _require(x.ndim in (1, 2) and x.size > 0, f"its weights have the shape {x.shape}")
    weights, samples = as_array(x), int(num_samples)
    _require((weights >= 0) & (weights < math.inf), "a weight is negative or not finite")
    needed = 1 if replacement else samples
    _require(np.count_nonzero(weights, -1) >= needed, "a row has too few weights that are not 0")
    _require(samples > 0, f"it cannot take {samples} samples")
    with _given(call, weights=weights, samples=samples):
        chosen = call.source.rules.multinomial(call.draw, _values(x), samples, replacement)
    return chosen.reshape([*x.shape[:-1], samples])


def _dropout(
    call: Call, x: Tensor, seed_tensor: Any, p: Any, _: bool, mode: str, seed: int, fixed: bool
) -> Tensor:
    """One division is the whole graph. More nodes could change the order in which gradients are
    added, and with that their last bits."""
    _require(x.is_floating_point(), f"its input is of {x.dtype}")
    _require(seed_tensor is None and (fixed or not seed), "its seed is a tensor, or is not fixed")
    p, pack = float(p), pack_of(x.itemsize, int(x.size))
    mask = call.source.rules.mask(call.draw, _empty(x.shape, x.dtype), p, pack).numpy()
    kept = np.float32(1) - np.float32(p) if mode == "upscale_in_train" else np.float32(1)
    wide = x if x.itemsize > 2 else x.astype("float32")  # A CPU has no division in 16 bits.
    if wide is not x:
        kept = np.float32(paddle.to_tensor(kept).astype(x.dtype).item())
    with np.errstate(divide="ignore"):
        divisors = np.asarray(np.divide(kept, mask, dtype=f"f{wide.itemsize}"))
    out = _C_ops.divide(wide.contiguous(), paddle.from_dlpack(divisors))
    bits = np.from_dlpack(out.detach()).view(f"u{out.itemsize}")
    bits *= mask  # What is dropped is +0, even if it was infinite.
    return out.astype(x.dtype)


def _dropout_in_place(call: Call, x: Tensor, *arguments: Any) -> Tensor:
    _check_writable(x)
    x[...] = _dropout(call, x.clone(), *arguments)
    return x


SERVED: dict[str, Callable[..., Tensor]] = {
    "uniform": _uniform,
    "uniform_inplace_": _uniform_in_place,
    "gaussian": _gaussian,
    "gaussian_inplace_": _gaussian_in_place,
    "truncated_gaussian_random": _truncated,
    "randint": _randint,
    "random_": _random_in_place,
    "randperm": _randperm,
    "exponential_": _exponential,
    "bernoulli": _bernoulli,
    "poisson": _poisson,
    "binomial": _binomial,
    "standard_gamma": _gamma,
    "dirichlet": _dirichlet,
    "multinomial": _multinomial,
    "dropout": _dropout,
    "dropout_": _dropout_in_place,
}
_SEED_IS_AT = {
    **dict.fromkeys(["uniform_inplace_", "gaussian", "gaussian_inplace_"], 3),
    **dict.fromkeys(["dropout", "dropout_"], 5),
    "truncated_gaussian_random": 3,
    "uniform": 4,
}


def op_seed_of(operator: str, args: tuple[Any, ...]) -> int:
    return int(args[_SEED_IS_AT[operator]]) if operator in _SEED_IS_AT else 0


def draws_nothing(operator: str, args: tuple[Any, ...]) -> bool:
    """A dropout in a test, or of everything."""
    return operator.startswith("dropout") and (args[3] or float(args[2]) == 1)
