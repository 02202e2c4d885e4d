"""Counts how often the program seeds or restores a default generator.

A card's generator notes that for cuDNN's recurrent dropout. Python cannot read the note, and each
of our own draws would set it.
"""

from __future__ import annotations

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from tensorand._intercept._patches import patched
from tensorand.torch._compat import attention as _private

_counts: collections.Counter[str] = collections.Counter()


def _counting(function: Callable[..., Any], *kinds: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def counted(*args: Any, **kwargs: Any) -> Any:
        _counts.update(kinds)
        return function(*args, **kwargs)

    return counted


@contextlib.contextmanager
def counted_seedings() -> Iterator[None]:
    """`torch.manual_seed`, and all of `torch.cuda` that seeds or restores, use one helper."""
    helper = _counting(getattr(torch.cuda.random, _private.SEEDING_HELPER), "cpu", "cuda")
    restore = _counting(torch.random.set_rng_state, "cpu")
    with (
        patched(torch.cuda.random, **{_private.SEEDING_HELPER: helper}),
        patched(torch.random, set_rng_state=restore),
        patched(torch, set_rng_state=restore),
    ):
        yield


def seedings_of(generator: torch.Generator) -> int:
    """A stand-in's generator keeps its own count."""
    own: int | None = getattr(generator, "seedings", None)
    return _counts[generator.device.type] if own is None else own
