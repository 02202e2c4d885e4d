"""The private names of PyTorch that a stand-in for a GPU reads or replaces."""

import contextlib
import functools
import multiprocessing.reduction
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.utils._device
import torch.utils.checkpoint

from tensorand._intercept._patches import patched

COMPILER = "torch._dynamo.repro.after_dynamo"  # which the first use of torch.compile imports

# The places of each thing that can be replaced. A release or a build may lack some of them.
_PLACES = {
    "is_initialized": ["torch.cuda:_initialized"],
    "get_device": ["torch._C:_cuda_getDevice", "torch._C:_accelerator_getDeviceIndex"],
    "set_device": ["torch._C:_cuda_setDevice", "torch._C:_accelerator_setDeviceIndex"],
    "exchange_device": [
        "torch.cuda:_exchange_device",
        "torch.cuda:_maybe_exchange_device",
        "torch._C:_accelerator_exchangeDevice",
        "torch._C:_accelerator_maybeExchangeDevice",
    ],
    "accelerator": ["torch._C:_accelerator_getAccelerator", "torch._C:_get_accelerator"],
    "properties": ["torch.cuda:_get_device_properties"],
    "can_access_peer": ["torch._C:_cuda_canDeviceAccessPeer"],
    "housekeeping": [
        "torch._C:_accelerator_emptyCache",
        "torch._C:_accelerator_emptyHostCache",
        "torch._C:_accelerator_resetAccumulatedStats",
        "torch._C:_accelerator_resetPeakStats",
        "torch._C:_accelerator_synchronizeDevice",
        "torch._C:_cuda_clearCublasWorkspaces",
        "torch._C:_cuda_emptyCache",
        "torch._C:_cuda_ipc_collect",
        "torch._C:_cuda_record_memory_history",
        "torch._C:_cuda_record_memory_history_legacy",
        "torch._C:_cuda_resetAccumulatedHostMemoryStats",
        "torch._C:_cuda_resetAccumulatedMemoryStats",
        "torch._C:_cuda_resetPeakHostMemoryStats",
        "torch._C:_cuda_resetPeakMemoryStats",
        "torch._C:_cuda_set_sync_debug_mode",
        "torch._C:_cuda_setMemoryFraction",
        "torch._C:_cuda_sleep",
        "torch._C:_cuda_synchronize",
        "torch._C:_host_emptyCache",
    ],
    "has_allocator": ["torch._C:_accelerator_isAllocatorInitialized"],
    "memory_statistics": ["torch._C:_cuda_memoryStats", "torch._C:_accelerator_getDeviceStats"],
    "host_memory_statistics": ["torch._C:_cuda_hostMemoryStats"],
    "memory_info": ["torch._C:_accelerator_getMemoryInfo"],
    "memory_snapshot": ["torch._C:_cuda_memorySnapshot"],
    "allocator_name": ["torch._C:_cuda_getAllocatorBackend"],
    "get_stream": ["torch._C:_accelerator_getStream"],
    "set_stream": ["torch._C:_accelerator_setStream"],
    "is_capturing": ["torch.cuda.graphs:_cuda_isCurrentStreamCapturing"],
    "nvtx": ["torch.cuda.nvtx:_nvtx"],
    "cudart": ["torch.cuda:_cudart"],
    "group_by_device": ["torch._C:_group_tensors_by_device_and_dtype"],
    "run_backward": ["torch.autograd:_engine_run_backward"],
    "hook_saved_tensors": ["torch._C._autograd:_push_saved_tensors_default_hooks"],
    "enter_default_device": ["torch.utils._device:DeviceContext.__enter__"],
    "leave_default_device": ["torch.utils._device:DeviceContext.__exit__"],
    "run_thread": ["threading:Thread._bootstrap_inner"],
    "run_task": ["concurrent.futures.thread:_WorkItem.run"],
    "scatter": ["torch._C:_scatter"],
    "gather": ["torch._C:_gather"],
    "broadcast": ["torch._C:_broadcast_coalesced"],
    "scatter_streams": ["torch.nn.parallel._functions:_streams"],
    "new_process_group": ["torch.distributed.distributed_c10d:_new_process_group_helper"],
    "has_nccl": ["torch.distributed.distributed_c10d:_NCCL_AVAILABLE"],
    "storage_packages": ["torch.serialization:_package_registry"],
}


def _places_of(thing: str) -> Iterator[tuple[Any, str]]:
    for place in _PLACES[thing]:
        module, _, path = place.partition(":")
        owner, _, name = path.rpartition(".")
        yield pkgutil.resolve_name(f"{module}:{owner}"), name


@contextlib.contextmanager
def replaced(**things: Any) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for thing, value in things.items():
            for owner, name in _places_of(thing):
                # Dynamo tells PyTorch's functions apart by identity.
                own = functools.partial(value) if len(_PLACES[thing]) > 1 else value
                stack.enter_context(patched(owner, **{name: own}))
        yield


def original(thing: str) -> Any:
    return getattr(*next(_places_of(thing)))


# The stack of torch function modes, which is the thread's own.
count_modes = torch._C._len_torch_function_stack
mode_at = torch._C._get_function_stack_at
push_mode = torch._C._push_on_torch_function_stack
pop_mode = torch._C._pop_torch_function_stack
DisableSubclasses = torch._C.DisableTorchFunctionSubclass

# Dispatch.
IncludeKey = torch._C._IncludeDispatchKeyGuard
is_any_autocast_enabled = torch._C._is_any_autocast_enabled
operators_with_kernel = torch._C._dispatch_get_registrations_for_dispatch_key
DispatchMode: Any = torch.utils._python_dispatch.TorchDispatchMode
HigherOrderOperator = torch._ops.HigherOrderOperator


def excluding(key: Any) -> Any:
    return torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(key))


def is_in_backward() -> bool:
    return torch._C._current_graph_task_id() != -1


# Functions that a mode is given.
factories = torch.utils._device._device_constructors
parse_to = torch._C._nn._parse_to
pack_padded_sequence = torch._pack_padded_sequence
pad_packed_sequence = torch._pad_packed_sequence
describe = torch._tensor_str._str
base_of = torch.Tensor._base.__get__  # type: ignore[union-attr]
coo_values = torch.Tensor._values

# Tensors and storages.
is_batched_by_autograd = torch._C._functorch.is_legacy_batchedtensor
unwrap_transformed = torch._C._functorch.get_unwrapped
storage_reducers: dict[type, Callable[..., Any]]
storage_reducers = multiprocessing.reduction.ForkingPickler._extra_reducers  # type: ignore[attr-defined]


def checkpoint_checks() -> dict[str, Any]:
    return torch.utils.checkpoint._allowed_determinism_checks_to_fns


def queued_seedings() -> list[Any]:
    """What `manual_seed` has left to be done when a GPU is first used."""
    return [call for call, _ in filter(None, torch.cuda._lazy_seed_tracker.get_calls())]
