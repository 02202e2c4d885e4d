"""Puts our kernels in the place of PyTorch's random ones. No other operator is touched."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from tensorand.torch import _attention, _compat, _layers, _releases, _tracing, _unserved
from tensorand.torch._call import Call
from tensorand.torch._card import Kernel, card_of, short_dropout
from tensorand.torch._compat import DisableTorchFunction, overload
from tensorand.torch._compat.inductor import is_running_a_graph
from tensorand.torch._compiled import why_refused_in_graphs
from tensorand.torch._errors import CannotServeError
from tensorand.torch._operators import (
    FILLS,
    MAY_BE_PYTORCHS,
    MAY_NEED_NO_KERNEL,
    SERVED,
    is_pytorchs_to_draw,
    needs_no_kernel,
    reserve_for,
)
from tensorand.torch._plans import with_plans
from tensorand.torch._routing import call_of
from tensorand.torch._session import sessions
from tensorand.torch._stand_in import loses_marks


def pytorchs_kernel(name: str, kind: str) -> Kernel:
    return functools.partial(_compat.kernel_of(name, kind.upper()), _compat.keys_of(kind))


def _trace_ahead(call: Call, args: tuple[Any, ...], out: torch.Tensor | None) -> None:
    """Reserving on a copy of the generator makes a trace that of any other machine."""
    generator = call.generator or call.source.default_generator(call.device)
    reserve_for(dataclasses.replace(call, generator=generator.clone_state()), args, out)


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


def _draw_unrouted(name: str, own: Callable[[], Any], args: Any, kwargs: Any) -> Any:
    if loses_marks():
        sessions[-1].refuse(
            f"{name}: a stand-in cannot tell where the tensors of a thread are, if it started "
            "before the block; start the thread inside"
        )
    return _tracing.draw_own(name, own, args, kwargs)


def _replacement(name: str, kind: str) -> Kernel:
    pytorchs, serve, on_gpu = pytorchs_kernel(name, kind), SERVED[name], kind == "cuda"
    may_need_none, may_be_pytorchs = name in MAY_NEED_NO_KERNEL, name in MAY_BE_PYTORCHS
    names = [one.name for one in _compat.schema_of(overload(name)).arguments]
    operands = names.index("generator") if "generator" in names else len(names)

    def bound(args: Any, kwargs: Any) -> Callable[[], Any]:
        return functools.partial(pytorchs, *args, **kwargs)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with DisableTorchFunction():
            if (call := call_of(name, kind, args, kwargs)) is None:
                return _draw_unrouted(name, bound(args, kwargs), args, kwargs)
            if (cause := why_refused_in_graphs(call, args)) and is_running_a_graph():
                call.session.refuse(f"{name}: cannot be drawn from {call.source.name}: {cause}")
                return _tracing.draw_own(name, bound(args, kwargs), args, kwargs)
            if may_need_none and needs_no_kernel(call, args):
                return pytorchs(*args, **kwargs)
            try:
                if on_gpu and _compat.is_capturing() and call.source.is_own(call.device):
                    raise CannotServeError("PyTorch's kernel can be captured")
                out = kwargs.get("out")
                if may_be_pytorchs and is_pytorchs_to_draw(call, args[0], out):
                    if call.session.trace is not None:
                        _trace_ahead(call, args[:operands], out)
                    return call.draw_with(pytorchs, *args, **kwargs)
                if out is not None:
                    return serve(call, *args[:operands], out=out)
                return serve(call, *args[:operands])
            except CannotServeError as error:
                cause = str(error)
            if not (on_gpu and _compat.is_capturing()):
                _rehearse(call, pytorchs, args, kwargs)
            return _leave(call, bound(args, kwargs), args, kwargs, cause)

    if (name, kind) == ("native_dropout", "cuda"):
        return short_dropout(kernel, pytorchs)
    if name in FILLS:
        return with_plans(name, kind, kernel, pytorchs)
    return _tracing.with_operands(name, kernel)


def _guard(name: str, kind: str) -> Kernel:
    pytorchs, would_draw = pytorchs_kernel(name, kind), _unserved.drawing_test(overload(name))
    is_attention = "attention" in name

    def kernel(*args: Any, **kwargs: Any) -> Any:
        own = functools.partial(pytorchs, *args, **kwargs)
        with DisableTorchFunction():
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

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with DisableTorchFunction():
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
    in_transforms = _compat.kernel_of("dropout", key)

    def dropout(keys: Any, *args: Any) -> Any:
        return _layers.dropout(functools.partial(in_transforms, keys), *args)

    yield "dropout", dropout, [key]


@contextlib.contextmanager
def replaced_kernels() -> Iterator[None]:
    with _compat.replaced(_kernels()), _attention.counted_seedings(), _attention.noted_priorities():
        yield
