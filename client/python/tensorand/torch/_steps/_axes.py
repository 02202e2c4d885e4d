"""Works out, for each axis of a draw, which indices of the whole this process holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tensorand.torch._steps._patterns import BATCH, Pattern
from tensorand.torch._steps._splits import Split
from tensorand.torch._steps._state import Indices


class UnclearError(Exception):
    """The text says why a draw has no sure place in the whole batch."""


class UnclearSplitError(UnclearError):
    """Only a declaration with this rank's indices settles it."""


class Axis(NamedTuple):
    """A dimension of the tensor, or one of several that are folded into it."""

    indices: Indices
    dimension: int | None = None  # An axis of one index needs none.
    step: int = 1  # along that dimension
    is_declared: bool = False


def _unfolded(
    pattern: Pattern, shape: Sequence[int], rows: Indices
) -> tuple[Axis | None, list[Axis]]:
    held = {BATCH: rows, **dict(pattern.held)}
    batch, others = None, []
    for dimension, names in enumerate(pattern.for_rank(len(shape)) or ()):
        size = shape[dimension]
        if size == 1 and BATCH not in names and any(len(held.get(one, ())) > 1 for one in names):
            others.append(Axis(range(1), dimension))  # One value serves all of a split dimension.
            continue
        known = math.prod(len(held[name]) for name in names if name in held)
        rest = range(size // known if known else 0)
        if math.prod(len(held.get(name, rest)) for name in names) != size:
            sizes = "".join(f", {name} of {len(held[name])}" for name in names if name in held)
            raise UnclearError(f'it does not fit "{pattern.text}"{sizes}')
        for name in names:
            indices = held.get(name, rest)
            size //= len(indices) or 1
            axis = Axis(indices, dimension, size, name in held)
            if name == BATCH:
                batch = axis
            else:
                others.append(axis)
    return batch, others


def _narrowed(axes: list[Axis], dimension: int, block: range, size: int) -> list[Axis]:
    """To the block of one dimension that a DTensor's rank holds."""
    if len(block) == size:
        return axes
    if sum(axis.dimension == dimension for axis in axes) > 1:
        raise UnclearError("a dimension that is folded is also sharded")
    return [
        axis._replace(indices=axis.indices[block.start : block.stop])
        if axis.dimension == dimension
        else axis
        for axis in axes
    ]


def _like(
    split: Split, cut: list[int], axes: list[Axis], shape: Sequence[int]
) -> list[Axis] | None:
    """For a tensor of the block's own shape, or one that broadcasts to it."""
    local = map(len, split.block)
    if len(shape) != len(split.block) or any(
        size not in (1, own) for size, own in zip(shape, local, strict=True)
    ):
        return None
    held: dict[int | None, range] = {
        i: split.block[i] for i in cut if shape[i] == len(split.block[i])
    }
    if any(
        axis.dimension in held and len(axis.indices) != len(held[axis.dimension]) for axis in axes
    ):
        return None  # It is folded.
    return [
        axis if axis.is_declared else axis._replace(indices=held.get(axis.dimension, axis.indices))
        for axis in axes
    ]


def _by_heads(split: Split, cut: list[int], axes: list[Axis]) -> list[Axis] | None:
    """For attention's weights, whose heads are this rank's share of the features."""
    *leading, features = split.block
    if cut != [len(leading)] or len(axes) != 4 or axes[1].is_declared or not features:
        return None
    heads, queries, keys = (len(axis.indices) for axis in axes[1:])
    if heads in map(len, leading[1:]) and queries * keys == len(features):
        return None  # It may as well be [batch, length, heads, features].
    first, rest = divmod(features.start * heads, len(features))
    return (
        None
        if rest
        else [axes[0], axes[1]._replace(indices=range(first, first + heads)), *axes[2:]]
    )


def _under(split: Split, axes: list[Axis], shape: Sequence[int]) -> list[Axis]:
    """For a plain tensor that is made from a rank's block of a DTensor."""
    local, batch = tuple(map(len, split.block)), axes[0]
    cut = [
        i
        for i, size in enumerate(local)
        if size != split.shape[i] and (i, size) != (batch.dimension, len(batch.indices))
    ]
    found = (
        None if split.is_weight else _like(split, cut, axes, shape) or _by_heads(split, cut, axes)
    )
    if found is not None:
        return found
    is_one_for_each_row = all(len(axis.indices) == 1 for axis in axes[1:])
    if not cut or is_one_for_each_row or any(axis.is_declared for axis in axes[1:]):
        return axes
    raise UnclearSplitError(
        f"it follows a DTensor of the shape {split.shape}, of which this rank has {local}, so one "
        "of its own dimensions may be split"
    )


def axes_of(
    pattern: Pattern,
    shape: Sequence[int],
    block: Sequence[range] | None,
    rows: Indices,
    split: Split | None,
) -> tuple[bool, list[Axis]]:
    """Whether it has a batch, and its axes: at least two, of which the first is the batch's."""
    batch, others = _unfolded(pattern, shape, rows)
    axes = [batch or Axis(range(1)), *(others or [Axis(range(1))])]
    if split is not None and batch is not None:
        axes = _under(split, axes, shape)
    for dimension, held in enumerate(block or ()):
        axes = _narrowed(axes, dimension, held, shape[dimension])
    return batch is not None, axes
