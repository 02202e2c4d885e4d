"""Which block of the logical tensor a PyTorch DTensor holds.

A strided placement is usually another order of the mesh's axes, but not where sizes divide
unevenly. So the placements are followed as DTensor follows them, rather than turned into a Shard.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from tensorand._core._errors import InvalidArgumentError
from tensorand._core._selections import Block


def _chunk(spans: list[range], chunks: int, which: int) -> list[range]:
    """torch.chunk, on indices that are written as spans."""
    share = -(-sum(map(len, spans)) // chunks)
    start, taken = share * which, []
    for span in spans:
        taken.append(span[max(start, 0) : max(start + share, 0)])
        start -= len(span)
    return [span for span in taken if span]


def ranges_of(name: str, shape: Sequence[int], mesh: Any, placements: Any) -> list[range]:
    coordinates = mesh.get_coordinate()
    if coordinates is None:
        raise InvalidArgumentError(f"{name}: this rank is not in the DTensor's mesh")
    held = [[range(size)] for size in shape]
    axes = zip(placements, mesh.shape, coordinates, strict=True)
    for placement, ranks, coordinate in axes:
        if placement.is_partial():
            raise InvalidArgumentError(f"{name}: a Partial placement holds no block of the tensor")
        if not placement.is_replicate():
            factor = getattr(placement, "split_factor", 1)
            pieces = [_chunk(held[placement.dim], factor, i) for i in range(factor)]
            held[placement.dim] = [s for piece in pieces for s in _chunk(piece, ranks, coordinate)]

    if any(one.stop != then.start for spans in held for one, then in pairwise(spans)):
        raise InvalidArgumentError(f"{name}: its placements give this rank several blocks")
    return [range(spans[0].start, spans[-1].stop) if spans else range(0) for spans in held]


def block_of(name: str, tensor: Any) -> Block:
    ranges = ranges_of(name, tensor.shape, tensor.device_mesh, tensor.placements)
    if tuple(map(len, ranges)) != tuple(tensor.to_local().shape):
        raise InvalidArgumentError(f"{name}: its local shape is not the one its placements give")
    return Block(ranges)
