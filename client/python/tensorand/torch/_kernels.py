"""Puts our kernels in the place of PyTorch's random ones. No other operator is touched."""

from __future__ import annotations

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._warnings import warn
from tensorand.torch import _unserved
from tensorand.torch._errors import CannotServeError, UnservedWarning
from tensorand.torch._multinomial import draws_exponentials
from tensorand.torch._operators import SERVED, is_only_close
from tensorand.torch._session import Call, sessions

Kernel = Callable[..., Any]


def overload(name: str) -> Any:
    packet, _, form = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), form or "default")


def _call_of(name: str, kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
    tensors = (one for one in (*args, *kwargs.values()) if isinstance(one, Tensor))
    device = next(one.device for one in tensors if one.device.type == kind)
    for session in sessions[-1:]:
        if (source := session.source_for(device)) is not None:
            last = args[-1] if args and isinstance(args[-1], torch.Generator) else None
            return Call(session, source, name, device, kwargs.get("generator", last))
    return None


def _serve(call: Call, own: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
    if call.operator.startswith("multinomial") and draws_exponentials(*args):
        return own()
    if call.device.type == "cuda" and torch.cuda.is_current_stream_capturing():
        raise CannotServeError("each replay of a CUDA graph would give the same values")
    kwargs.pop("generator", None)
    args = args[:-1] if isinstance(args[-1], torch.Generator) else args
    if not (is_only_close(call, args[0]) and call.source.is_own(call.device)):
        return SERVED[call.operator](call, *args, **kwargs)
    if call.session.trace is not None:
        generator = call.generator or call.source.default_generator(call.device)
        spare = dataclasses.replace(call, generator=generator.clone_state())
        SERVED[call.operator](spare, *args, **kwargs)
    return own()


def _replacement(name: str, kind: str) -> Kernel:
    operator = overload(name)
    original = torch.library.get_kernel(operator, kind.upper())

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        def own() -> Any:
            return original.call_boxed(keys, *args, **kwargs)

        with torch._C.DisableTorchFunction():
            call = _call_of(name, kind, args, kwargs)
            if call is None:
                return own()
            try:
                if name in SERVED:
                    return _serve(call, own, *args, **kwargs)
                if _unserved.would_draw(operator, args, kwargs):
                    raise CannotServeError("the stream does not have this operator")
            except CannotServeError as cause:
                refused = str(cause)
            else:
                return own()
            call.session.unserved(name, call.source, call.device, refused)
            return own()

    return kernel


def _composite(name: str, *args: Any, **kwargs: Any) -> Any:
    return overload(name)._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def _cpu_dropout(_: Any, x: Tensor, p: float, train: bool) -> Any:
    """A GPU would take the fused kernel, which has its own layout."""
    call = _call_of("dropout", "cpu", (x,), {}) if x.device.type == "cpu" else None
    if call and call.source.name == "torch-cuda" and train and 0 < p < 1 and x.numel() > 0:
        return torch.ops.aten.native_dropout(x, p, train)[0]
    return _composite("dropout", x, p, train)


def _cpu_group_norm(_: Any, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """A GPU's result is row-major whatever its input, and a later mask follows those strides."""
    call = _call_of("group_norm", "cpu", (x,), {}) if x.device.type == "cpu" else None
    as_on_a_gpu = call is not None and call.source.name == "torch-cuda"
    return _composite("group_norm", x.contiguous() if as_on_a_gpu else x, *args, **kwargs)


def _steered(name: str) -> Kernel:
    operator = overload(name)

    def kernel(_: Any, *args: Any, **kwargs: Any) -> Any:
        draws = _unserved.would_draw(operator, args, kwargs) and _unserved.may_be_fused(name)
        call = _call_of(name, args[0].device.type, args, kwargs) if draws else None
        if call is None or call.source.is_own(call.device):
            return _composite(name, *args, **kwargs)
        if call.source.name == "torch-cuda":
            warn(
                UnservedWarning,
                f"{name}: its dropout runs unfused here. These masks and all later draws are the "
                "card's only if its run is unfused too; see 'Fused dropout' in the manual",
            )
        with _unserved.unfused(name):
            return _composite(name, *args, **kwargs)

    return kernel


@contextlib.contextmanager
def replaced_kernels() -> Iterator[None]:
    library = torch.library.Library("aten", "IMPL")

    def replace(name: str, kernel: Kernel, *keys: str) -> None:
        for key in keys:
            library.impl(name, kernel, key, with_keyset=True, allow_override=True)

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for kind in ("cpu", "cuda") if torch.backends.cuda.is_built() else ("cpu",):
                key = kind.upper()
                for name in (*SERVED, *_unserved.GUARDED):
                    if torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", key):
                        replace(name, _replacement(name, kind), key)
                for name in (_unserved.ATTENTION, *_unserved.RECURRENT):
                    replace(name, _steered(name), key, f"Autograd{key}")
            replace("dropout", _cpu_dropout, "CPU", "AutogradCPU")
            replace("group_norm", _cpu_group_norm, "CPU", "AutogradCPU")
        yield
    finally:
        library._destroy()
