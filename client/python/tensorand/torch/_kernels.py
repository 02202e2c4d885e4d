"""Puts our kernels in the place of PyTorch's random ones. No other operator is touched."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from tensorand.torch import _attention, _compat, _compiled, _layers, _releases, _tracing, _unserved
from tensorand.torch._call import Call
from tensorand.torch._card import Kernel, card_of, short_dropout
from tensorand.torch._compat import overload
from tensorand.torch._errors import CannotServeError
from tensorand.torch._operators import SERVED, is_only_close, needs_no_kernel, reserve_for
from tensorand.torch._routing import call_of
from tensorand.torch._session import sessions
from tensorand.torch._stand_in import loses_marks


def _serve(call: Call, own: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
    kwargs.pop("generator", None)
    args = args[:-1] if isinstance(args[-1], torch.Generator) else args
    if not (is_only_close(call, args[0]) and call.source.is_own(call.device)):
        return SERVED[call.operator](call, *args, **kwargs)
    # Reserving on a copy of the generator makes a trace that of any other machine.
    generator = call.generator or call.source.default_generator(call.device)
    spare = call._replace(generator=generator.clone_state())
    reserve_for(spare, *args)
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


def _leave(
    call: Call, own: Callable[[], Any], args: tuple[Any, ...], kwargs: dict[str, Any], cause: str
) -> Any:
    return call.leave_to_pytorch(lambda: _tracing.draw_own(call.operator, own, args, kwargs), cause)


def _replacement(name: str, kind: str) -> Kernel:
    original = torch.library.get_kernel(overload(name), kind.upper())

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        own = functools.partial(original.call_boxed, keys, *args, **kwargs)
        with _compat.DisableTorchFunction():
            call = call_of(name, kind, args, kwargs)
            if call is not None and (cause := _compiled.why_refused(call, args)):
                call.session.refuse(f"{name}: cannot be drawn from {call.source.name}: {cause}")
                return _tracing.draw_own(name, own, args, kwargs)
            if call is None and loses_marks():
                sessions[-1].refuse(
                    f"{name}: a stand-in cannot tell where the tensors of a thread are, if it "
                    "started before the block; start the thread inside"
                )
            if call is None:
                return _tracing.draw_own(name, own, args, kwargs)
            if needs_no_kernel(call, args):
                return own()
            if kind == "cuda" and _compat.is_capturing() and call.source.is_own(call.device):
                return _leave(call, own, args, kwargs, "PyTorch's kernel can be captured")
            try:
                return _serve(call, own, *args, **kwargs)
            except CannotServeError as cause:
                refused = str(cause)
            if kind == "cpu" or not _compat.is_capturing():
                _rehearse(call, functools.partial(original.call_boxed, keys), args, kwargs)
            return _leave(call, own, args, kwargs, refused)

    if (name, kind) == ("native_dropout", "cuda"):
        return short_dropout(kernel)
    return _tracing.with_operands(name, kernel)


def _guard(name: str, kind: str) -> Kernel:
    original = torch.library.get_kernel(overload(name), kind.upper())
    would_draw = _unserved.drawing_test(overload(name))
    is_attention = "attention" in name

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        own = functools.partial(original.call_boxed, keys, *args, **kwargs)
        with _compat.DisableTorchFunction():
            if not would_draw(args, kwargs):
                return own()
            card = card_of(args[0]) if is_attention else None
            if card is not None and card.is_own and card.call.session.trace is None:
                return card.draw_with(own)
            if (call := call_of(name, kind, args, kwargs)) is None:
                return _tracing.draw_own(name, own, args, kwargs)
            refused = "the stream does not have this operator"
            if is_attention and call.source.name == "torch-cuda":
                try:
                    return _attention.run_fused_kernel(call, own, args)
                except CannotServeError as cause:
                    refused = str(cause)
            return _leave(call, own, args, kwargs, refused)

    return kernel


def _steered(name: str) -> Kernel:
    """Even without dropout, attention must give its result the strides that a card would."""
    would_draw = _unserved.drawing_test(overload(name))
    is_attention = name == _unserved.ATTENTION
    serve: Kernel = _attention.attend if is_attention else _attention.recur
    pytorchs = functools.partial(_compat.composite, name)

    def kernel(_: Any, *args: Any, **kwargs: Any) -> Any:
        with _compat.DisableTorchFunction():
            matters = is_attention or would_draw(args, kwargs)
            kind = "cpu" if args[0].is_cpu else "cuda"
            if matters and (call := call_of(name, kind, args, kwargs)) is not None:
                return serve(call, pytorchs, *args, **kwargs)
            return pytorchs(*args, **kwargs)

    return kernel


def _unknown_operators() -> list[str]:
    """Those that take a generator and are new in a release that is newer than any we know."""
    if _releases.INSTALLED <= _releases.NEWEST:
        return []
    return [
        name
        for name in _compat.random_operators()
        if name not in (*SERVED, *_unserved.GUARDED)
        and any(one.name == "generator" for one in _compat.schema_of(overload(name)).arguments)
    ]


def _kernels() -> Iterator[tuple[str, Kernel, list[str]]]:
    for kind in ("cpu", "cuda") if torch.version.cuda else ("cpu",):
        key = kind.upper()
        for name in (*SERVED, *_unserved.GUARDED, *_unknown_operators()):
            if _compat.has_kernel(f"aten::{name}", key):
                yield name, (_replacement if name in SERVED else _guard)(name, kind), [key]
        for name in (_unserved.ATTENTION, *_unserved.RECURRENT):
            yield name, _steered(name), [key, f"Autograd{key}"]
        yield "group_norm", _layers.kernel_of("group_norm"), [key, f"Autograd{key}"]
    yield _unserved.ATTENTION, _steered(_unserved.ATTENTION), ["FuncTorchVmapMode"]
    yield "dropout", _layers.kernel_of("dropout"), ["CPU", "AutogradCPU"]
    key = "FuncTorchDynamicLayerFrontMode"  # torch.func has a dropout of its own
    in_transforms = torch.library.get_kernel(overload("dropout"), key).call_boxed
    yield "dropout", _layers.kernel_of("dropout", in_transforms), [key]


@contextlib.contextmanager
def replaced_kernels() -> Iterator[None]:
    with _compat.replaced(_kernels()), _attention.counted_seedings(), _attention.noted_priorities():
        yield
