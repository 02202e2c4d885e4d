"""PyTorch's private names. No other part of the package uses one, so a new release is met here.

This module is imported for any tensor that is given to a draw, so it must load on releases older
than `use` accepts. Names that need a slow import are in its submodules.
"""

import contextlib
import functools
import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch.utils import _python_dispatch, _pytree

from tensorand._intercept._patches import patched
from tensorand.torch._compat.inductor import hide_from_dynamo

pytree = _pytree

# Modes and transforms.
DisableTorchFunction = torch._C.DisableTorchFunction
TorchDispatchMode = _python_dispatch.TorchDispatchMode
disable_dispatch_modes = _python_dispatch._disable_current_modes
count_dispatch_modes = torch._C._len_torch_dispatch_stack
are_transforms_active = torch._C._are_functorch_transforms_active


def is_in_forward_ad() -> bool:
    return bool(torch.autograd.forward_ad._current_level >= 0)


LIBRARY: str = torch._C.__file__  # It links the one that has the stable C interface.

# The dispatcher.
DispatchKey = torch._C.DispatchKey
_is_included = torch._C._dispatch_tls_is_dispatch_key_included
has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key  # ("aten::name", "CPU")
schema_of: Callable[[Any], Any] = operator.attrgetter("_schema")
function_of: Callable[[Any], Any] = operator.attrgetter("_op")  # an overload, less a Python frame
kernel_caller_of: Callable[[Any], Any] = operator.attrgetter("_op_dk")  # takes a key first
has_computed_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key  # or a generic one
destroy_library: Callable[[Any], None] = torch.library.Library._destroy
assert_async = torch._assert_async


@functools.cache
def overload(name: str) -> Any:
    packet, _, form = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), form or "default")


def kernel_of(name: str, key: str) -> Any:
    """The one that is registered now. It takes the dispatcher's keys first."""
    return torch.library.get_kernel(overload(name), key).call_boxed


def keys_of(kind: str) -> Any:
    """What the kernel of the back end "cpu" or "cuda" is called with."""
    return torch._C.DispatchKeySet(getattr(DispatchKey, kind.upper()))


def composite(name: str, *args: Any, **kwargs: Any) -> Any:
    """Runs the kernel that PyTorch has written in terms of other operators."""
    its, key = overload(name), DispatchKey.CompositeImplicitAutograd
    if its.py_kernels and key in its.py_kernels and _is_included(DispatchKey.PythonDispatcher):
        return its.py_kernels[key](*args, **kwargs)  # which the compiler prefers
    return its._op_dk(key, *args, **kwargs)


@functools.cache
def random_operators() -> list[str]:
    """The names of all that may draw. This is slow."""
    names = torch._C._dispatch_get_all_op_names()
    found = [one.removeprefix("aten::") for one in names if one.startswith("aten::")]
    return [
        name
        for name in found
        if torch.Tag.nondeterministic_seeded
        in torch._C._get_operation_overload(*f"aten::{name}".partition(".")[::2])[2]
    ]


def written_by(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> list[torch.Tensor]:
    given = [
        args[i] if i < len(args) else kwargs.get(one.name)
        for i, one in enumerate(operator._schema.arguments)
        if one.alias_info and one.alias_info.is_write
    ]
    return [one for one in pytree.tree_leaves(given) if isinstance(one, torch.Tensor)]


def kernel_before_back_ends(operator: Any) -> Callable[..., Any]:
    """What runs at the key BackendSelect. Only a factory has a kernel there."""
    if has_kernel(operator.name(), "BackendSelect"):
        return torch.library.get_kernel(operator, "BackendSelect").call_boxed
    later = torch._C._dispatch_keyset_full_after(DispatchKey.BackendSelect)
    return lambda keys, *args, **kwargs: operator.redispatch(keys & later, *args, **kwargs)


@contextlib.contextmanager
def replaced(kernels: Iterable[tuple[str, Callable[..., Any], Sequence[str]]]) -> Iterator[None]:
    """Each is an operator's name, a kernel, and its keys. Passing the dispatcher's keys is slow, so
    only a kernel whose first parameter is named `keys` gets them."""
    library = torch.library.Library("aten", "IMPL")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for name, kernel, keys in kernels:
                hide_from_dynamo(kernel)
                wants_keys = kernel.__code__.co_varnames[0] == "keys"
                for key in keys:
                    library.impl(name, kernel, key, with_keyset=wants_keys, allow_override=True)
        yield
    finally:
        destroy_library(library)


def has_private_back_end() -> bool:
    return hasattr(torch, torch._C._get_privateuse1_backend_name())


def after_a_back_end_is_added(
    action: Callable[[], object],
) -> contextlib.AbstractContextManager[None]:
    register = torch._register_device_module

    def register_and_act(*args: Any, **kwargs: Any) -> None:
        register(*args, **kwargs)
        action()

    return patched(torch, _register_device_module=register_and_act)


# Tensors, generators and modules.
is_transformed = torch._C._functorch.is_functorch_wrapped_tensor
is_zero_tensor = torch.Tensor._is_zerotensor
is_functional = torch._is_functional_tensor
address_of: Callable[[Any], int] = operator.attrgetter("_cdata")  # of a generator or a storage
parameters_of: Callable[[Any], dict[str, Any]] = operator.attrgetter("_parameters")
buffers_of: Callable[[Any], dict[str, Any]] = operator.attrgetter("_buffers")


def suggested_memory_format(tensor: torch.Tensor) -> torch.memory_format:
    return torch._prims_common.suggest_memory_format(tensor)


def wrapping_trunc_normal(wrapper: Callable[..., Any]) -> contextlib.AbstractContextManager[None]:
    """Also where `trunc_normal_` was imported by name. `wrapper` takes the old one first."""
    init = torch.nn.init
    new = functools.partial(wrapper, init._no_grad_trunc_normal_)
    return patched(init, _no_grad_trunc_normal_=new)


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
