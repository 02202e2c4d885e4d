"""The private names of PyTorch's compiler. Each function imports what it needs, as that is slow."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import torch

from tensorand._intercept._patches import patched, patched_entries

DYNAMO = "torch._dynamo.output_graph"
INDUCTOR = "torch._inductor.compile_fx"
_RUNNERS = ("torch._inductor.output_code", "torch.export.pt2_archive._package")


def is_running_a_graph() -> bool:
    """Whether this thread is inside code that Inductor has made."""
    if _RUNNERS[0] not in sys.modules and _RUNNERS[1] not in sys.modules:
        return False
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") not in _RUNNERS:
        frame = frame.f_back
    return frame is not None


def hide_from_dynamo(function: Callable[..., Any]) -> None:
    """It would compile a kernel that is called between two graphs, and what that calls."""
    frames: Any = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def guarded_on(module: str, *attributes: str) -> contextlib.AbstractContextManager[None]:
    """A graph that Dynamo makes in this block is used only while `module.a.b` is as it was."""
    graphs = sys.modules[DYNAMO]
    compile_graph = graphs.OutputGraph.call_user_compiler

    def guard_and_compile(output: Any, *args: Any, **kwargs: Any) -> Any:
        root = output.root_tx.import_source(module)
        source = functools.reduce(graphs.AttrSource, attributes, root)
        graphs.install_guard(source.make_guard(graphs.GuardBuilder.EQUALS_MATCH))
        return compile_graph(output, *args, **kwargs)

    return patched(graphs.OutputGraph, call_user_compiler=guard_and_compile)


def compiling_with(wrapper: Callable[..., Any]) -> contextlib.AbstractContextManager[None]:
    """Inductor's entry point becomes `wrapper(compile_fx, graph, inputs, **options)`."""
    module = sys.modules[INDUCTOR]
    return patched(module, compile_fx=functools.partial(wrapper, module.compile_fx))


def usual_inner_compile() -> Any:
    """It is given the forward and the backward graph, in ATen's operators."""
    return sys.modules[INDUCTOR].compile_fx_inner


def uncompiled(graph: Any) -> Any:
    """What an inner compiler returns, to have the graph's operators called one by one."""
    from torch._functorch._aot_autograd.utils import make_boxed_func

    return make_boxed_func(graph.forward)


def cached_apart(tag: str) -> Any:
    """What is compiled in this block is found on the disk only under the same tag."""
    config: Any = torch.compiler.config
    return config.patch(cache_key_tag=f"{config.cache_key_tag} {tag}")


def calling_random_operators() -> Any:
    """In this block and thread, Inductor makes no random numbers of its own."""
    from torch._inductor import config

    return config.patch(fallback_random=True)


def decomposing(decompositions: dict[Any, Any]) -> contextlib.AbstractContextManager[None]:
    from torch._inductor import decomposition

    return patched_entries(decomposition.decompositions, decompositions)


def keeping_strides_for(operators: Iterable[Any]) -> contextlib.AbstractContextManager[None]:
    """Their arguments are laid out as they would be without the compiler."""
    from torch._inductor import lowering

    table = lowering._maybe_layout_constraints
    return patched_entries(table, dict.fromkeys(operators, lowering.constrain_to_fx_strides))
