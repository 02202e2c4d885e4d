"""`torch.cuda.FloatTensor` and its kin."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._intercept._patches import patched

_KINDS = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")


class _CardType(type):
    dtype: torch.dtype
    is_cuda, is_sparse, layout = True, False, torch.strided

    def __call__(cls, *args: Any, device: Any = None) -> Any:
        if args and isinstance(args[0], Tensor) and not args[0].is_cuda:
            raise TypeError(f"expected torch.cuda.{cls.__name__} (got {args[0].type()})")
        return torch.empty(0, dtype=cls.dtype, device="cuda" if device is None else device).new(
            *args
        )

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor) and instance.type() == f"torch.cuda.{cls.__name__}"


_TYPES = {
    name: _CardType(name, (), {"dtype": getattr(torch, name).dtype, "__module__": "torch.cuda"})
    for name in (f"{kind}Tensor" for kind in _KINDS)
}


def dtype_on_card(tensor_type: Any) -> torch.dtype | None:
    """For a type or its name. None unless it is a card's."""
    if isinstance(tensor_type, str):
        tensor_type = _TYPES.get(tensor_type.removeprefix("torch.cuda."))
    return tensor_type.dtype if getattr(tensor_type, "is_cuda", None) is True else None


@contextlib.contextmanager
def tensor_types() -> Iterator[None]:
    set_default_tensor_type = torch.set_default_tensor_type
    default = contextlib.ExitStack()

    def move_new_tensor(tensor: Tensor, *args: Any, **kwargs: Any) -> None:
        """`torch.Tensor(3)` passes no mode."""
        if type(tensor) is Tensor and not (args and isinstance(args[0], Tensor)):
            tensor.data = tensor.to(kwargs.get("device", "cuda"))

    def set_default(tensor_type: Any) -> None:
        default.close()
        if (dtype := dtype_on_card(tensor_type)) is None:
            set_default_tensor_type(tensor_type)
            return
        torch.set_default_dtype(dtype)
        torch.set_default_device("cuda")
        default.callback(torch.set_default_device, None)
        default.enter_context(patched(Tensor, __init__=move_new_tensor))

    with (
        patched(torch.cuda, **_TYPES),
        patched(torch, set_default_tensor_type=set_default),
        default,
    ):
        yield
