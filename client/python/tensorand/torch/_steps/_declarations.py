"""Lets a program say where the batch is in its draws, and which part of a dimension it holds."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import overload

from torch import nn

from tensorand._core._errors import InvalidArgumentError
from tensorand.torch._steps._patterns import BATCH, Pattern, indices_of, parse
from tensorand.torch._steps._site import Site, locate
from tensorand.torch._steps._state import Part, current_part, thread

_PATTERNS = "_tensorand_patterns"  # on the module, so that a copy has them too


@overload
def declare(module: nn.Module, /, *patterns: str, **held: Iterable[int]) -> None: ...
@overload
def declare(
    pattern: str, /, *patterns: str, **held: Iterable[int]
) -> contextlib.AbstractContextManager[None]: ...
def declare(
    first: nn.Module | str, /, *patterns: str, **held: Iterable[int]
) -> contextlib.AbstractContextManager[None] | None:
    """Names the dimensions of the draws that a module, or a `with` block, makes inside a `step`.

        declare(encoder, "length batch _")
        declare(attention, "(batch heads) _ _", "batch _ _", heads=range(4, 8))
        with declare("..."):
            noise = torch.randn(16)  # It has no batch, so it is the same in every part.

    A draw follows the nearest pattern that has its number of dimensions. Parentheses fold
    dimensions into one, `_` is one that needs no name, and `...` is any number of those.

    Args:
        held: For a dimension that is split between ranks, the indices that this rank holds.
    """
    is_module = isinstance(first, nn.Module)
    texts = patterns if isinstance(first, nn.Module) else (first, *patterns)
    if not texts:
        raise InvalidArgumentError('patterns: give at least one, as in "batch ..."')
    if BATCH in held or "_" in held:
        raise InvalidArgumentError("held: `step` is given the batch's rows, and _ is never split")
    indices = {name: indices_of(name, value) for name, value in held.items()}
    parsed = tuple(parse(text, indices) for text in texts)
    if unused := held.keys() - {name for one in parsed for name, _ in one.held}:
        raise InvalidArgumentError(f"{min(unused)}: no pattern has a dimension of this name")
    if not is_module:
        return _declared(parsed)
    older = [one for one in vars(first).get(_PATTERNS, ()) if one.text not in texts]
    vars(first)[_PATTERNS] = (*parsed, *older)
    return None


@contextlib.contextmanager
def _declared(patterns: tuple[Pattern, ...]) -> Iterator[None]:
    part = current_part()
    site = None if part is None else locate(part)
    holder: Part = thread if site is None else site.part  # type: ignore[assignment]
    before = holder.declared
    holder.declared = (*before, (site.modules[0] if site and site.modules else None, patterns))
    try:
        yield
    finally:
        holder.declared = before


def patterns_at(site: Site) -> Iterator[Pattern]:
    """The nearest first."""
    blocks = site.part.declared[::-1]
    for module in (*site.modules, None):
        for owner, patterns in blocks:
            if owner is module:
                yield from patterns
        if module is not None:
            yield from vars(module).get(_PATTERNS, ())
