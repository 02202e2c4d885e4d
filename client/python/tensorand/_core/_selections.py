"""The parts of a tensor that `select=` can name."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError, OutOfRangeError
from tensorand._core._storage import check_readable
from tensorand.v1 import tensor_pb2

_INT32 = range(-(2**31), 2**31)


@dataclass(frozen=True, eq=False)
class Coo:
    """Positions by their coordinates: a list for each of the first dimensions."""

    indices: Any

    def _to_proto(self, shape: Sequence[int]) -> tensor_pb2.Selection:
        check_readable("indices", self.indices)
        if not np.iterable(self.indices):
            raise _arguments.refusal("indices", self.indices, "a list for each dimension")
        coo = tensor_pb2.Coo()
        for along in self.indices:
            coo.dimensions.add(indices=_arguments.integers("indices", along))
        return tensor_pb2.Selection(coo=coo)


@dataclass(frozen=True, eq=False)
class Csr:
    """Positions row by row: row r has `columns[row_offsets[r]:row_offsets[r + 1]]`."""

    row_offsets: Any
    columns: Any

    def _to_proto(self, shape: Sequence[int]) -> tensor_pb2.Selection:
        csr = tensor_pb2.Csr(
            row_offsets=_arguments.integers("row_offsets", self.row_offsets),
            columns=_arguments.integers("columns", self.columns),
        )
        return tensor_pb2.Selection(csr=csr)


@dataclass(frozen=True)
class Shard:
    """One rank's block of a distributed tensor, cut as PyTorch's DTensor cuts it.

    Attributes:
        mesh: The number of ranks along each axis of the device mesh.
        placements: For each axis, the dimension that it shards, or None to replicate.
        rank: A row-major position in the mesh.
        order: The axes in the order in which they cut; left to right if empty. FSDP over tensor
            parallelism, on a (data, tensor) mesh, is (1, 0).
    """

    mesh: Sequence[int]
    placements: Sequence[int | None]
    rank: int
    order: Sequence[int] = ()

    def _to_proto(self, shape: Sequence[int]) -> tensor_pb2.Selection:
        mesh = _arguments.integers("mesh", self.mesh)
        if not isinstance(self.placements, Sequence) or len(self.placements) != len(mesh):
            wanted = f"a list with an entry for each of the mesh's {len(mesh)} axes"
            raise _arguments.refusal("placements", self.placements, wanted)
        order = _arguments.integers("order", self.order)
        shard = tensor_pb2.Shard(
            rank=_arguments.integer("rank", self.rank),
            order=[_arguments.integer("order", axis, _INT32) for axis in order],
        )
        for size, placement in zip(mesh, self.placements, strict=True):
            axis = shard.mesh.add(size=size)
            if placement is not None:
                dimension = _arguments.integer("placements", placement, _INT32)
                axis.dimension = dimension + len(shape) * (-len(shape) <= dimension < 0)
        return tensor_pb2.Selection(shard=shard)


@dataclass(frozen=True)
class Block:
    """A range of each dimension: what a DTensor holds."""

    ranges: Sequence[range]

    def _to_proto(self, shape: Sequence[int]) -> tensor_pb2.Selection:
        ranges = [tensor_pb2.Range(start=r.start, stop=r.stop) for r in self.ranges]
        return tensor_pb2.Selection(box={"ranges": ranges})


def to_proto(select: Any, shape: Sequence[int]) -> tuple[tensor_pb2.Selection, tuple[int, ...]]:
    """The selection, and the dimensions that an integer index takes out of the result."""
    if isinstance(select, Coo | Csr | Shard | Block):
        return select._to_proto(shape), ()
    if isinstance(select, list | range) or getattr(select, "ndim", 0) > 0:
        rows = tensor_pb2.Rows(ids=_arguments.integers("select", select))
        return tensor_pb2.Selection(rows=rows), ()
    box, dropped = to_box(select, shape)
    return tensor_pb2.Selection(box=box), dropped


def to_box(select: Any, shape: Sequence[int]) -> tuple[tensor_pb2.Box, tuple[int, ...]]:
    """Reads integers, slices and an ellipsis as NumPy does."""
    check_readable("select", select)
    entries = list(select) if isinstance(select, tuple) else [select]
    for place, entry in enumerate(entries):
        if entry is Ellipsis:
            entries[place : place + 1] = [slice(None)] * (len(shape) - len(entries) + 1)
            break
    if len(entries) > len(shape):
        raise OutOfRangeError(f"select: {len(entries)} indices are too many for {list(shape)}")

    box, dropped = tensor_pb2.Box(), []
    for dimension, (entry, size) in enumerate(zip(entries, shape, strict=False)):
        if size < 0:
            raise InvalidArgumentError(f"shape: {list(shape)} has a negative size")
        try:
            if isinstance(entry, bool):
                raise TypeError
            chosen = range(size)[entry]
        except (TypeError, ValueError):
            raise _arguments.refusal("select", entry, "an integer or a slice") from None
        except IndexError:
            message = f"select: {entry} is outside dimension {dimension}, of size {size}"
            raise OutOfRangeError(message) from None
        if isinstance(chosen, int):
            chosen = range(chosen, chosen + 1)
            dropped.append(dimension)
        if chosen.step != 1:
            raise _arguments.refusal("select", entry, "a slice with a step of 1; list the rows")
        box.ranges.add(start=chosen.start, stop=chosen.start + len(chosen))
    return box, tuple(dropped)


def most_elements(selection: tensor_pb2.Selection, shape: Sequence[int]) -> int:
    """At least as many as are selected; exactly as many, but for a shard."""
    match selection.WhichOneof("part"):
        case "box":
            ranges = selection.box.ranges
            listed, indexed = math.prod(r.stop - r.start for r in ranges), len(ranges)
        case "rows":
            listed, indexed = len(selection.rows.ids), 1
        case "coo":
            dimensions = selection.coo.dimensions
            listed, indexed = max((len(d.indices) for d in dimensions), default=1), len(dimensions)
        case "csr":
            listed, indexed = len(selection.csr.columns), 2
        case _:
            listed, indexed = 1, 0
    return listed * math.prod(shape[indexed:])
