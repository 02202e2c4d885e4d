"""Follows the plain tensors that `parallelize_module` leaves between its layers.

They do not say that they are shards. But each came from the DTensor that was last made local.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.utils.weak import WeakTensorKeyDictionary

from tensorand._intercept._patches import patched
from tensorand._interop._dtensor_block import ranges_of
from tensorand.torch._compat import LOCAL_TENSOR
from tensorand.torch._compat.inductor import hide_from_dynamo
from tensorand.torch._compat.steps import is_fake
from tensorand.torch._steps._site import Site, locate
from tensorand.torch._steps._state import current_part


class Split(NamedTuple):
    """The block that this rank holds of a DTensor."""

    shape: tuple[int, ...]
    block: tuple[range, ...]
    is_weight: bool  # It then says that there is a split, but not which.


# Tensors whose layout is sure. A layer's input keeps its own, though the output has another.
_known = WeakTensorKeyDictionary()


@functools.lru_cache(256)
def _split(shape: Sequence[int], mesh: Any, placements: Any, is_weight: bool) -> Split | None:
    from torch.distributed.tensor import Replicate

    shards = [Replicate() if one.is_partial() else one for one in placements]
    block = tuple(ranges_of("tensor", shape, mesh, shards))
    return None if tuple(map(len, block)) == shape else Split(tuple(shape), block, is_weight)


def _latest(site: Site) -> Split | None:
    part = site.part
    is_current = part.recomputes_in is not None or part.split_in is site.call_at(-1)
    return part.split if is_current else None


def split_at(site: Site, shape: Sequence[int] | None = None) -> Split | None:
    """For a draw of that shape, which may be for the input of its module, as a dropout's is."""
    if site.part.split_in is None:
        return None
    for tensor in next(site.inputs(), ()):
        if tensor.shape == shape and tensor in _known:
            known: Split | None = _known[tensor]
            return known
    return _latest(site)


def _noting(method: Callable[..., Tensor], gathers: bool) -> Callable[..., Tensor]:
    @functools.wraps(method)
    def noted(tensor: Any, *args: Any, **kwargs: Any) -> Tensor:
        result = method(tensor, *args, **kwargs)
        part, is_weight = current_part(), isinstance(tensor, nn.Parameter)
        if (
            part is None
            or is_fake(getattr(tensor, LOCAL_TENSOR))
            or not (site := locate(part)).calls
        ):
            return result
        layout = tensor.shape, tensor.device_mesh, tensor.placements
        split = None if gathers else _split(*layout, is_weight)
        if split is not None or not is_weight:
            for one in next(site.inputs()):
                _known.setdefault(one, _latest(site))
            _known[result] = split
            site.part.split, site.part.split_in = split, site.call_at(-1)
        return result

    hide_from_dynamo(noted)
    return noted


def followed_splits(dtensor: Any) -> contextlib.AbstractContextManager[None]:
    to_local, full_tensor = _noting(dtensor.to_local, False), _noting(dtensor.full_tensor, True)
    return patched(dtensor, to_local=to_local, full_tensor=full_tensor)
