"""Matrix products and convolutions in 16 bits, at which most CPUs are many times slower.

A card adds their terms in float32 and rounds the sum, and so do these kernels.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._calls import NARROW
from tensorand.torch._stand_in._marks import running

_FEW_ROWS = 4  # For these, to widen the weights would take longer than the product.
# Each with the place of the operand whose rows count.
_PRODUCTS = {
    "mm": 0,
    "addmm": 1,
    "bmm": 0,
    "baddbmm": 1,
    "convolution": 0,
    "convolution_backward": 0,
}


def _kernel(name: str) -> Callable[..., Any]:
    usual = torch.library.get_kernel(_compat.overload(name), "CPU").call_boxed
    left, is_product = _PRODUCTS[name], name.endswith("mm")

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        with _compat.DisableTorchFunction():
            dtype = args[0].dtype
            if (
                dtype not in NARROW
                or not (running.card or private.is_in_backward())
                or any(isinstance(one, Tensor) and one.dtype != dtype for one in args)
                or (is_product and args[left].shape[-2:-1].numel() <= _FEW_ROWS)
            ):
                return usual(keys, *args, **kwargs)
            wide = (one.float() if isinstance(one, Tensor) else one for one in args)
            result = usual(keys, *wide, **kwargs)
            return _compat.pytree.tree_map_only(Tensor, lambda one: one.to(dtype), result)

    return kernel


def products() -> contextlib.AbstractContextManager[None]:
    return _compat.replaced([(name, _kernel(name), ["CPU"]) for name in _PRODUCTS])
