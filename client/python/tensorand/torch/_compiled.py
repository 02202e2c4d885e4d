"""Makes a compiled program draw what its stream stands for.

On a card's stream Inductor works as usual, and its one draw of seeds comes from the stream. On the
others it is made to call the random operators, so that the program draws as it does uncompiled.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._core._warnings import warn
from tensorand._intercept._imports import while_imported
from tensorand._version import __version__
from tensorand.torch import _releases, _unserved
from tensorand.torch._call import Call
from tensorand.torch._compat import inductor, pytree
from tensorand.torch._engines import CPU
from tensorand.torch._session import sessions
from tensorand.torch._steps import current_part

_SEEDS = (-(2**63), 2**63 - 1)  # the bounds of Inductor's own draw
_KEEPS_ORDER_FROM = (2, 13)


class _Streams:
    @property
    def key(self) -> str:
        """A graph holds the operators that its stream chose, so it suits no other stream.

        One for a step holds no draws.
        """
        key = sessions[-1].key if sessions else ""
        return key if current_part() is None else f"{key} in a step"


streams = _Streams()


def why_refused_in_graphs(call: Call, args: tuple[Any, ...]) -> str | None:
    """For a draw that would give the program other numbers, if a compiled graph made it."""
    if call.source.name == "torch-cuda":
        if call.device == CPU:
            return "Inductor draws otherwise here than on a card; compile under stand_in"
    elif call.operator == "random_.from" and args[1:3] == _SEEDS:
        return (
            "this graph has a generator of its own, as it was compiled outside the block or for "
            "a card's stream; call torch.compiler.reset() first"
        )
    return None


def _draws_of(graph: Any) -> list[torch.fx.Node]:
    return [
        node
        for module in graph.modules()
        if isinstance(module, torch.fx.GraphModule)
        for node in module.graph.nodes
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        and _unserved.drawing_test(node.target)(node.args, node.kwargs)
    ]


def _bernoulli(p: Tensor, *, generator: torch.Generator | None = None) -> Any:
    """Inductor would compare `rand` with p, which is another draw."""
    return torch.ops.aten.bernoulli.Tensor(p.new_empty(p.shape), p, generator=generator)


def _dropout(x: Tensor, p: float, train: bool | None) -> Any:
    """A graph has this operator also where `dropout` drops everything, and so draws nothing."""
    return (x * 0, torch.zeros_like(x, dtype=torch.bool)) if p == 1 and train else NotImplemented


_DECOMPOSITIONS = {
    torch.ops.aten.bernoulli.default: _bernoulli,
    torch.ops.aten.native_dropout.default: _dropout,
}


def _loses_its_order(node: Any) -> bool:
    """A graph's bernoulli_ fills in the order of the indices, and torch-cpu in that of memory."""
    if node.target is not torch.ops.aten.bernoulli.p or not sessions:
        return False
    tensor = node.args[0].meta["val"]
    source = sessions[-1].source_on(tensor.device)
    return source is not None and source.name == "torch-cpu" and not tensor.is_contiguous()


def _compile_as_eager(usual: Callable[..., Any], graph: Any, *args: Any, **kwargs: Any) -> Any:
    draws = _draws_of(graph)
    if any(map(_loses_its_order, draws)):
        sessions[-1].refuse("bernoulli_: compiled, it needs a contiguous tensor on torch-cpu")
    if len(draws) > 1 and _releases.INSTALLED < _KEEPS_ORDER_FROM:
        warn(
            RuntimeWarning,
            "a graph with several draws runs uncompiled, because Inductor may change their order "
            "before PyTorch 2.13",
        )
        return inductor.uncompiled(graph)
    operators = {node.target for node in draws}
    with inductor.calling_random_operators(), inductor.keeping_strides_for(operators):
        return usual(graph, *args, **kwargs)


def _streams_of(graph: Any) -> set[str]:
    values = [node.meta.get("example_value", node.meta.get("val")) for node in graph.graph.nodes]
    devices = {one.device for one in pytree.tree_leaves(values) if isinstance(one, Tensor)}
    sources = [session.source_on(one) for session in sessions[-1:] for one in devices]
    return {source.name for source in sources if source is not None}


def _compile(usual: Callable[..., Any], graph: Any, inputs: Any, **options: Any) -> Any:
    names = _streams_of(graph)
    with contextlib.ExitStack() as stack:
        if names:
            stack.enter_context(inductor.cached_apart(f"tensorand {__version__} {streams.key}"))
        if names and "torch-cuda" not in names:
            stack.enter_context(inductor.calling_random_operators())
            stack.enter_context(inductor.decomposing(_DECOMPOSITIONS))
            inner = options.get("inner_compile") or inductor.usual_inner_compile()
            options["inner_compile"] = functools.partial(_compile_as_eager, inner)
        return usual(graph, inputs, **options)


@contextlib.contextmanager
def compiled_draws() -> Iterator[None]:
    with (
        while_imported(inductor.DYNAMO, lambda: inductor.guarded_on(__name__, "streams", "key")),
        while_imported(inductor.INDUCTOR, lambda: inductor.compiling_with(_compile)),
    ):
        yield
