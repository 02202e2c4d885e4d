"""Attention and its gradients, a block of weights at a time, so that memory stays small."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

Box = tuple[slice, slice, slice, slice]  # of the batch, the heads, the queries and the keys
MaskWriter = Callable[[Tensor, Sequence[range]], None]

_CPU_WEIGHTS = 2**19  # in a block, which should stay in the cache
_GPU_WEIGHTS = 2**25
_CAUSAL_STEPS = 4  # More would skip few more of the hidden weights.
_FEWEST_CAUSAL_QUERIES = 64


class Blocks:
    """The tensors have four dimensions, and as many heads. It works in float32, as cards do."""

    def __init__(
        self,
        tensors: Sequence[Tensor],
        bias: Tensor | None,
        scale: float,
        causal: bool,
        p: float,
        write_mask: MaskWriter | None,
    ) -> None:
        query, self._key, self._value = (one.float().contiguous() for one in tensors)
        self._query, self._scale = query * scale, scale
        self._bias, self._causal, self._write_mask = bias, causal, write_mask
        self._gain = 1 / (1 - p) if p < 1 else math.inf

    def _boxes(self) -> Iterator[Box]:
        *sizes, keys = *self._query.shape[:3], self._key.shape[2]
        room = (_CPU_WEIGHTS if self._key.is_cpu else _GPU_WEIGHTS) // keys
        most = sizes.copy()
        if self._causal:
            most[2] = min(most[2], max(_FEWEST_CAUSAL_QUERIES, -(-most[2] // _CAUSAL_STEPS)))
        parts: list[list[slice]] = []
        for size, limit in zip(reversed(sizes), reversed(most), strict=True):
            step = max(1, min(limit, room))
            room //= step
            parts.insert(0, [slice(i, min(i + step, size)) for i in range(0, size, step)])
        for batch, heads, queries in itertools.product(*parts):
            yield batch, heads, queries, slice(0, min(keys, queries.stop) if self._causal else keys)

    @staticmethod
    def _part(broadcast: Tensor, box: Box) -> Tensor:
        sizes = zip(broadcast.shape, box, strict=True)
        return broadcast[tuple(slice(None) if size == 1 else part for size, part in sizes)]

    def _weights(self, box: Box) -> Tensor:
        batch, heads, queries, keys = box
        scores = self._query[box[:3]] @ self._key[batch, heads, keys].mT
        if self._bias is not None:
            scores += self._part(self._bias, box)
        if self._causal:
            late = scores[..., queries.start :]
            late += late.new_full(late.shape[2:], -math.inf).triu_(1)
        weights = scores.softmax(-1)
        if self._bias is not None:  # A query that sees no key gives zeros.
            weights.masked_fill_(scores.amax(-1, keepdim=True).isneginf(), 0)
        return weights

    def _dropped(self, weights: Tensor, box: Box) -> Tensor:
        if self._write_mask is None:
            return weights
        kept = torch.empty_like(weights, dtype=torch.bool)
        self._write_mask(kept, [range(part.start, part.stop) for part in box])
        return kept.view(torch.uint8).float().mul_(weights)

    def result(self) -> Tensor:
        out = self._query.new_empty((*self._query.shape[:3], self._value.shape[3]))
        for box in self._boxes():
            batch, heads, _, keys = box
            out[box[:3]] = self._dropped(self._weights(box), box) @ self._value[batch, heads, keys]
        return out.mul_(self._gain)

    def gradients(self, d_out: Tensor, of_bias: bool) -> list[Tensor]:
        """Of the queries, the keys, the values and, if asked, the bias."""
        d_out = d_out.float().contiguous() * self._gain
        d_query, d_key, d_value = map(torch.zeros_like, (self._query, self._key, self._value))
        d_biases = [d_out.new_zeros(self._bias.shape)] if self._bias is not None and of_bias else []
        for box in self._boxes():
            rows, columns = box[:3], (box[0], box[1], box[3])
            weights = self._weights(box)
            dropped = self._dropped(weights, box)
            d_value[columns].add_(dropped.mT @ d_out[rows])
            d_scores = (d_out[rows] @ self._value[columns].mT).mul_(dropped)
            d_scores.addcmul_(weights, d_scores.sum(-1, keepdim=True), value=-1)
            d_query[rows] = d_scores @ self._key[columns]
            d_key[columns].add_(d_scores.mT @ self._query[rows])
            for d_bias in d_biases:
                part = self._part(d_bias, box)
                part += d_scores.sum_to_size(part.shape)
        return [d_query.mul_(self._scale), d_key, d_value, *d_biases]
