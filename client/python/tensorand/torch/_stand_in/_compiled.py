"""`torch.compile`, for tensors on a pretended card.

Dynamo traces as on a GPU, with fake tensors that are truly of the device "cuda", so the program is
cut into the same graphs. Each is then run as it is, with the numbers that Inductor would draw.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from tensorand.torch import _compat
from tensorand.torch._compat import inductor
from tensorand.torch._compat import stand_in_compiler as compiler
from tensorand.torch._session import sessions
from tensorand.torch._stand_in._cards import card_named
from tensorand.torch._stand_in._inductor import InductorNumbers, run_checkpointed
from tensorand.torch._stand_in._marks import Card, mark, mark_of
from tensorand.torch._stand_in._mode import MODE, seeing

_EAGER_BACKENDS = ("aot_eager", "cudagraphs", "eager")
_CASTS = ("bfloat16", "float", "half", "to", "type", "type_as")
_PRODUCTS = ("bmm", "matmul")
_SCALES_AND_MASKS = ("add", "div", "masked_fill", "mul", "truediv", "where")


def _card_of(tensor: Tensor) -> Card:
    with _compat.DisableTorchFunction():
        card = mark_of(tensor)
        if tensor.is_leaf:  # Dynamo reads the gradient where no mode sees it.
            mark(tensor.grad, card)
        return card


def _graphs_in(graph: GraphModule) -> list[GraphModule]:
    return [module for module in graph.modules() if isinstance(module, GraphModule)]


def _nodes(graph: GraphModule) -> list[Node]:
    return [node for module in _graphs_in(graph) for node in module.graph.nodes]


def _name(node: Node) -> str:
    return str(getattr(node.target, "__name__", node.target)) if "call" in node.op else ""


def _steps_from_product(node: Node, depth: int = 8) -> list[str] | None:
    """The scalings, masks and softmax that lead from a matrix product to `node`."""
    name = _name(node)
    if name in _PRODUCTS:
        return []
    if depth and name in (*_CASTS, *_SCALES_AND_MASKS, "softmax"):
        for operand in node.all_input_nodes:
            if (steps := _steps_from_product(operand, depth - 1)) is not None:
                return steps if name in _CASTS else [*steps, name]
    return None


def _may_be_fused(node: Node) -> bool:
    """Whether this is the dropout of an attention that Inductor may replace by a fused kernel."""
    if _name(node) != "dropout":
        return False
    given = dict(zip(("input", "p", "training"), node.args, strict=False), **node.kwargs)
    if not (given.get("p", 0.5) and given.get("training", given.get("train", True))):
        return False
    *steps, last = _steps_from_product(node.all_input_nodes[0]) or [""]
    # None of its patterns has a mask after a multiplication, or takes float32 without TF32.
    is_exact = torch.backends.cuda.matmul.fp32_precision != "tf32"
    products = [user for user in node.users if _name(user) in (*_PRODUCTS, *_CASTS)]
    return (
        last == "softmax"
        and not ("mul" in steps and len(steps) > 1)
        and any(
            not (is_exact and user.meta["example_value"].dtype == torch.float32)
            for user in products
        )
    )


def _has_effects(node: Node) -> bool:
    result = node.meta.get("example_value")
    module = getattr(node.target, "__module__", None) or "torch"
    return (
        not isinstance(result, Tensor)
        or not node.op.startswith("call")
        or any(result is operand.meta.get("example_value") for operand in node.all_input_nodes)
        or _name(node) in ("batch_norm", "instance_norm")
        or not module.startswith(("torch", "_operator"))
        or module.startswith(("torch._ops", "torch.ops"))
    )


def _as_inductor(graph: GraphModule, backend: Any) -> Callable[..., Any]:
    is_cards = sessions[-1].sources["cuda"].name == "torch-cuda"
    if not is_cards or compiler.inductor_setting(backend, "fallback_random"):
        return graph.forward
    refusal = None
    if compiler.inductor_setting(backend, "align_random_eager"):
        refusal = "a stand-in does not follow Inductor's align_random_eager"
    if compiler.inductor_setting(backend, "pattern_matcher") and any(
        map(_may_be_fused, _nodes(graph))
    ):
        refusal = (
            "on a card, Inductor may replace this softmax, dropout and product by fused attention, "
            "whose masks are others; call scaled_dot_product_attention, or do not compile it"
        )
    # A draw that nothing uses takes no seed.
    graph.graph.eliminate_dead_code(_has_effects)
    graph.recompile()
    decompositions = compiler.decompositions()

    def run(*inputs: Any) -> Any:
        if refusal:
            sessions[-1].refuse(f"torch.compile: {refusal}")
        with InductorNumbers(decompositions):
            return graph(*inputs)

    return run


def _compile(graph: GraphModule, backend: Any, usual: Callable[[], Any]) -> Any:
    values = _compat.pytree.tree_leaves([node.meta.get("example_value") for node in _nodes(graph)])
    name = getattr(backend, "__name__", "")
    if not any(isinstance(value, Tensor) and value.is_cuda for value in values):
        return usual()
    for module in _graphs_in(graph):
        if name == "inductor":
            for node in module.graph.find_nodes(op="call_function", target=compiler.checkpoint):
                node.target, node.kwargs = run_checkpointed, {}
            module.recompile()
        if module is not graph:  # torch.cond and its kin call theirs with the mode off
            module.forward = seeing(module.forward)
    if name == "inductor":
        return seeing(_as_inductor(graph, backend))
    return seeing(graph.forward if name in _EAGER_BACKENDS else usual())


def _number_the_card(node: Node, args: Any, kwargs: Any) -> tuple[Any, Any]:
    """PyTorch's C++ cannot tell which card "cuda" or a bare number is."""
    name = _name(node) if node.op == "call_method" else ""
    if name in ("to", "cuda") and len(args) > 1 and isinstance(args[1], (str, int, torch.device)):
        return (args[0], card_named(args[1]) or args[1], *args[2:]), kwargs
    if (device := kwargs.get("device")) is None and name == "cuda":
        device = "cuda"
    if isinstance(device, (str, int, torch.device)):
        return args, {**kwargs, "device": card_named(device) or device}
    return args, kwargs


@contextlib.contextmanager
def compiled() -> Iterator[None]:
    inductor.hide_from_dynamo(type(MODE).__torch_function__)
    with (
        compiler.ignoring(MODE, os.path.dirname(__file__)),
        compiler.without_triton(),
        compiler.cuda_device_guard(),
        compiler.without_fake_backward(),
        compiler.rewriting_fake_calls(_number_the_card),
        compiler.tracing_on(_card_of),
        compiler.compiling_with(_compile),
    ):
        yield
