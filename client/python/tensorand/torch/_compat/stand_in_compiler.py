"""The private names of Dynamo and Inductor that a stand-in uses. Importing them is slow."""

import contextlib
import ctypes
import dataclasses
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._dynamo import device_interface, guards, trace_rules, utils
from torch._dynamo.repro.after_dynamo import WrapBackendDebug
from torch._dynamo.variables.torch_function import SymbolicTorchFunctionState
from torch._subclasses import fake_tensor, meta_utils
from torch.utils._triton import has_triton

from tensorand._intercept._patches import patched

checkpoint = torch.ops.higher_order.tag_activation_checkpoint
_DEVICE_GUARDS = "_ZN3c104impl26device_guard_impl_registryE"  # by the type of device
Context = contextlib.AbstractContextManager[None]


def decompositions() -> dict[Any, Callable[..., Any]]:
    """How Inductor writes operators in terms of others."""
    from torch._inductor import decomposition

    return dict(decomposition.fast_random_decomps())


def inductor_setting(backend: Any, name: str) -> Any:
    from torch._inductor import config

    options = getattr(getattr(backend, "_torchdynamo_orig_backend", None), "config", {})
    return options.get(name, getattr(config, name, None))


def compiling_with(compile_graph: Callable[..., Any]) -> Context:
    """Each graph goes to `compile_graph(graph, backend, usual)`, where `usual()` compiles it."""
    call_backend = WrapBackendDebug.__call__

    def call(backend: Any, graph: torch.fx.GraphModule, *args: Any, **kwargs: Any) -> Any:
        return compile_graph(graph, backend, lambda: call_backend(backend, graph, *args, **kwargs))

    return patched(WrapBackendDebug, __call__=call)


@contextlib.contextmanager
def tracing_on(device_of: Callable[[torch.Tensor], torch.device | None]) -> Iterator[None]:
    """Dynamo takes a tensor to be on `device_of(tensor)`, and traces again if that changes."""
    describe, guard_tensor = (
        meta_utils.MetaTensorDescriber.describe_tensor,
        guards.GuardBuilder.TENSOR_MATCH,
    )

    def describe_tensor(describer: Any, tensor: torch.Tensor, **options: Any) -> Any:
        device, description = device_of(tensor), describe(describer, tensor, **options)
        return description if device is None else dataclasses.replace(description, device=device)

    def TENSOR_MATCH(builder: Any, guard: Any, value: Any = None) -> None:
        guard_tensor(builder, guard, value)
        tensor = builder.get(guard)
        device = device_of(tensor)
        builder.get_guard_manager(guard).add_lambda_guard(
            lambda now: isinstance(now, torch.Tensor) and device_of(now) is device,
            [f"{guard.name} is on {device or 'the host'}"],
            *([guard.user_stack] if torch.__version__ >= "2.11" else []),
        )

    with (
        patched(meta_utils.MetaTensorDescriber, describe_tensor=describe_tensor),
        patched(guards.GuardBuilder, TENSOR_MATCH=TENSOR_MATCH),
        patched(fake_tensor, init_gpu_context=lambda device: None),
        patched(fake_tensor.FakeTensorMode, avoid_device_init=True),
    ):
        yield


@contextlib.contextmanager
def cuda_device_guard() -> Iterator[None]:
    """Autograd aborts on a fake CUDA tensor in a build that has no guard for that type of device.

    The meta device's guard does nothing, so it serves. It does not know the current card, though.
    """
    library = ctypes.CDLL(torch._C.__file__)
    cuda, meta = torch._C._autograd.DeviceType.CUDA.value, torch._C._autograd.DeviceType.Meta.value
    guard_of = (ctypes.c_void_p * (meta + 1)).in_dll(library, _DEVICE_GUARDS)
    before = guard_of[cuda]
    guard_of[cuda] = before or guard_of[meta]
    try:
        yield
    finally:
        guard_of[cuda] = before


@contextlib.contextmanager
def without_triton() -> Iterator[None]:
    """Having seen a card, Inductor would start its driver even to compile for the CPU."""
    has_triton.cache_clear()
    with patched(device_interface.CudaInterface, is_available=staticmethod(lambda: False)):
        has_triton()  # It keeps the answer.
    try:
        yield
    finally:
        has_triton.cache_clear()


def without_fake_backward() -> Context:
    """FlexAttention differentiates even the fake tensors, for which autograd asks the driver."""
    module = importlib.import_module("torch._higher_order_ops.flex_attention")
    usual = module.create_fw_bw_graph

    def create_graphs(score_mod: Any, examples: Any, buffers: Any) -> Any:
        return (score_mod, None) if examples[0].is_cuda else usual(score_mod, examples, buffers)

    return patched(module, create_fw_bw_graph=create_graphs)


def rewriting_fake_calls(rewrite: Callable[[torch.fx.Node, Any, Any], tuple[Any, Any]]) -> Context:
    """Dynamo tries each node on fake tensors with the arguments `rewrite(node, args, kwargs)`."""
    usual = utils.run_node

    def run_node(tracer: Any, node: Any, args: Any, kwargs: Any, module: Any) -> Any:
        return usual(tracer, node, *rewrite(node, args, kwargs), module)

    return patched(utils, run_node=run_node)


@contextlib.contextmanager
def ignoring(mode: Any, folder: str) -> Iterator[None]:
    """Dynamo traces as if the lowest mode were not `mode`, and starts at no frame in `folder`."""
    start, is_skipped = SymbolicTorchFunctionState.__init__, trace_rules.check

    def start_state(state: Any, py_stack: Any, *args: Any, **kwargs: Any) -> None:
        start(state, py_stack, *args, **kwargs)
        state.ignored = sum(one is mode for one in py_stack)

    def check(code: Any, *args: Any, **kwargs: Any) -> bool:
        return getattr(code, "co_filename", "").startswith(folder) or is_skipped(
            code, *args, **kwargs
        )

    trace_rules.clear_lru_cache()  # It knows PyTorch's functions by identity.
    try:
        with (
            patched(
                SymbolicTorchFunctionState,
                __init__=start_state,
                in_torch_function_mode=lambda state: len(state.mode_stack) > state.ignored,
            ),
            patched(trace_rules, check=check),
        ):
            yield
    finally:
        trace_rules.clear_lru_cache()
