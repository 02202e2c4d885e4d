"""The arguments of `scaled_dot_product_attention`."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor


class Inputs(NamedTuple):
    """Named and ordered as the operator has them."""

    query: Tensor
    key: Tensor
    value: Tensor
    attn_mask: Tensor | None = None
    dropout_p: float = 0.0
    is_causal: bool = False
    scale: float | None = None
    enable_gqa: bool = False

    @property
    def tensors(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.query, self.key, self.value

    @property
    def weights_shape(self) -> tuple[int, ...]:
        return (*self.query.shape[:-1], self.key.shape[-2])

    @property
    def scale_or_default(self) -> float:
        return self.query.shape[-1] ** -0.5 if self.scale is None else self.scale

    def is_wellformed(self) -> bool:
        """PyTorch refuses any others before it chooses a kernel."""
        query, mask = self.query, self.attn_mask
        return all(
            one.ndim >= 2 and (one.dtype, one.device) == (query.dtype, query.device)
            for one in self.tensors
        ) and (mask is None or mask.dtype in (torch.bool, torch.float32, query.dtype))

    def bias(self, hidden: float = -math.inf) -> Tensor | None:
        """What the mask adds to the scores."""
        mask = self.attn_mask
        if mask is None or mask.dtype != torch.bool:
            return mask
        return torch.where(mask, self.query.new_zeros(()), hidden)

    def batched(self) -> Inputs:
        """Three dimensions, as a batch of one."""
        (query, key, value), mask = (one[None] for one in self.tensors), self.attn_mask
        mask = None if mask is None else mask[(None,) * (4 - mask.ndim)]
        return self._replace(query=query, key=key, value=value, attn_mask=mask)

    def ungrouped(self) -> Inputs:
        """With a head of keys and of values for each head of queries."""
        heads = self.query.shape[1]
        key, value = (
            one if one.shape[1] == heads else one.repeat_interleave(heads // one.shape[1], 1)
            for one in (self.key, self.value)
        )
        return self._replace(key=key, value=value, enable_gqa=False)


def mask_for(query: Tensor, key: Tensor) -> Tensor:
    """The mask of all their weights, without memory."""
    return torch.empty((*query.shape[:3], key.shape[2]), dtype=torch.bool, device="meta")


def unexpanded(tensor: Tensor) -> Tensor:
    """With the size 1 in each dimension that only repeats, so that a copy is no larger."""
    return tensor[tuple(slice(None if step else 1) for step in tensor.stride())]
