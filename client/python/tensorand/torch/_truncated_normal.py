"""`nn.init.trunc_normal_`, which PyTorch makes of other draws, and in another way since 2.12."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand._intercept._rules import Distribution
from tensorand.torch import _compat, _releases
from tensorand.torch._call import Call
from tensorand.torch._dialects import Paddle, dialect_of
from tensorand.torch._errors import CannotServeError
from tensorand.torch._session import sessions


def _in_one_draw(call: Call, tensor: Tensor, distribution: Distribution) -> Tensor:
    """No operator of PyTorch's stands for it, so it is made apart and copied."""
    if hasattr(tensor, "device_mesh"):
        raise CannotServeError("it takes no DTensors")
    with _compat.disable_dispatch_modes(), _compat.DisableTorchFunction():
        values = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
        dialect_of(call.source.stream).fill(call, values, distribution)
    return tensor.copy_(values)


def _fill(
    usual: Callable[..., Tensor],
    tensor: Tensor,
    mean: float,
    std: float,
    a: float,
    b: float,
    generator: torch.Generator | None = None,
) -> Tensor:
    source = sessions[-1].source_on(tensor.device) if sessions and not tensor.is_meta else None
    if source is None or source.release == _releases.INSTALLED:
        return usual(tensor, mean, std, a, b, generator=generator)
    call = Call(sessions[-1], source, "trunc_normal_", tensor.device, generator)
    dialect = dialect_of(source.stream)

    def draw(values: Tensor, distribution: Distribution) -> Any:
        if isinstance(dialect, Paddle):
            return _in_one_draw(call, values, distribution)
        ((name, parameters),) = distribution.items()  # by operators, which DTensor and defer follow
        return getattr(values, f"{name}_")(*parameters.values(), generator=generator)

    try:
        with torch.no_grad():
            dialect.truncate(draw, tensor, mean, std, a, b)
        return tensor
    except CannotServeError as error:
        call.session.refuse(f"trunc_normal_: cannot be drawn from {source.name}: {error}")
    return usual(tensor, mean, std, a, b, generator=generator)


def truncated_normals() -> contextlib.AbstractContextManager[None]:
    return _compat.wrapping_trunc_normal(_fill)
