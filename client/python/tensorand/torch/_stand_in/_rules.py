"""The functions that move a tensor, say where it is, or do not follow their operands."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in import _sync_batch_norm, _tensor_types
from tensorand.torch._stand_in._calls import (
    CPU,
    Args,
    Function,
    Kwargs,
    call,
    call_on,
    call_on_device,
    is_pinned,
    pinned,
)
from tensorand.torch._stand_in._cards import card_at, card_named
from tensorand.torch._stand_in._marks import Card, mark, mark_of

Rule = Callable[[Function, Args, Kwargs], Any]
RULES: dict[Any, Rule] = {}


def rule(*functions: Any) -> Callable[[Rule], Rule]:
    def register(one: Rule) -> Rule:
        RULES.update(dict.fromkeys(functions, one))
        return one

    return register


def getter(name: str) -> Any:
    return getattr(Tensor, name).__get__


@rule(
    *map(getter, ("shape", "dtype", "ndim", "requires_grad", "layout", "data", "is_leaf")),
    *map(getter, ("is_sparse", "is_meta", "is_nested")),
    *(Tensor.size, Tensor.dim, Tensor.numel, Tensor.stride, Tensor.__len__, Tensor.__bool__),
    *(Tensor.is_contiguous, Tensor.is_floating_point, Tensor.is_complex, torch.is_complex),
    *(Tensor.item, Tensor.tolist, Tensor.untyped_storage, Tensor.__reduce_ex__, private.base_of),
    *(Tensor.data.__set__, Tensor.grad.__set__, Tensor.set_),  # type: ignore[attr-defined,union-attr]
)
def unchanged(func: Function, args: Args, kwargs: Kwargs) -> Any:
    """These make no new storage."""
    return func(*args, **kwargs)


def _answer(function: Any, on_card: Callable[[torch.device], Any]) -> None:
    @rule(function)
    def ask(func: Function, args: Args, kwargs: Kwargs) -> Any:
        card = mark_of(args[0])
        return func(*args, **kwargs) if card is None else on_card(card)


def _refuse_numpy(card: torch.device) -> None:
    raise TypeError(
        f"can't convert {card} device type tensor to numpy. "
        "Use Tensor.cpu() to copy the tensor to host memory first."
    )


_answer(getter("device"), lambda card: card)
_answer(getter("is_cuda"), lambda card: True)
_answer(getter("is_cpu"), lambda card: False)
_answer(Tensor.get_device, lambda card: card.index)
_answer(torch.get_device, lambda card: card.index)
_answer(Tensor.record_stream, lambda card: None)
_answer(Tensor.__array__, _refuse_numpy)


@rule(Tensor.numpy)
def _numpy(func: Function, args: Args, kwargs: Kwargs) -> Any:
    if (card := mark_of(args[0])) is None:
        return func(*args, **kwargs)
    return func(_move(args[0], CPU), **kwargs) if kwargs.get("force") else _refuse_numpy(card)


def _device_of(tensor: Tensor) -> torch.device:
    return mark_of(tensor) or tensor.device


def _move(tensor: Tensor, device: Any, *, copy: bool = False, **options: Any) -> Any:
    card = card_named(device)
    options |= {"device": device if card is None else CPU}
    options |= {"copy": copy or card is not mark_of(tensor)}
    return call_on(card, Tensor.to, (tensor,), options)


@rule(Tensor.to)
def _to(func: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor, *rest = args
    options = dict(kwargs)
    if "other" in options or "tensor" in options:
        rest = [options.pop("other" if "other" in options else "tensor")]
    if rest and isinstance(rest[0], Tensor):
        rest[:1] = _device_of(rest[0]), rest[0].dtype
    if rest and not isinstance(rest[0], (torch.dtype, type)):
        options |= zip(("device", "dtype", "non_blocking", "copy"), rest, strict=False)
    if options.get("device") is None:
        return call_on(mark_of(tensor), func, args, kwargs)
    return _move(tensor, **options)


@rule(Tensor.cuda)
def _cuda(func: Function, args: Args, kwargs: Kwargs) -> Any:
    options = dict(zip(("device", "non_blocking"), args[1:], strict=False), **kwargs)
    device = options.pop("device", None)
    if device is not None and card_named(device) is None:
        raise RuntimeError("Invalid device, must be cuda device")
    return _move(args[0], card_at(None) if device is None else device, **options)


@rule(Tensor.cpu)
def _cpu(func: Function, args: Args, kwargs: Kwargs) -> Any:
    return _move(args[0], CPU, **kwargs)


@rule(Tensor.type_as)
def _type_as(func: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor, other = *args, *kwargs.values()
    return _move(tensor, _device_of(other), dtype=other.dtype)


@rule(Tensor.type)
def _type(func: Function, args: Args, kwargs: Kwargs) -> Any:
    card = mark_of(args[0])
    wanted = args[1] if len(args) > 1 else kwargs.get("dtype")
    if wanted is None:
        name = func(args[0])
        return name if card is None else name.replace("torch.", "torch.cuda.")
    if isinstance(wanted, torch.dtype):
        return call_on(card, func, args, kwargs)
    if (dtype := _tensor_types.dtype_on_card(wanted)) is not None:
        return _move(args[0], card or card_at(None), dtype=dtype)
    return func(args[0] if card is None else _move(args[0], CPU), *args[1:], **kwargs)


@rule(Tensor.pin_memory)
def _pin_memory(func: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor = args[0]
    return tensor if is_pinned(tensor) else pinned(call(Tensor.clone, (tensor,), {}))


@rule(Tensor.is_pinned)
def _is_pinned(func: Function, args: Args, kwargs: Kwargs) -> Any:
    return is_pinned(args[0])


@rule(torch.device, private.parse_to)
def _parse_device(func: Function, args: Args, kwargs: Kwargs) -> Any:
    """A bare number is a card's, and `Module.to` may be given a tensor."""
    if args and isinstance(args[0], Tensor):
        args = _device_of(args[0]), args[0].dtype, *args[1:]
    elif args and isinstance(args[0], int):
        args = torch.device("cuda", args[0]), *args[1:]
    elif isinstance(kwargs.get("device"), int):
        kwargs = {**kwargs, "device": torch.device("cuda", kwargs["device"])}
    return func(*args, **kwargs)


@rule(*private.factories())
def _make(func: Function, args: Args, kwargs: Kwargs) -> Any:
    """A tensor among the arguments is only a size or a value."""
    out = kwargs.get("out")
    return call_on_device(None if out is None else mark_of(out), func, args, kwargs)


@rule(torch.normal)
def _normal(func: Function, args: Args, kwargs: Kwargs) -> Any:
    return (_make if "size" in kwargs or len(args) > 2 else call)(func, args, kwargs)


@rule(Tensor.new_tensor, Tensor.new_full)
def _make_beside(func: Function, args: Args, kwargs: Kwargs) -> Any:
    return call_on_device(mark_of(args[0]), func, args, kwargs)


@rule(torch.tensor)
def _copy_data(func: Function, args: Args, kwargs: Kwargs) -> Any:
    data = args[0] if args else kwargs.get("data")
    return call_on_device(mark_of(data) if isinstance(data, Tensor) else None, func, args, kwargs)


@rule(
    *(torch.as_tensor, torch.asarray, torch.sparse_coo_tensor, torch.sparse_compressed_tensor),
    *(torch.sparse_csr_tensor, torch.sparse_csc_tensor),
    *(torch.sparse_bsr_tensor, torch.sparse_bsc_tensor),
)
def _share_data(func: Function, args: Args, kwargs: Kwargs) -> Any:
    """The result may share its memory with an argument, so it is made there and then moved."""
    options = dict(kwargs)
    device = options.pop("device", None)
    tensors = [one for one in (*args, *options.values()) if isinstance(one, Tensor)]
    card: Card = mark_of(tensors[-1]) if tensors else None
    if device is None or card_named(device) is card:
        return call_on_device(card, func, args, kwargs)
    needs_gradient = options.pop("requires_grad", False)
    moved = _move(call_on(card, func, args, options), device)
    return moved.requires_grad_() if needs_gradient else moved


@rule(private.pack_padded_sequence, private.pad_packed_sequence)
def _with_lengths(func: Function, args: Args, kwargs: Kwargs) -> Any:
    if (card := mark_of(args[1])) is not None:
        raise RuntimeError(
            f"'lengths' argument should be a 1D CPU int64 tensor, but got 1D {card} Long tensor"
        )
    data, lengths = call_on(mark_of(args[0]), func, args, kwargs)
    mark(lengths, None)
    return data, lengths


@rule(torch.linalg.svd, torch.linalg.svdvals)
def _without_driver(func: Function, args: Args, kwargs: Kwargs) -> Any:
    """`driver` chooses among cuSOLVER's methods."""
    is_on_card = mark_of(args[0] if args else kwargs["A"]) is not None
    return call(func, args, {**kwargs, "driver": None} if is_on_card else kwargs)


@rule(*_sync_batch_norm.STEPS)
def _in_python(func: Function, args: Args, kwargs: Kwargs) -> Any:
    return call(_sync_batch_norm.STEPS[func], args, kwargs)
