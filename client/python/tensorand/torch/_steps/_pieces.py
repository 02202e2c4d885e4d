"""Cuts a draw into boxes of `native` tensors whose shapes depend on no layout.

All the indices that a draw's axes could have are divided into tiles, and each tile is one tensor
with a seed of its own. They are so large that nearly every draw is one box of the first.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from tensorand.torch._steps._axes import Axis, UnclearError
from tensorand.torch._steps._state import Indices

_TILE_ROWS = 2**13
_ROW_BITS = 48  # A row of a tile has up to 2^48 values. The other axes share the bits equally.


class Piece(NamedTuple):
    tile: tuple[int, ...]
    shape: tuple[int, ...]  # of the tensor that is drawn
    block: tuple[range, ...]  # of that tensor
    axes: tuple[Axis, ...]  # whose indices are here those in the caller's tensor
    is_all: bool  # of the caller's tensor, with its dimensions as they are

    def of(self, tensor: Tensor) -> Tensor:
        if self.is_all:
            return tensor
        steps = [
            0 if one.dimension is None else tensor.stride(one.dimension) * one.step
            for one in self.axes
        ]
        start = sum(one.indices[0] * step for one, step in zip(self.axes, steps, strict=True))
        sizes = [len(one.indices) for one in self.axes]
        return tensor.as_strided(sizes, steps, int(tensor.storage_offset()) + start)


def _runs(indices: Indices, extent: int, may_step: bool) -> Iterator[tuple[range, range]]:
    """Each is a run within one tile: its places among `indices`, and the indices there."""
    start = 0
    while start < len(indices):
        first = indices[start]
        step = indices[start + 1] - first if start + 1 < len(indices) else 1
        step = step if may_step and 0 < step < extent else 1
        run = range(first, first - first % extent + extent, step)[: len(indices) - start]
        if not (isinstance(indices, range) and indices.step == step):
            run = run[: next((i for i, one in enumerate(run) if indices[start + i] != one), None)]
        yield range(start, start + len(run)), run
        start += len(run)


def _box(
    extents: Sequence[int], runs: Sequence[range]
) -> tuple[tuple[int, ...], tuple[range, ...]]:
    """Rows at steps of k are a box too, of the same values with k rows laid side by side."""
    starts = [run.start % extent for run, extent in zip(runs, extents, strict=True)]
    step = runs[0].step
    starts[0], beside = divmod(starts[0], step)
    starts[1] += beside * extents[1]
    shape = -(-extents[0] // step), step * extents[1], *extents[2:]
    return shape, tuple(range(at, at + len(run)) for at, run in zip(starts, runs, strict=True))


def cut(axes: Sequence[Axis], rank: int, in_lines: bool) -> tuple[Piece, ...]:
    """`in_lines` makes a tile of each line along the last axis, for a draw that needs all of it."""
    if in_lines:
        last = axes[-1].indices
        if tuple(last) != tuple(range(len(last))):
            raise UnclearError("this distribution cannot be split along its last dimension")
        extents = [1] * (len(axes) - 1) + [len(last)]
    else:
        extents = [_TILE_ROWS] + [2 ** (_ROW_BITS // (len(axes) - 1))] * (len(axes) - 1)
    each = [list(_runs(axis.indices, extents[i], i == 0)) for i, axis in enumerate(axes)]
    is_all = [axis.dimension for axis in axes] == list(range(rank)) and {*map(len, each)} == {1}
    pieces = []
    for chosen in itertools.product(*each):
        places, runs = zip(*chosen, strict=True)
        tile = tuple(run.start // extent for run, extent in zip(runs, extents, strict=True))
        local = tuple(axis._replace(indices=at) for axis, at in zip(axes, places, strict=True))
        pieces.append(Piece(tile, *_box(extents, runs), local, is_all))
    return tuple(pieces)
