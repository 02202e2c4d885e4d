"""CUDA's autocast, for tensors on a pretended card.

A call on the card includes CUDA's autocast key, so the dispatcher stops at just the operators of
the installed release's list. Their own kernels would pass over CPU tensors, and are replaced.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._marks import running

# The rest of the list runs in float32.
LOWER = frozenset(
    """
    _convolution _scaled_dot_product_flash_attention _thnn_fused_gru_cell _thnn_fused_lstm_cell
    addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc conv_transpose1d
    conv_transpose2d conv_transpose3d convolution
    einsum gru_cell linalg_multi_dot linalg_vecdot linear lstm_cell matmul mm mv prelu rnn_relu_cell
    rnn_tanh_cell scaled_dot_product_attention
    """.split()  # noqa: SIM905
)
WIDEST = frozenset(
    """
    addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot vdot
    """.split()  # noqa: SIM905
)
# These run in float32 unless they are given a dtype.
BY_DEFAULT = frozenset(
    """
    cumprod cumsum linalg_matrix_norm linalg_vector_norm log_softmax prod softmax sum
    """.split()  # noqa: SIM905
)
_UNSAFE = "binary_cross_entropy"


def _is_eligible(value: Any) -> bool:
    return (
        isinstance(value, Tensor)
        and value.is_floating_point()
        and value.dtype != torch.float64
        # The compiler's fake tensors are truly of the device "cuda".
        and (value.is_cuda or (running.card is not None and value.is_cpu))
    )


def _cast(value: Any, dtype: torch.dtype) -> Any:
    if isinstance(value, list):
        return [_cast(one, dtype) for one in value]
    return value.to(dtype) if _is_eligible(value) else value


def _kernel(overload: str) -> Callable[..., Any]:
    name, operator = overload.partition(".")[0], _compat.overload(overload)
    arguments = [one.name for one in _compat.schema_of(operator).arguments]
    run = _compat.function_of(operator)

    def dtype_for(args: tuple[Any, ...]) -> torch.dtype:
        lower = torch.get_autocast_dtype("cuda")
        if name in WIDEST:
            is_wide = any(_is_eligible(one) and one.dtype == torch.float32 for one in args)
            return torch.float32 if is_wide else lower
        return lower if name in LOWER else torch.float32

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with private.excluding(_compat.DispatchKey.AutocastCUDA), _compat.DisableTorchFunction():
            if name == _UNSAFE and _is_eligible(args[0]):
                raise RuntimeError(
                    "torch.nn.functional.binary_cross_entropy and torch.nn.BCELoss are unsafe to "
                    "autocast. Use binary_cross_entropy_with_logits or torch.nn.BCEWithLogitsLoss."
                )
            if name not in BY_DEFAULT:
                dtype = dtype_for(args)
                kwargs = {key: _cast(value, dtype) for key, value in kwargs.items()}
                return run(*[_cast(one, dtype) for one in args], **kwargs)
            given = dict(zip(arguments, args, strict=False), **kwargs)
            if given.get("dtype") is None and _is_eligible(args[0]):
                given["dtype"] = torch.float32
            return run(**given)

    return kernel


def autocast() -> contextlib.AbstractContextManager[None]:
    listed = private.operators_with_kernel("AutocastCUDA")
    names = [name.removeprefix("aten::") for name in listed if name.startswith("aten::")]
    return _compat.replaced((name, _kernel(name), ["AutocastCUDA"]) for name in names)
