"""Finds the pattern of a draw: where its batch is, if it has one.

A size can equal the number of rows by chance, in one layout and not in the next. So a size alone
never shows that the batch is elsewhere than first, or absent. Such a draw is refused, in nearly
every layout, until it is declared; and then it is right in all.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence

from torch import nn

from tensorand.torch._compat import parameters_of
from tensorand.torch._steps._axes import UnclearError, UnclearSplitError
from tensorand.torch._steps._declarations import patterns_at
from tensorand.torch._steps._patterns import Pattern, parse
from tensorand.torch._steps._site import Site

_FIRST, _NONE = parse("batch ...", {}), parse("...", {})
_SECOND, _WITH_HEADS = parse("_ batch _", {}), parse("(batch _) _ _", {})
_LAYERS = nn.TransformerEncoderLayer, nn.TransformerDecoderLayer

_seen_first: weakref.WeakSet[nn.Module] = weakref.WeakSet()  # with no rival in second place


def _of_pytorchs_layers(site: Site) -> Pattern | None:
    """For three dimensions. Inside these two, it is the same whatever `batch_first` is."""
    inner = site.modules[0] if site.modules else None
    if isinstance(inner, nn.MultiheadAttention):
        return _WITH_HEADS
    return _SECOND if isinstance(inner, nn.RNNBase) else None


def _declared(site: Site, rank: int) -> Pattern | None:
    holds = None
    for pattern in patterns_at(site):
        if pattern.for_rank(rank) is not None:
            return pattern
        holds = holds or (pattern if pattern.held else None)
    if holds is not None and rank > 1:
        raise UnclearSplitError(
            f'"{holds.text}" declares a split, and no pattern has {rank} dimensions'
        )
    return None


def _is_known_first(site: Site, rows: int) -> bool:
    """Where the first two dimensions both have the batch's size."""
    if site.part.recomputes_in is not None or (site.modules and site.modules[0] in _seen_first):
        return True
    for module, inputs in zip(site.modules, site.inputs(), strict=False):
        for sizes in (one.shape for one in inputs[:1] if one.ndim > 1):
            if (sizes[0] == rows) != (sizes[1] == rows):
                return bool(sizes[0] == rows)
        if hasattr(module, "main_input_name"):  # Hugging Face's models
            return True
    return False


def _inferred(site: Site, shape: Sequence[int]) -> Pattern:
    rows, inner = len(site.part.rows), site.modules[0] if site.modules else None
    if not shape or (shape == (1,) and rows != 1):
        return _NONE
    if shape == (1,):
        raise UnclearError("it may be for the one row, or for the whole batch")
    own = () if inner is None else parameters_of(inner).values()
    if any(one is not None and one.shape == shape for one in own):
        if shape[0] == rows:
            raise UnclearError("it may be for the rows, or for a parameter of that shape")
        return _NONE
    if len(shape) == 3:
        for module in site.modules[:2]:
            if isinstance(module, _LAYERS):
                return _FIRST if module.self_attn.batch_first else _SECOND
    if shape[0] != rows:
        raise UnclearError(f"its first dimension is not the part's {rows} rows")
    if len(shape) in (2, 3) and rows > 1:
        if shape[1] == rows and not _is_known_first(site, rows):
            raise UnclearError(f"either of its first two dimensions may be the part's {rows} rows")
        if inner is not None and inner not in _seen_first:
            _seen_first.add(inner)
    return _FIRST


def pattern_of(site: Site, shape: Sequence[int]) -> Pattern:
    builtin = _of_pytorchs_layers(site) if len(shape) == 3 else None
    declared = _declared(site, len(shape)) if builtin is None else None
    return builtin or declared or _inferred(site, shape)
