"""Calls whose operands are not all in one place."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._marks import Card, mark_of

# Many functions take some operands on the host, such as lengths and indices. Only those that are
# known not to are refused: these, and the pointwise ones.
_STRICT = frozenset(
    """
    addmm allclose baddbmm batch_norm bilinear binary_cross_entropy binary_cross_entropy_with_logits
    bmm cat concat conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d
    cross_entropy einsum embedding equal gather group_norm index_select l1_loss layer_norm linear
    matmul mm mse_loss nll_loss scaled_dot_product_attention scatter scatter_add stack
    """.split()  # noqa: SIM905
)


@functools.cache
def _is_strict(name: str) -> bool:
    name = name.strip("_")
    packet = getattr(torch.ops.aten, name, None)
    forms = [getattr(packet, form) for form in packet.overloads()] if callable(packet) else []
    return name not in ("copy", "fill") and (
        name in _STRICT or any(torch.Tag.pointwise in form.tags for form in forms)
    )


def _has_a_place(tensor: Tensor) -> bool:
    """One of no dimensions may stand for a number, and a causal bias only describes a mask."""
    return bool(tensor.ndim) and not tensor.is_meta and type(tensor).__name__ != "CausalBias"


def place_of_mixed(func: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Card, list[Tensor]]:
    """Where the call runs, and the operands that are elsewhere."""
    name = getattr(func, "__name__", "")
    tensors = [one for one in _compat.pytree.tree_leaves((args, kwargs)) if isinstance(one, Tensor)]
    with private.DisableSubclasses():
        places = [mark_of(one) for one in tensors if _has_a_place(one)]
    if _is_strict(name):
        places += filter(None, (mark_of(one) for one in args if isinstance(one, Tensor)))
    card = next(filter(None, places or map(mark_of, tensors)), None)
    if name in ("__getitem__", "__setitem__") and mark_of(tensors[0]) is None:
        if card and name == "__getitem__":
            raise RuntimeError(
                "indices should be either on cpu or on the same device as the indexed tensor (cpu)"
            )
        card = None
    # Not every gradient has been marked.
    elif len(set(places)) > 1 and _is_strict(name) and not private.is_in_backward():
        other = next(place for place in places if place is not card)
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"{card} and {other or 'cpu'}!"
        )
    return card, [one for one in tensors if mark_of(one) is not card]
