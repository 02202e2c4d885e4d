"""The operators that overwrite a tensor given only numbers, as distributions.

Each function takes the tensor's dtype, and then the operator's own arguments. It refuses what
PyTorch refuses, if the distribution does not.
"""

import math
from collections.abc import Callable

import torch

from tensorand._intercept._rules import Distribution
from tensorand.torch._errors import CannotServeError

_INT64 = torch.iinfo(torch.int64)


def _greatest_integer(dtype: torch.dtype) -> int:
    if dtype == torch.bool:
        return 1
    if dtype.is_complex:
        raise CannotServeError(f"{dtype} holds no integers")
    if dtype.is_floating_point:
        return 1 << (1 - round(math.log2(torch.finfo(dtype).eps)))
    return torch.iinfo(dtype).max


def _uniform(_: torch.dtype, low: float = 0.0, high: float = 1.0) -> Distribution:
    return {"uniform": {"low": low, "high": high}}


def _normal(_: torch.dtype, mean: float = 0.0, std: float = 1.0) -> Distribution:
    return {"normal": {"mean": mean, "std": std}}


def _exponential(_: torch.dtype, rate: float = 1.0) -> Distribution:
    return {"exponential": {"rate": rate}}


def _log_normal(_: torch.dtype, mean: float = 1.0, std: float = 2.0) -> Distribution:
    if not std > 0:
        raise CannotServeError(f"its std is {std}")
    return {"log_normal": {"mean": mean, "std": std}}


def _cauchy(_: torch.dtype, median: float = 0.0, sigma: float = 1.0) -> Distribution:
    if not sigma > 0:
        raise CannotServeError(f"its sigma is {sigma}")
    return {"cauchy": {"loc": median, "scale": sigma}}


def _geometric(_: torch.dtype, p: float) -> Distribution:
    if not p < 1:
        raise CannotServeError(f"its p is {p}")
    return {"geometric": {"p": p}}


def _bernoulli(_: torch.dtype, p: float = 0.5) -> Distribution:
    return {"bernoulli": {"p": p}}


def _between(dtype: torch.dtype, low: int, high: int | None) -> Distribution:
    if high is not None and high <= low:
        raise CannotServeError(f"its bound {high} is not above {low}")
    last = _greatest_integer(dtype) if high is None else high - 1
    return {"randint": {"low": low, "high_inclusive": min(last, _INT64.max)}}


def _below(dtype: torch.dtype, high: int | None = None) -> Distribution:
    return _between(dtype, 0, high)


SCALAR_FILLS: dict[str, Callable[..., Distribution]] = {
    "uniform_": _uniform,
    "normal_": _normal,
    "exponential_": _exponential,
    "log_normal_": _log_normal,
    "cauchy_": _cauchy,
    "geometric_": _geometric,
    "bernoulli_.float": _bernoulli,
    "random_": _below,
    "random_.to": _below,
    "random_.from": _between,
}
