"""Kernels for PyTorch's random operators. All its other random functions come down to these.

Each takes the Call, and then the operator's arguments but for its generator. It raises
CannotServeError for all that it does not draw, bad arguments included. What depends on the stream
is in _dialects.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand._core._storage import check_storage
from tensorand._intercept._rules import Distribution, Draw
from tensorand.torch import _compat, _positions
from tensorand.torch._call import Call
from tensorand.torch._dialects import Dialect, Paddle, check_writable, dialect_of
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import is_shard, reserve
from tensorand.torch._scalar_fills import SCALAR_FILLS

_MASKED_PRODUCT = _compat.function_of(torch.ops.aten.native_dropout_backward.default)
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_WIDE = frozenset([torch.float64, torch.complex128])
_ODD_DTYPES = frozenset([torch.complex32, torch.int32, torch.bool])
_MOST_CATEGORIES = 2**24


def _dialect(call: Call) -> Dialect:
    return dialect_of(call.source.stream)


def _drawing(call: Call) -> Draw:
    return _dialect(call).drawing(call)


def _require(condition: Tensor, message: str) -> None:
    """As PyTorch checks its operands: on a GPU, without waiting."""
    if condition.is_cuda:
        _compat.assert_async(condition.all(), message)
    elif not condition.all():
        raise CannotServeError(message)


def _check_floats(first: Tensor, *others: Tensor) -> None:
    """For the operators that take no DTensors, and only one float dtype."""
    if is_shard():
        raise CannotServeError("it takes no DTensors")
    for one in (first, *others):
        check_storage("input", one)
        is_alike = one is first or (one.dtype, one.device) == (first.dtype, first.device)
        if one.dtype not in _FLOATS or not is_alike:
            raise CannotServeError(f"it has an operand of {one.dtype} on {one.device}")


def _into(out: Tensor | None, result: Tensor) -> Tensor:
    return result if out is None else out.resize_(result.shape).copy_(result)


def _scalar_fill(call: Call, tensor: Tensor, *numbers: Any) -> Tensor:
    distribution = SCALAR_FILLS[call.operator](tensor.dtype, *numbers)
    if tensor.dtype not in _ODD_DTYPES:  # A plan takes these to be one plain draw.
        return _dialect(call).fill(call, tensor, distribution)
    bounds = distribution.get("randint")
    if tensor.dtype == torch.complex32 and call.operator in ("uniform_", "normal_"):
        # No stream has this dtype, and PyTorch too fills it as pairs of float16.
        if "normal" in distribution:
            distribution["normal"]["std"] /= math.sqrt(2)
        _drawing(call)(torch.view_as_real(tensor), distribution)
    elif call.operator == "random_" and tensor.dtype == torch.int32:
        # With bounds, PyTorch would take two words for a range as wide as this.
        _drawing(call)(tensor, {"bits": {}}).bitwise_and_(2**31 - 1)
    elif tensor.dtype == torch.bool and bounds and bounds["high_inclusive"] <= 1:
        _drawing(call)(tensor.view(torch.uint8), distribution)
    else:
        _dialect(call).fill(call, tensor, distribution)
    return tensor


def _broadcast_shape(*operands: Tensor) -> torch.Size:
    try:
        shape: torch.Size = torch.broadcast_tensors(*operands)[0].shape
    except RuntimeError as error:
        raise CannotServeError(str(error)) from None
    return shape


def _normal(call: Call, mean: Tensor | float, std: Tensor | float = 1.0, out: Any = None) -> Tensor:
    operands = [one for one in (mean, std) if isinstance(one, Tensor)]
    shape = _broadcast_shape(*operands)
    if isinstance(std, Tensor):
        if std.is_complex():
            raise CannotServeError("its std is complex")
        _require(std >= 0, "normal expects all elements of std >= 0.0")
    result = operands[0].new_empty(shape) if out is None else out.resize_(shape)
    if not isinstance(std, Tensor):
        return result.normal_(0, std, generator=call.generator).add_(mean)
    shift = mean if isinstance(mean, Tensor) else result.new_full((), mean)
    return result.normal_(generator=call.generator).mul_(std).add_(shift)


def _bernoulli(call: Call, tensor: Tensor, p: Tensor) -> Tensor:
    if not p.is_floating_point() or tensor.is_complex():
        raise CannotServeError(f"it cannot draw {tensor.dtype} with probabilities of {p.dtype}")
    if _broadcast_shape(tensor, p) != tensor.shape:
        raise CannotServeError("it has more probabilities than elements")
    check_writable(tensor)
    _require((p >= 0) & (p <= 1), "Expected p_in >= 0 && p_in <= 1 to be true, but got false")
    return tensor.copy_(_dialect(call).bernoulli(call, tensor, p))


def _bernoulli_out(call: Call, p: Tensor, out: Tensor) -> Tensor:
    return _bernoulli(call, out.resize_(p.shape), p)


def _randperm(call: Call, n: int, out: Tensor) -> Tensor:
    if n < 0:
        raise CannotServeError(f"n must be non-negative, got {n}")
    out = out if out.shape == (n,) else out.resize_(n)
    return _dialect(call).fill(call, out, {"permutation": {}})


def _scale_kept(x: Tensor, mask: Tensor, factor: float) -> Tensor:
    """Laid out like the mask, because later masks follow it. CUDA's product is always row-major."""
    if not mask.is_contiguous():
        order = sorted(range(x.ndim), key=mask.stride, reverse=True)
        in_order = _scale_kept(x.permute(order), mask.permute(order), factor)
        return in_order.as_strided(mask.shape, mask.stride())
    product: Tensor = _MASKED_PRODUCT(x, mask, factor)
    return product.contiguous()


def _native_dropout(call: Call, x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    if not x.is_floating_point():
        raise CannotServeError(f"its input is of {x.dtype}")
    dialect = _dialect(call)
    mask, kept = dialect.dropout(call, x, p)
    if kept is None:
        return torch.zeros_like(x), mask
    out = _scale_kept(x, mask, 1 / kept if kept else 0)
    if dialect.keeps_every_stride and out.stride() != mask.stride():
        out = out.as_strided(mask.shape, mask.stride())
    return out, mask


def _check_sizes(tensor: Tensor, message: str) -> None:
    """The kernels check the numbers that are on the host."""
    _check_floats(tensor)
    if tensor.is_cuda:
        _require(tensor.clamp(0, torch.finfo(tensor.dtype).max) == tensor, message)


def _check_concentration(concentration: Tensor) -> None:
    _check_sizes(concentration, "a concentration is negative or not finite")


def _gamma(call: Call, concentration: Tensor) -> Tensor:
    _check_concentration(concentration)
    return _dialect(call).gamma(_drawing(call), concentration)


def _as_rows(tensor: Tensor) -> Tensor:
    return tensor.flatten(end_dim=-2) if tensor.ndim > 1 else tensor.reshape(1, -1)


def _dirichlet(call: Call, concentration: Tensor) -> Tensor:
    _check_concentration(concentration)
    shares = _dialect(call).dirichlet(_drawing(call), _as_rows(concentration))
    return shares.view(concentration.shape)


def _poisson(call: Call, rate: Tensor) -> Tensor:
    _check_sizes(rate, "invalid Poisson rate, expected rate to be non-negative and finite")
    return _dialect(call).poisson(_drawing(call), rate)


def _binomial(call: Call, count: Tensor, p: Tensor) -> Tensor:
    _check_floats(count, p)
    empty = count.new_empty(_broadcast_shape(count, p))
    whole = count.clamp(min=0).long()
    _require((whole == count) | (count < 0), "its counts are not whole numbers below 2^63")
    _require(~p.isnan(), "a probability is NaN")
    return _dialect(call).fill(call, empty, {"binomial": {"n": whole, "p": p.clamp(0, 1)}})


def _rrelu(
    call: Call, x: Tensor, noise: Tensor, low: Any, high: Any, _: bool, out: Tensor | None = None
) -> Tensor:
    _check_floats(x, noise, *([] if out is None else [out]))
    if noise.shape != x.shape:
        raise CannotServeError("its noise has not the shape of its input")
    slopes = _dialect(call).slopes(call, x, {"slope": {"low": float(low), "high": float(high)}})
    noise.copy_(slopes.masked_fill_(~(x <= 0), 1))
    return _into(out, slopes.mul_(x).to(x.dtype))


def _rrelu_in_place(call: Call, x: Tensor, *arguments: Any) -> Tensor:
    return x.copy_(_rrelu(call, x, *arguments))


def _multinomial(
    call: Call, weights: Tensor, samples: int, replacement: bool = False, out: Tensor | None = None
) -> Tensor:
    _check_floats(weights)
    if weights.ndim not in (1, 2) or not 0 < weights.shape[-1] <= _MOST_CATEGORIES:
        raise CannotServeError(f"its weights have the shape {tuple(weights.shape)}")
    if samples < 1 or (samples > weights.shape[-1] and not replacement):
        raise CannotServeError(f"it cannot take {samples} samples")
    if out is not None and (out.dtype, out.device) != (torch.int64, weights.device):
        raise CannotServeError(f"its out is of {out.dtype} on {out.device}")
    rows = _as_rows(weights)
    greatest = rows.amax(1)
    _require(
        (rows.amin(1) >= 0) & (greatest > 0) & (greatest < torch.inf),
        "invalid multinomial distribution (a probability is negative, inf or nan, or all are 0)",
    )
    if len(rows) == 0:
        chosen = rows.new_empty((0, samples), dtype=torch.int64)
    else:
        chosen = _dialect(call).multinomial(_drawing(call), weights, samples, replacement)
    return _into(out, chosen.reshape(*weights.shape[:-1], samples).contiguous())


SERVED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(SCALAR_FILLS, _scalar_fill),
    **{
        f"normal.{operands}{form}": _normal
        for operands in ("Tensor_float", "float_Tensor", "Tensor_Tensor")
        for form in ("", "_out")
    },
    "bernoulli_.Tensor": _bernoulli,
    "bernoulli.out": _bernoulli_out,
    "randperm.generator_out": _randperm,
    "native_dropout": _native_dropout,
    "_standard_gamma": _gamma,
    "_sample_dirichlet": _dirichlet,
    "poisson": _poisson,
    "binomial": _binomial,
    "rrelu_with_noise": _rrelu,
    "rrelu_with_noise.out": _rrelu,
    "rrelu_with_noise_": _rrelu_in_place,
    "multinomial": _multinomial,
    "multinomial.out": _multinomial,
}


FILLS = frozenset([*SCALAR_FILLS, "randperm.generator_out"])
MAY_NEED_NO_KERNEL = [name for name in SERVED if name.startswith(("rrelu", "multinomial"))]
_SLOWER = frozenset(["_standard_gamma", "_sample_dirichlet", "poisson", "binomial"])
_ONLY_CLOSE = frozenset(["normal_", "exponential_", "log_normal_", "cauchy_"])
_ONLY_CLOSE |= {"_standard_gamma", "_sample_dirichlet"}
_SHORT = frozenset(["uniform_", "normal_", "exponential_", "randperm.generator_out"])
_SHORT |= {"random_.from", "random_.to"}
_LONG = 2048
MAY_BE_PYTORCHS = _SLOWER | _ONLY_CLOSE | _SHORT
_HAS_STREAMS_ROUNDING = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def one_draw_for(call: Call, tensor: Tensor, args: tuple[Any, ...]) -> Distribution | None:
    """For one of FILLS. None unless that is all that it does to the tensor."""
    if call.operator in SCALAR_FILLS:
        distribution = SCALAR_FILLS[call.operator](tensor.dtype, *args[1:])
    elif tensor.shape == args[:1]:
        distribution = {"permutation": {}}
    else:
        return None
    (name,), dtype = distribution, tensor.dtype
    is_plain = dtype not in _ODD_DTYPES and _dialect(call).drawn_in(name, dtype) == dtype
    return distribution if is_plain else None


def needs_no_kernel(call: Call, args: tuple[Any, ...]) -> bool:
    """Whether PyTorch's kernel draws nothing in this call, or only through another operator."""
    if call.operator.startswith("rrelu"):
        return len(args) < 5 or not args[4]
    return args[1] == 1 and not isinstance(_dialect(call), Paddle)


def is_pytorchs_to_draw(call: Call, first: Any, out: Tensor | None) -> bool:
    """On a CPU's own stream: where PyTorch's kernel is the quicker, or ours may round otherwise."""
    if not (call.source.name == "torch-cpu" and call.source.is_own(call.device)) or is_shard():
        return False
    tensor = first if out is None else out
    if tensor.dtype in _WIDE and call.operator in _ONLY_CLOSE:
        return True
    is_short = call.operator in _SHORT and tensor.numel() < _LONG and tensor.is_contiguous()
    # A trace needs the recipe, and then its few values cost little more.
    is_quicker = (is_short and call.session.trace is None) or call.operator in _SLOWER
    return is_quicker and _HAS_STREAMS_ROUNDING and _positions.count_check(call.generator)()


def reserve_for(call: Call, args: tuple[Any, ...], out: Tensor | None) -> None:
    """Moves the generator as such a call would, and writes to none of the program's tensors."""
    if call.operator in SCALAR_FILLS:
        reserve(call, args[0], SCALAR_FILLS[call.operator](args[0].dtype, *args[1:]))
    else:  # Only its values tell where a gamma ends.
        SERVED[call.operator](call, *args, *([] if out is None else [out.new_empty(0)]))
