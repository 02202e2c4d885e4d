"""Puts our kernels in the place of PyTorch's random ones. No other operator is touched."""

from __future__ import annotations

import contextlib
import functools
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._core._warnings import warn
from tensorand.torch import _compat, _fill, _unserved
from tensorand.torch._attention import attend
from tensorand.torch._call import Call
from tensorand.torch._card import Kernel, card_of, short_dropout
from tensorand.torch._errors import CannotServeError, UnservedWarning
from tensorand.torch._multinomial import differs_from_the_card, draws_exponentials
from tensorand.torch._operators import SERVED, is_only_close
from tensorand.torch._routing import call_of
from tensorand.torch._scalar_fills import SCALAR_FILLS


@functools.cache
def overload(name: str) -> Any:
    packet, _, form = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), form or "default")


def _serve(call: Call, own: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
    kwargs.pop("generator", None)
    args = args[:-1] if isinstance(args[-1], torch.Generator) else args
    if not (is_only_close(call, args[0]) and call.source.is_own(call.device)):
        return SERVED[call.operator](call, *args, **kwargs)
    _describe(call, *args)
    return call.draw_with(own)


def _describe(call: Call, tensor: Tensor, *arguments: Any) -> None:
    """Reserves on a copy of the generator, so that a trace is that of any other machine."""
    generator = call.generator or call.source.default_generator(call.device)
    spare = call._replace(generator=generator.clone_state())
    if call.operator in SCALAR_FILLS:
        distribution = SCALAR_FILLS[call.operator](tensor.dtype, *arguments)
    else:
        rows, samples = math.prod(tensor.shape[:-1]), arguments[0]
        distribution = {"threshold": {"samples": samples}}
        tensor = torch.empty((rows, max(samples, 0)), dtype=torch.float64, device="meta")
    _fill.reserve(spare, tensor, distribution, _fill.order_of(call, _fill.whole_of(tensor)))


def _replacement(name: str, kind: str) -> Kernel:
    original = torch.library.get_kernel(overload(name), kind.upper())
    is_multinomial = name.startswith("multinomial")

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        own = functools.partial(original.call_boxed, keys, *args, **kwargs)
        with _compat.DisableTorchFunction():
            call = call_of(name, kind, args, kwargs)
            if call is not None and is_multinomial and differs_from_the_card(call, *args):
                return call.leave_to_pytorch(own, "several samples need weights of 32 or 64 bits")
            if call is None or (is_multinomial and draws_exponentials(*args)):
                return own()
            if kind == "cuda" and torch.cuda.is_current_stream_capturing():
                refused = "each replay of a CUDA graph would give the same values"
            else:
                try:
                    return _serve(call, own, *args, **kwargs)
                except CannotServeError as cause:
                    refused = str(cause)
            return call.leave_to_pytorch(own, refused)

    return short_dropout(kernel) if (name, kind) == ("native_dropout", "cuda") else kernel


def _guard(name: str, kind: str) -> Kernel:
    original = torch.library.get_kernel(overload(name), kind.upper())
    would_draw = _unserved.drawing_test(overload(name))
    is_attention = "attention" in name

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        own = functools.partial(original.call_boxed, keys, *args, **kwargs)
        with _compat.DisableTorchFunction():
            if not would_draw(args, kwargs):
                return own()
            if is_attention and (card := card_of(args[0])) is not None and card.is_own:
                return card.draw_with(own)
            if (call := call_of(name, kind, args, kwargs)) is None:
                return own()
            return call.leave_to_pytorch(own, "the stream does not have this operator")

    return kernel


def _composite(name: str, *args: Any, **kwargs: Any) -> Any:
    key = _compat.DispatchKey.CompositeImplicitAutograd
    return _compat.kernel_caller_of(overload(name))(key, *args, **kwargs)


def _cpu_dropout(_: Any, x: Tensor, p: float, train: bool) -> Any:
    """A GPU would take the fused kernel, which has its own layout and its own recipe."""
    call = call_of("dropout", "cpu", (x,), {}) if x.device.type == "cpu" else None
    if call and call.source.name != "torch-cpu" and train and 0 < p < 1 and x.numel() > 0:
        return torch.ops.aten.native_dropout(x, p, train)[0]
    return _composite("dropout", x, p, train)


def _cpu_group_norm(_: Any, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """A GPU's result is row-major whatever its input, and a later mask follows those strides."""
    call = call_of("group_norm", "cpu", (x,), {}) if x.device.type == "cpu" else None
    as_on_a_gpu = call is not None and call.source.name == "torch-cuda"
    return _composite("group_norm", x.contiguous() if as_on_a_gpu else x, *args, **kwargs)


def _steered(name: str, kind: str) -> Kernel:
    would_draw = _unserved.drawing_test(overload(name))

    def kernel(_: Any, *args: Any, **kwargs: Any) -> Any:
        call = call_of(name, kind, args, kwargs) if would_draw(args, kwargs) else None
        if call is None or call.source.is_own(call.device) or not _unserved.may_be_fused(name):
            return _composite(name, *args, **kwargs)
        if call.source.name == "native" and name == _unserved.ATTENTION:
            with _compat.DisableTorchFunction():
                if (fused := attend(call, *args, **kwargs)) is not None:
                    return fused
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
                    if _compat.has_kernel(f"aten::{name}", key):
                        replace(name, (_replacement if name in SERVED else _guard)(name, kind), key)
                for name in (_unserved.ATTENTION, *_unserved.RECURRENT):
                    replace(name, _steered(name, kind), key, f"Autograd{key}")
            replace("dropout", _cpu_dropout, "CPU", "AutogradCPU")
            replace("group_norm", _cpu_group_norm, "CPU", "AutogradCPU")
        yield
    finally:
        _compat.destroy_library(library)
