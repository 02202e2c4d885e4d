"""Which attention kernel a card would run, under the release that its stream names.

The rules are those of PyTorch's sdp_utils.cpp, with the cuDNN that PyPI's wheel brings.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import torch
from torch.nn.attention import SDPBackend

from tensorand.torch import _gpu_models, _releases
from tensorand.torch._attention._inputs import Inputs
from tensorand.torch._compat import attention as _private
from tensorand.torch._errors import CannotServeError
from tensorand.torch._releases import Release


class Kernel(enum.Enum):
    FLASH = SDPBackend.FLASH_ATTENTION.value
    EFFICIENT = SDPBackend.EFFICIENT_ATTENTION.value
    MATH = SDPBackend.MATH.value
    CUDNN = SDPBackend.CUDNN_ATTENTION.value

    @property
    def distribution(self) -> str:
        return f"{self.name.lower()}_attention_dropout"


class Card(NamedTuple):
    capability: tuple[int, int]
    release: Release


_Choice = TypeVar("_Choice")

_HOPPER, _BLACKWELL = (9, 0), (10, 0)
_HALVES = (torch.float16, torch.bfloat16)
_USUAL_ORDER = [Kernel.FLASH, Kernel.EFFICIENT, Kernel.MATH, Kernel.CUDNN]
_CUDNN_FIRST = [Kernel.CUDNN, Kernel.FLASH, Kernel.EFFICIENT, Kernel.MATH]
CUDNN_MEASURED_ON = Card(_HOPPER, (2, 11))


def _prefers_cudnn(card: Card) -> bool:
    if card.capability not in (_HOPPER, _BLACKWELL) or card.release == (2, 10):
        return False
    if card.release < (2, 10):
        return os.environ.get("TORCH_CUDNN_SDPA_PREFERRED") != "0"
    return os.environ.get("TORCH_CUDNN_SDPA_DEPRIORITIZED") != "1"


class _Priority:
    is_set = False  # by the program, whose order may be the same as a default one


@contextlib.contextmanager
def noted_priorities() -> Iterator[None]:
    set_order = _private.set_priorities

    def set_and_note(order: list[int]) -> None:
        set_order(order)
        _Priority.is_set = _private.is_in_sdpa_kernel()

    _Priority.is_set = False
    with _private.setting_priorities_with(set_and_note):
        yield


def _order(card: Card) -> list[Kernel]:
    """If this machine's own card prefers cuDNN, PyTorch puts it first for the whole process."""
    numbers = _private.priorities()
    order = [Kernel(number) for number in numbers if number != SDPBackend.OVERRIDEABLE.value]
    is_cards_own = (
        order == _CUDNN_FIRST
        and torch.cuda.is_initialized()
        and torch.cuda.get_device_capability()[0] in (9, 10)
    )
    if _Priority.is_set or not (order == _USUAL_ORDER or is_cards_own):
        return order
    return _CUDNN_FIRST if _prefers_cudnn(card) else _USUAL_ORDER


def _fits_fused(card: Card, inputs: Inputs, groups: bool) -> bool:
    """What all three ask. `groups` says whether queries may share a head of keys."""
    (query, key, value), mask = inputs.tensors, inputs.attn_mask
    if not (query.ndim == key.ndim == value.ndim == 4 and len(query) == len(key) == len(value)):
        return False
    if any(0 in one.shape for one in inputs.tensors) or (mask is not None and mask.ndim == 0):
        return False
    if query.shape[3] > 1 and any(one.stride(3) != 1 for one in inputs.tensors):
        return False
    if mask is not None and mask.stride(-1) != 1:
        return False
    heads, key_heads, value_heads = (one.shape[1] for one in inputs.tensors)
    if inputs.enable_gqa and groups:
        return heads % key_heads == heads % value_heads == 0
    return key_heads == value_heads and (
        key_heads == heads or (key_heads == 1 and card.release >= (2, 14))
    )


def _fits_flash(card: Card, inputs: Inputs) -> bool:
    query, key, value = inputs.tensors
    if not (torch.backends.cuda.flash_sdp_enabled() and _fits_fused(card, inputs, groups=True)):
        return False
    width = query.shape[3]
    learns = torch.is_grad_enabled() and any(one.requires_grad for one in inputs.tensors)
    has_little_memory = (8, 6) <= card.capability <= (8, 9) or card.capability >= (12, 0)
    if learns and has_little_memory and width > 192 and (width <= 224 or inputs.dropout_p > 0):
        return False
    return (
        card.capability >= (8, 0)
        and query.dtype in _HALVES
        and inputs.attn_mask is None
        and width == key.shape[3] == value.shape[3] <= 256
        and key.shape[1] == value.shape[1]
        and not (inputs.is_causal and query.shape[2] != key.shape[2])
    )


def _fits_efficient(card: Card, inputs: Inputs) -> bool:
    query, key, value = inputs.tensors
    enabled = torch.backends.cuda.mem_efficient_sdp_enabled()
    if not (enabled and _fits_fused(card, inputs, groups=card.release >= (2, 14))):
        return False
    is_ampere = card.capability >= (8, 0)
    has_tensor_cores = is_ampere or (card.capability >= (7, 0) and query.dtype in _HALVES)
    pack = 16 // query.itemsize if has_tensor_cores else 1
    checks_addresses = is_ampere and card.release >= (2, 13)
    return (
        query.dtype in (torch.float16, torch.float32, *(_HALVES if is_ampere else ()))
        and query.shape[3] == key.shape[3]
        and query.shape[3] % pack == value.shape[3] % pack == 0
        and key.shape[1] == value.shape[1]
        and all(one.stride(3) == 1 for one in inputs.tensors)
        and not (checks_addresses and any(one.storage_offset() % pack for one in inputs.tensors))
    )


def _fits_cudnn(card: Card, inputs: Inputs) -> bool:
    """Where releases differ on wide heads this says yes, so that such a call is refused."""
    (query, key, value), mask, p = inputs.tensors, inputs.attn_mask, inputs.dropout_p
    if not (torch.backends.cuda.cudnn_sdp_enabled() and _fits_fused(card, inputs, groups=True)):
        return False
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    if torch.are_deterministic_algorithms_enabled() and not only_warns:
        return False
    if mask is not None:
        sizes = zip(reversed(mask.shape), reversed(inputs.weights_shape), strict=False)
        if mask.requires_grad or mask.ndim not in (2, 4) or any(a not in (1, b) for a, b in sizes):
            return False
    widest = 256 if card.capability in (_HOPPER, _BLACKWELL) else 128
    return (
        card.capability >= (8, 0)
        and query.dtype in _HALVES
        and all(one.shape[3] % 8 == 0 and one.shape[3] <= widest for one in (query, value))
        and key.shape[2] > 1
        and (query.shape[2] > 1 or p == 0)
        and (card.release < (2, 12) or p * 16 % 1 == 0)
    )


_FITS: dict[Kernel, Callable[[Card, Inputs], bool]] = {
    Kernel.FLASH: _fits_flash,
    Kernel.EFFICIENT: _fits_efficient,
    Kernel.CUDNN: _fits_cudnn,
    Kernel.MATH: lambda *_: bool(torch.backends.cuda.math_sdp_enabled()),
}


@functools.cache
def cards_of(stream: str) -> list[Card]:
    """Those that a pinned stream, such as torch-cuda@2.11:108x2048, may stand for."""
    capabilities = _gpu_models.capabilities_of(stream.partition(":")[2])
    return [Card(one, _releases.of(stream)) for one in capabilities]


def _first_to_fit(order: Iterable[Kernel], card: Card, inputs: Inputs) -> Kernel | None:
    return next((one for one in order if _FITS[one](card, inputs)), None)


def _agreed(stream: str, inputs: Inputs, choices: Iterable[_Choice]) -> _Choice:
    """Without dropout only the result's layout is at stake, so the likeliest card decides."""
    choice, *others = dict.fromkeys(choices)
    if others and inputs.dropout_p > 0:
        raise CannotServeError(
            f"cards with the geometry of {stream} differ in their choice of kernel; "
            "choose one with torch.nn.attention.sdpa_kernel"
        )
    return choice


def choose_for_lower_right(stream: str, inputs: Inputs) -> Kernel | None:
    """None where PyTorch makes a mask of the bias, and then chooses as usual."""
    order = Kernel.FLASH, Kernel.EFFICIENT  # whatever their priority
    return _agreed(stream, inputs, (_first_to_fit(order, one, inputs) for one in cards_of(stream)))


def choose(stream: str, inputs: Inputs) -> Kernel:
    chosen = {}
    for card in cards_of(stream):
        if kernel := _first_to_fit(_order(card), card, inputs):
            chosen[card] = kernel
    if not chosen:
        raise RuntimeError(
            f"No available kernel. Aborting execution. On {stream}, none of the attention kernels "
            "that are enabled takes these inputs"
        )
    kernel = _agreed(stream, inputs, chosen.values())
    if kernel is Kernel.CUDNN and inputs.dropout_p > 0 and list(chosen) != [CUDNN_MEASURED_ON]:
        raise CannotServeError(
            f"{stream} would run cuDNN's attention, whose masks are known only for Hopper cards "
            "under PyTorch 2.11; call torch.backends.cuda.enable_cudnn_sdp(False) on both machines"
        )
    return kernel


def answering_as(stream: str) -> contextlib.AbstractContextManager[None]:
    """Tells a program that asks which kernels a pretended card has for its tensors."""

    def fits(kernel: SDPBackend, asked: Any) -> bool:
        settings = asked.attn_mask, asked.dropout, asked.is_causal, None, asked.enable_gqa
        inputs = Inputs(asked.query, asked.key, asked.value, *settings)
        if not inputs.query.is_cuda or inputs.query.is_nested or not inputs.is_wellformed():
            return False
        card = Card(torch.cuda.get_device_capability(), _releases.of(stream))
        return _FITS[Kernel(kernel.value)](card, inputs)

    return _private.answering_with(fits)
