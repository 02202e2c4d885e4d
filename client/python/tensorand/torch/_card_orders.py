"""The orders in which PyTorch's CUDA kernels add along rows and break ties, on any device.

A single addition rounds alike everywhere, so the same additions give the card's bits.
"""

from __future__ import annotations

import functools
import itertools
import math

import torch
from torch import Tensor
from torch.nn import functional

from tensorand.torch._errors import CannotServeError
from tensorand.torch._releases import Release

_WARP = 32


def _over(n: int, divisor: int) -> int:
    return -(-n // divisor)


def _log2_up(n: int) -> int:
    return (n - 1).bit_length()


def _power_up_to(n: int, most: int) -> int:
    return 1 << (min(n, most).bit_length() - 1)


def _cut(x: Tensor, *sizes: int) -> Tensor:
    """The last dimension as [rounds, *sizes], filled up with zeros."""
    padded = functional.pad(x, (0, -x.shape[-1] % math.prod(sizes)))
    return torch.unflatten(padded, -1, (-1, *sizes))


def _in_turn(x: Tensor, dim: int) -> Tensor:
    return functools.reduce(torch.add, x.unbind(dim))


def _folded(x: Tensor, dim: int = -1, until: int = 1) -> Tensor:
    """Adds the second half to the first, again and again."""
    while x.shape[dim] > until:
        x = torch.add(*x.chunk(2, dim))
    return x


def _in_pairs(x: Tensor) -> Tensor:
    """Adds neighbours, again and again."""
    while x.shape[-1] > 1:
        x = x[..., ::2] + x[..., 1::2]
    return x


def _running(x: Tensor, start: Tensor) -> Tensor:
    """`start`, and then its sum with each element in turn."""
    return torch.stack([*itertools.accumulate(x.unbind(-1), initial=start)], -1)


def _by_vectors(rows: Tensor, threads: int, vector: int, shift: int) -> Tensor:
    """Each thread's sum, for rows that begin `shift` elements past a vector's boundary."""
    first = -shift % vector
    end = rows.shape[1] - (rows.shape[1] - first) % vector
    body = _cut(rows[:, first:end], threads, vector).clone()
    body[:, 0, shift : shift + first, 0] += rows[:, :first]
    lanes = _in_turn(body, 1)
    lanes[:, : rows.shape[1] - end, 0] += rows[:, end:]
    return _in_turn(lanes, -1)


def _across_block(parts: Tensor, is_old: bool, rows_first: bool) -> Tensor:
    """Sums over the last two dimensions, which are a block's threads."""
    if not rows_first:
        return _folded(_folded(parts), -2)[..., 0, 0]
    return _in_pairs(_folded(_folded(parts, -2), until=_WARP if is_old else 1))[..., 0, 0]


def sums(rows: Tensor, release: Release, card_threads: int) -> Tensor:
    """`rows.sum(1, keepdim=True)`, for a contiguous matrix. Halves are summed in float32."""
    (count, length), is_old = rows.shape, release < (2, 10)
    vector = 8 if rows.itemsize == 2 else 4
    takes_vectors = length > 128 and vector == 4 if is_old else length >= 128
    loads = length // vector if takes_vectors else length
    height = _power_up_to(count, 512 // _power_up_to(loads, _WARP))
    width = _power_up_to(loads, 512 // height)
    blocks = 1
    if _over(length, width) < 16 * height:
        height = 1
    elif (each := _over(length, width * height)) >= 256 and count <= card_threads // 512:
        blocks = max(min(_over(card_threads // 512, count), _over(each, 16)), _over(each, 256))

    wide, threads = rows.to(torch.promote_types(rows.dtype, torch.float32)), blocks * height * width
    if takes_vectors:
        parts = wide.new_empty(count, threads)
        for row in range(min(count, vector)):
            parts[row::vector] = _by_vectors(
                wide[row::vector], threads, vector, row * length % vector
            )
    else:
        parts = _in_turn(_in_turn(_cut(wide, 4, threads), 1), 1)
    totals = _across_block(parts.view(count, blocks, height, width), is_old, rows_first=is_old)
    if blocks > 1:
        parts = _in_turn(_cut(totals, height, width), 1)
        totals = _across_block(parts, is_old, rows_first=True)[:, None]
    return totals.to(rows.dtype)


def block_sums(rows: Tensor) -> Tensor:
    """The sums that multinomial divides its rows by, in their own dtype."""
    threads = min(1 << _log2_up(rows.shape[1]), _WARP * _WARP)
    parts = _in_turn(_cut(rows, threads), 1).unflatten(1, (-1, min(threads, _WARP)))
    return _folded(_folded(parts), 1)[:, 0]


def _scan_rows(rows: Tensor, release: Release) -> Tensor:
    """Sklansky's scan of each piece, whose first element carries the pieces before it."""
    balance = 9 + _log2_up(rows.shape[1]) - _log2_up(len(rows))
    if rows.is_cuda and balance >= 0:  # Every release has this order.
        return rows.cumsum(1)
    wraps = balance < 0 and release < (2, 16)
    levels = min(10 if wraps else min(max(balance // 2, 4), 9) + 1, _log2_up(rows.shape[1]))
    pieces = _cut(rows, 1 << levels).clone()
    halves = [pieces.unflatten(2, (-1, 2, 1 << level)) for level in range(levels)]
    # What has no part of a piece's first element in it can be added in all pieces at once.
    for half in halves:
        half[:, :, 1:, 1] += half[:, :, 1:, 0, -1:]
    for i in range(pieces.shape[1]):
        if i > 0:
            pieces[:, i, 0] += pieces[:, i - 1, -1]
        for half in halves:
            half[:, i, 0, 1] += half[:, i, 0, 0, -1:]
    return pieces.flatten(1)


def _scan_one_row(row: Tensor) -> Tensor:
    """CUB's scan. From the third tile on, the card may take this order or another."""
    threads, items, takes_pairs = 128, 60 // row.itemsize, False
    if torch.are_deterministic_algorithms_enabled():
        threads, items, takes_pairs = (256, 16, False) if row.itemsize == 8 else (512, 16, True)
        if len(row) > threads * items:
            raise CannotServeError(
                f"a card's deterministic sums are known for at most {threads * items} weights"
            )
    tiles = _cut(row, threads // _WARP, _WARP, items)
    lanes = _in_pairs(tiles)[..., 0] if takes_pairs else _in_turn(tiles, -1)
    for level in range(_log2_up(_WARP)):
        lanes = lanes + functional.pad(lanes, (1 << level, -(1 << level)))
    warps = _running(lanes[..., -1], row.new_zeros(len(tiles)))
    earlier_tiles = _running(warps[:-1, -1], row.new_zeros(()))
    starts = earlier_tiles[:, None, None] + (warps[:, :-1, None] + functional.pad(lanes, (1, -1)))
    return _running(tiles, starts)[..., 1:].reshape(1, -1)


def running_sums(rows: Tensor, release: Release) -> Tensor:
    """`rows.cumsum(1)`, in their own dtype."""
    padded = _scan_one_row(rows[0]) if len(rows) == 1 else _scan_rows(rows, release)
    return padded[:, : rows.shape[1]].contiguous()


def _bitonic_order(values: Tensor) -> Tensor:
    """The places of at most 32 values that are not negative, from the greatest down."""
    count = values.shape[1]
    keys = functional.pad(values, (0, _WARP - count), value=-1)
    places = torch.arange(_WARP, device=values.device)
    order = places.expand_as(keys)
    for size in (2, 4, 8, 16, 32):
        for stride in (size >> level for level in range(1, size.bit_length())):
            first, second = keys[:, places & ~stride], keys[:, places | stride]
            swaps = ((first > second) | (second < 0)) == (places & size != 0)
            moves = torch.where(swaps, places ^ stride, places)
            keys, order = keys.gather(1, moves), order.gather(1, moves)
    return order[:, :count]


def greatest(rows: Tensor, count: int) -> Tensor:
    """`rows.topk(count).indices`, for values that are not negative."""
    if rows.is_cuda:
        return rows.topk(count).indices
    values, indices = rows.topk(min(count + 1, rows.shape[1]))
    if not (values[:, 1:] == values[:, :-1]).any():
        return indices[:, :count]
    values, indices = (one[:, :count] for one in rows.sort(stable=True, descending=True))
    if count > _WARP:
        return indices
    # The card gathers them by index, with those that tie for the last place after the others.
    gathered = (indices + rows.shape[1] * (values == values[:, -1:])).argsort()
    return indices.gather(1, gathered.gather(1, _bitonic_order(values.gather(1, gathered))))
