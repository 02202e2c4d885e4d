"""What a trace is told of PyTorch, beside the recipes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from tensorand._core._storage import check_storage
from tensorand._intercept._trace import Framework
from tensorand._intercept._trace._methods import ENTRANCES
from tensorand.torch import _compat, _positions, _unserved
from tensorand.torch._compat import inductor, tracing
from tensorand.torch._errors import CannotServeError
from tensorand.torch._scalar_fills import SCALAR_FILLS
from tensorand.torch._session import sessions

# The arguments of an operator that reach no recipe, because it works on the drawn values with them.
_GIVEN: dict[str, tuple[str | None, ...]] = {
    "bernoulli_.Tensor": (None, "p"),
    "bernoulli.out": ("p",),
    **dict.fromkeys(["multinomial", "multinomial.out"], ("weights", "samples")),
    **{
        f"normal.{operands}{form}": ("mean", "std")
        for operands in ("Tensor_float", "float_Tensor", "Tensor_Tensor")
        for form in ("", "_out")
    },
}
_SAMPLERS = ("_standard_gamma", "_sample_dirichlet", "poisson", "binomial")  # of their tensors


def described() -> Framework:
    for function in ENTRANCES:
        inductor.hide_from_dynamo(function)
    return Framework(
        torch.nn.Module,
        tracing.children_of,
        tracing.Loader,
        tracing.RESTART,
        tracing.worker_loop,
        tracing.forget_functions,
    )


def _is_capturing(device: torch.device) -> bool:
    """While a graph is captured, PyTorch lets nobody read a tensor or a generator."""
    return device.type == "cuda" and bool(_compat.is_capturing())


def _readable(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    if _is_capturing(value.device):
        return "captured"
    check_storage("input", value)
    # A copy, because a tensor that NumPy has seen can no longer be resized.
    dtype = torch.float64 if value.is_floating_point() else value.dtype
    return value.detach().to("cpu", dtype, copy=True).numpy()


def with_operands(name: str, kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Makes the kernel's draws carry the tensors on which their outcome depends."""
    if name not in _GIVEN:
        return kernel

    def pinning(*args: Any, **kwargs: Any) -> Any:
        if not sessions or (trace := sessions[-1].trace) is None:
            return kernel(*args, **kwargs)
        with _compat.DisableTorchFunction():
            pairs = zip(_GIVEN[name], args, strict=False)
            operands = {key: _readable(one) for key, one in pairs if key}
        with trace.given(**operands):
            return kernel(*args, **kwargs)

    return pinning


def _distribution(name: str, args: Sequence[Any], like: Tensor) -> tuple[str, dict[str, Any]]:
    if name in SCALAR_FILLS:
        with contextlib.suppress(CannotServeError):
            return next(iter(SCALAR_FILLS[name](like.dtype, *args[1:]).items()))
    if name.startswith("randperm"):
        return "permutation", {}
    parameters = {}
    for one, value in zip(_compat.schema_of(_compat.overload(name)).arguments, args, strict=False):
        if isinstance(value, Tensor):
            parameters[one.name] = _readable(value) if name in _SAMPLERS else value.shape
        elif isinstance(value, int | float):
            parameters[one.name] = value
    return name.partition(".")[0].strip("_"), parameters


@functools.cache
def _drawing_test(name: str) -> Callable[[tuple[Any, ...], dict[str, Any]], bool]:
    return _unserved.drawing_test(_compat.overload(name))


def draw_own(
    name: str, own: Callable[[], Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Runs a kernel of PyTorch's that no stream stands behind."""
    if not sessions or (trace := sessions[-1].trace) is None:
        return own()
    if not _drawing_test(name)(args, kwargs):
        return own()
    everything = (*args, *kwargs.values())
    like = next(one for one in everything if isinstance(one, Tensor))
    given = next((one for one in everything if isinstance(one, torch.Generator)), None)
    state, seed = b"", None
    if not _is_capturing(like.device):
        generator = given or _positions.default_generator(like.device)
        state, seed = generator.get_state().numpy().tobytes(), generator.initial_seed()
    result = own()
    distribution = _distribution(name, args, like)
    stream, dtype = f"torch's own {like.device.type}", str(like.dtype).removeprefix("torch.")
    trace.write_call(name, stream, *distribution, like.shape, dtype, state, seed)
    return result
