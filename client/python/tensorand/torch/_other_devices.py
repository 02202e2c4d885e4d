"""Serves the tensors of a device that is neither a CPU nor NVIDIA's, through the host.

Our kernels stand just before those of every back end, so it does not matter when, or for which
operators, a back end registers its own. They slow every draw, so they wait for such a device.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._core import _layouts
from tensorand.torch import _attention, _compat, _layers, _unserved
from tensorand.torch._compat import pytree
from tensorand.torch._errors import UnservedError
from tensorand.torch._routing import as_on_a_gpu, call_of
from tensorand.torch._session import sessions

_IS_AMD = torch.version.hip is not None  # Its GPUs go by the name of "cuda".
_BACK_ENDS = ("MPS", "XPU", "HPU", "XLA", "PrivateUse1", *(["CUDA"] if _IS_AMD else []))
_OURS = ("cpu", "meta") if _IS_AMD else ("cpu", "cuda", "meta")
_ALIGNMENT = 16  # elements; a card's dropout depends on where a tensor starts


def is_present() -> bool:
    return _compat.has_private_back_end() or any(
        _compat.has_kernel("aten::empty.memory_format", key) for key in _BACK_ENDS
    )


def _other_device(args: tuple[Any, ...], kwargs: dict[str, Any]) -> torch.device | None:
    if not sessions or "cuda" not in sessions[-1].sources:
        return None
    with _compat.DisableTorchFunction():
        tensors = (one.device for one in (*args, *kwargs.values()) if isinstance(one, Tensor))
        device: torch.device | None = kwargs.get("device") or next(tensors, None)
    return None if device is None or device.type in _OURS else device


def _to_host(tensor: Tensor) -> Tensor:
    """With the same strides, which decide the order of the values."""
    shape, strides = tensor.shape, tensor.stride()
    if tensor.numel() == 0 or _layouts.may_overlap(shape, strides):
        return tensor.cpu()
    start = int(tensor.storage_offset()) % _ALIGNMENT
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    memory = torch.empty(start + span, dtype=tensor.dtype, device="cpu")
    return memory.as_strided(shape, strides, start).copy_(tensor)


def _through_host(operator: Any, device: torch.device, /, *args: Any, **kwargs: Any) -> Any:
    originals: dict[int, Tensor] = {}

    def to_host(one: Any) -> Any:
        if isinstance(one, torch.Generator) and one.device.type != "cpu":
            raise UnservedError(f"{operator}: on {device} it takes a CPU's generator, or none")
        if not isinstance(one, Tensor):
            return one
        originals[id(host := _to_host(one))] = one
        return host

    host_args, host_kwargs = pytree.tree_map(to_host, (args, kwargs))
    if "device" in kwargs:
        host_kwargs["device"] = torch.device("cpu")
    with as_on_a_gpu():
        results = operator(*host_args, **host_kwargs)
    for host in _compat.written_by(operator, host_args, host_kwargs):
        tensor = originals[id(host)]
        (tensor if tensor.shape == host.shape else tensor.resize_(host.shape)).copy_(host)
    return pytree.tree_map_only(
        Tensor, lambda one: originals[id(one)] if id(one) in originals else one.to(device), results
    )


def _before_back_ends(operator: Any) -> Callable[..., Any]:
    usual = _compat.kernel_before_back_ends(operator)
    would_draw = _unserved.drawing_test(operator)
    has_host_kernel = _compat.has_computed_kernel(operator.name(), "CPU")

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        device = _other_device(args, kwargs)
        if device is None or not would_draw(args, kwargs):
            return usual(keys, *args, **kwargs)
        if has_host_kernel:
            with _compat.DisableTorchFunction():
                return _through_host(operator, device, *args, **kwargs)
        sessions[-1].refuse(f"{operator}: cannot be drawn on {device}: only that device has it")
        return usual(keys, *args, **kwargs)

    return kernel


def _fused(name: str) -> Callable[..., Any]:
    """An operator that a device may run with dropout inside one kernel."""
    operator = _compat.overload(name)
    would_draw = _unserved.drawing_test(operator)
    pytorchs = functools.partial(_compat.composite, name)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        draws, is_attention = would_draw(args, kwargs), name == _unserved.ATTENTION
        if not (draws or is_attention) or (call := call_of(name, "cuda", args, kwargs)) is None:
            return pytorchs(*args, **kwargs)
        # Attention can stay on its device, unless it needs the masks of a card's fused kernel.
        if is_attention and not (draws and call.source.name == "torch-cuda"):
            return _attention.attend(call, pytorchs, *args, **kwargs)
        return _through_host(operator, call.device, *args, **kwargs)

    return kernel


def _kernels() -> Iterator[tuple[str, Callable[..., Any], list[str]]]:
    for name in _compat.random_operators():
        if not _compat.has_kernel(f"aten::{name}", "CompositeImplicitAutograd"):
            yield name, _before_back_ends(_compat.overload(name)), ["BackendSelect"]
    keys = [*_BACK_ENDS, *(f"Autograd{key}" for key in _BACK_ENDS)]
    for name in (_unserved.ATTENTION, *_unserved.RECURRENT):
        yield name, _fused(name), keys
    for name in ("dropout", "group_norm"):
        yield name, _layers.kernel_of(name), keys


@contextlib.contextmanager
def other_devices() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        serve = functools.cache(lambda: stack.enter_context(_compat.replaced(_kernels())))
        stack.enter_context(_compat.after_a_back_end_is_added(serve))
        if is_present():
            serve()
        yield
