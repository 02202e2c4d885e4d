"""The program's own code, where PyTorch runs it out of the mode's sight."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._intercept._patches import patched
from tensorand.torch._session import sessions
from tensorand.torch._stand_in._calls import CPU, Function
from tensorand.torch._stand_in._marks import mark_of, running
from tensorand.torch._stand_in._mode import as_one_call, seeing

_NOT_THE_PROGRAMS = ("aten", "prims", "tensorand")  # namespaces of operators


def _makes_a_host_tensor(node: Any, on_host: set[Any]) -> bool:
    """In TorchScript every device is the CPU, so one that is not a constant counts as the card."""
    if node.kind() in ("aten::cpu", "aten::cuda"):
        return bool(node.kind() == "aten::cpu")
    sources = [
        one
        for one in node.inputs()
        if any(kind in str(one.type()) for kind in ("Tensor", "Device"))
    ]
    return node.kind().startswith("aten::") and all(one in on_host for one in sources)


def _host_draws(block: Any, on_host: set[Any]) -> Iterator[str]:
    for node in block.nodes():
        for inner in node.blocks():
            yield from _host_draws(inner, on_host)
        is_the_cpu = node.kind() == "prim::Constant" and node.output().toIValue() == CPU
        if is_the_cpu or _makes_a_host_tensor(node, on_host):
            on_host.update(node.outputs())
            if node.isNondeterministic():
                yield node.kind()


@functools.lru_cache(maxsize=256)
def _first_host_draw(script: Any, are_on_host: tuple[bool, ...]) -> str | None:
    graph = script.inlined_graph
    inputs = list(graph.inputs())[isinstance(script, torch.ScriptMethod) :]
    on_host = {one for one, is_on_host in zip(inputs, are_on_host, strict=False) if is_on_host}
    return next(_host_draws(graph, on_host), None)


def _scripted(usual: Function) -> Function:
    """TorchScript runs as one call, so all of its draws must be in one place."""

    def run(script: Any, *args: Any, **kwargs: Any) -> Any:
        are_on_host = tuple(isinstance(one, Tensor) and mark_of(one) is None for one in args)
        if running.card and (draw := _first_host_draw(script, are_on_host)):
            sessions[-1].refuse(
                f"{draw}: TorchScript's {script.name} draws on the CPU and is given a card's "
                "tensors, which a stand-in cannot keep apart there; set PYTORCH_JIT=0"
            )
        return usual(script, *args, **kwargs)

    return as_one_call(run)


def _seeing_kernel(kernel: Function) -> Function:
    with_the_mode = seeing(kernel)

    @functools.wraps(kernel)
    def run(*args: Any, **kwargs: Any) -> Any:
        return (with_the_mode if running.card else kernel)(*args, **kwargs)

    return run


def _call_encoder(encoder: Any, *args: Any, **kwargs: Any) -> Any:
    """Its fast path, which any mode would switch off, gives zeros where the batch is padded."""
    is_padded = len(args) > 2 or kwargs.get("src_key_padding_mask") is not None
    is_fast = is_padded and not (encoder.training or torch.is_grad_enabled())
    if is_fast and not torch.compiler.is_compiling():
        return as_one_call(torch.nn.Module.__call__)(encoder, *args, **kwargs)
    return torch.nn.Module.__call__(encoder, *args, **kwargs)


@contextlib.contextmanager
def callbacks() -> Iterator[None]:
    register: Function = torch.library.Library.impl

    def impl(library: Any, op_name: Any, fn: Function, *args: Any, **kwargs: Any) -> None:
        if library.ns not in _NOT_THE_PROGRAMS and fn is not torch.library.fallthrough_kernel:
            fn = _seeing_kernel(fn)
        register(library, op_name, fn, *args, **kwargs)

    with (
        patched(torch.ScriptFunction, __call__=_scripted(torch.ScriptFunction.__call__)),
        patched(torch.ScriptMethod, __call__=_scripted(torch.ScriptMethod.__call__)),
        patched(torch.library.Library, impl=impl),
        patched(torch.nn.TransformerEncoder, __call__=_call_encoder),
    ):
        yield
