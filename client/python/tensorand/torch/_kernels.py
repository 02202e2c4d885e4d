"""Puts our kernels in the place of PyTorch's random ones. No other operator is touched."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from tensorand._core._warnings import warn
from tensorand.torch import _compat, _compiled, _fill, _layers, _unserved
from tensorand.torch._attention import attend
from tensorand.torch._call import Call
from tensorand.torch._card import Kernel, card_of, short_dropout
from tensorand.torch._compat import composite as _composite
from tensorand.torch._compat import overload
from tensorand.torch._errors import CannotServeError, UnservedWarning
from tensorand.torch._operators import SERVED, needs_no_kernel, only_close_draw
from tensorand.torch._routing import call_of


def _serve(call: Call, own: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
    kwargs.pop("generator", None)
    args = args[:-1] if isinstance(args[-1], torch.Generator) else args
    draw = only_close_draw(call, *args)
    if draw is None or not call.source.is_own(call.device):
        return SERVED[call.operator](call, *args, **kwargs)
    # Reserving on a copy of the generator makes a trace that of any other machine.
    generator = call.generator or call.source.default_generator(call.device)
    spare = call._replace(generator=generator.clone_state())
    _fill.reserve(spare, *draw)
    return call.draw_with(own)


def _rehearse(call: Call, kernel: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Raises what PyTorch's kernel would, and changes neither a tensor nor a generator."""
    parameters = _compat.schema_of(overload(call.operator)).arguments
    if all(one.name != "generator" for one in parameters):
        return
    given = dict(zip((one.name for one in parameters), args, strict=False)) | kwargs
    given["generator"] = torch.Generator(call.device)
    for one in parameters:
        if one.alias_info is not None and one.alias_info.is_write:
            written = given[one.name]
            given[one.name] = written.new_empty_strided(written.shape, written.stride())
    kernel(**given)


def _replacement(name: str, kind: str) -> Kernel:
    original = torch.library.get_kernel(overload(name), kind.upper())

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        own = functools.partial(original.call_boxed, keys, *args, **kwargs)
        with _compat.DisableTorchFunction():
            call = call_of(name, kind, args, kwargs)
            if call is not None and (cause := _compiled.why_refused(call, args)):
                call.session.refuse(f"{name}: cannot be drawn from {call.source.name}: {cause}")
                return own()
            if call is None or needs_no_kernel(name, args):
                return own()
            if kind == "cuda" and _compat.is_capturing() and call.source.is_own(call.device):
                return call.leave_to_pytorch(own, "PyTorch's kernel can be captured")
            try:
                return _serve(call, own, *args, **kwargs)
            except CannotServeError as cause:
                refused = str(cause)
            if kind == "cpu" or not _compat.is_capturing():
                _rehearse(call, functools.partial(original.call_boxed, keys), args, kwargs)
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


def _kernels() -> Iterator[tuple[str, Kernel, list[str]]]:
    for kind in ("cpu", "cuda") if torch.version.cuda else ("cpu",):
        key = kind.upper()
        for name in (*SERVED, *_unserved.GUARDED):
            if _compat.has_kernel(f"aten::{name}", key):
                yield name, (_replacement if name in SERVED else _guard)(name, kind), [key]
        for name in (_unserved.ATTENTION, *_unserved.RECURRENT):
            yield name, _steered(name, kind), [key, f"Autograd{key}"]
        yield "group_norm", _layers.kernel_of("group_norm"), [key, f"Autograd{key}"]
    yield "dropout", _layers.kernel_of("dropout"), ["CPU", "AutogradCPU"]
    key = "FuncTorchDynamicLayerFrontMode"  # torch.func has a dropout of its own
    in_transforms = torch.library.get_kernel(overload("dropout"), key).call_boxed
    yield "dropout", _layers.kernel_of("dropout", in_transforms), [key]


def replaced_kernels() -> contextlib.AbstractContextManager[None]:
    return _compat.replaced(_kernels())
