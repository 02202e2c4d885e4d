"""Gives each piece of a draw in a step its key: a position of `native` that no other piece has."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Sequence

from tensorand.torch._call import Call, Key
from tensorand.torch._errors import CannotServeError
from tensorand.torch._steps import _refusals
from tensorand.torch._steps._axes import UnclearError, axes_of
from tensorand.torch._steps._batch import pattern_of
from tensorand.torch._steps._patterns import Pattern
from tensorand.torch._steps._pieces import Piece, cut
from tensorand.torch._steps._site import locate
from tensorand.torch._steps._splits import Split, split_at
from tensorand.torch._steps._state import Indices, Part, current_part, open_steps, thread

_OFFSETS = 2**47


def may_be_keyed() -> bool:
    return bool(open_steps) or thread.replay is not None


def _key(name: str, piece: Piece) -> Key:
    digest = int.from_bytes(hashlib.sha256(f"{name} {piece.tile}".encode()).digest(), "little")
    return Key(digest % 2**64, (digest >> 64) % _OFFSETS, piece.block)


@functools.lru_cache(1024)
def _pieces(
    pattern: Pattern,
    shape: Sequence[int],
    block: Sequence[range] | None,
    rows: Indices,
    split: Split | None,
    distribution: str,
    in_lines: bool,
) -> tuple[Piece, ...]:
    has_batch, axes = axes_of(pattern, shape, block, rows, split)
    if has_batch and distribution == "permutation":
        raise UnclearError("a permutation of one part's rows is not one of the whole batch")
    return cut(axes, len(shape), in_lines)


def _next_count(part: Part, path: str | None) -> int:
    count = part.counts.get(path, 0)
    for micro_batch in part.micro_batches.values():  # What follows a pipeline goes on from it.
        count = max(count, micro_batch.counts.get(path, 0))
    part.counts[path] = count + 1
    return count


def pieces_of(
    call: Call,
    shape: Sequence[int],
    block: Sequence[range] | None = None,
    distribution: str = "dropout",
    has_operands: bool = False,
    can_take: Callable[[Piece], bool] | None = None,
) -> list[tuple[Call, Piece]] | None:
    """Each piece has the call that draws it. None for a draw that is not keyed.

    `block` is this rank's, of a DTensor.
    """
    if not may_be_keyed() or call.source.name != "native" or not call.has_default_generator():
        return None
    if (part := current_part()) is None:
        _refusals.check_stray(call.operator)
        return None
    site, step = locate(part), part.step
    part, path = site.part, site.path
    _refusals.check_repeatable(call, part)
    try:
        # One sample of a Dirichlet reaches us as one row.
        is_sample = distribution == "dirichlet" and shape[0] == 1
        pattern = pattern_of(site, shape[:1] if is_sample else shape)
        split, held = (split_at(site, shape), None) if block is None else (None, tuple(block))
        in_lines = has_operands or distribution == "permutation"
        pieces = _pieces(pattern, tuple(shape), held, part.rows, split, distribution, in_lines)
    except UnclearError as cause:
        raise _refusals.unclear(call.operator, site, shape, cause) from None
    if can_take is not None and not all(map(can_take, pieces)):
        raise CannotServeError("it cannot be drawn in these pieces")
    count = _next_count(part, path)
    _refusals.check_stages(site, count)
    name = f"{step.seed} {step.number} {path} {count}"
    return [(call.with_key(_key(name, piece)), piece) for piece in pieces]
