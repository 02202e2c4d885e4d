"""PyTorch's private names. No other part of the package uses one, so a new release is met here.

This module is imported for any tensor that is given to a draw, so it must load on releases older
than `use` accepts. Names that need a slow import are in its submodules.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _python_dispatch, _pytree

pytree = _pytree

# Modes and transforms.
DisableTorchFunction = torch._C.DisableTorchFunction
TorchDispatchMode = _python_dispatch.TorchDispatchMode
disable_dispatch_modes = _python_dispatch._disable_current_modes
count_dispatch_modes = torch._C._len_torch_dispatch_stack
are_transforms_active = torch._C._are_functorch_transforms_active


def is_in_forward_ad() -> bool:
    return bool(torch.autograd.forward_ad._current_level >= 0)


# The dispatcher.
DispatchKey = torch._C.DispatchKey
has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key  # ("aten::name", "CPU")
schema_of: Callable[[Any], Any] = operator.attrgetter("_schema")
function_of: Callable[[Any], Any] = operator.attrgetter("_op")  # an overload, less a Python frame
kernel_caller_of: Callable[[Any], Any] = operator.attrgetter("_op_dk")  # takes a key first
destroy_library: Callable[[Any], None] = torch.library.Library._destroy
assert_async = torch._assert_async

# Tensors, generators and modules.
is_transformed = torch._C._functorch.is_functorch_wrapped_tensor
is_zero_tensor = torch.Tensor._is_zerotensor
is_functional = torch._is_functional_tensor
address_of: Callable[[Any], int] = operator.attrgetter("_cdata")  # of a generator or a storage
parameters_of: Callable[[Any], dict[str, Any]] = operator.attrgetter("_parameters")
buffers_of: Callable[[Any], dict[str, Any]] = operator.attrgetter("_buffers")

# Attributes of sharded tensors.
LOCAL_TENSOR = "_local_tensor"  # of a DTensor
IS_FLAT_PARAMETER = "_is_flat_param"
IS_FLATTENED = "_fsdp_flattened"


def members_of(flat_parameter: Any) -> Iterator[tuple[Any, Any]]:
    """Its parameters, each with the shape that it had."""
    return zip(flat_parameter._params or (), flat_parameter._shapes, strict=False)


# A build without CUDA lacks these.
current_raw_stream: Any = getattr(torch._C, "_cuda_getCurrentRawStream", None)  # of a GPU's index
is_capturing: Any = getattr(torch._C, "_cuda_isCurrentStreamCapturing", None)
