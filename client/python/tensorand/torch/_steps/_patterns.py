"""Patterns, such as "(batch heads) _ _", which name a tensor's dimensions."""

from __future__ import annotations

import contextlib
import operator
import re
from collections.abc import Iterable
from typing import NamedTuple

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError
from tensorand.torch._steps._state import Indices

BATCH, ANY = "batch", "..."
_NAME = r"[^\W\d]\w*"
_DIMENSION = re.compile(rf"\.\.\.|{_NAME}|\(\s*{_NAME}(?:\s+{_NAME})*\s*\)")


class Pattern(NamedTuple):
    text: str
    dimensions: tuple[tuple[str, ...], ...]  # each has the names that are folded into it
    held: tuple[tuple[str, Indices], ...] = ()

    def for_rank(self, rank: int) -> tuple[tuple[str, ...], ...] | None:
        if (ANY,) not in self.dimensions:
            return self.dimensions if len(self.dimensions) == rank else None
        at, spare = self.dimensions.index((ANY,)), rank - len(self.dimensions) + 1
        filled = *self.dimensions[:at], *[("_",)] * spare, *self.dimensions[at + 1 :]
        return filled if spare >= 0 else None


def indices_of(name: str, value: Iterable[int]) -> Indices:
    """Two values with one index would be equal, so none may be repeated."""
    with contextlib.suppress(TypeError):
        if isinstance(value, range):
            if not value or min(value[0], value[-1]) >= 0:
                return value
        else:
            listed = tuple(
                map(operator.index, value.tolist() if hasattr(value, "tolist") else value)
            )
            if len(set(listed)) == len(listed) and min(listed, default=0) >= 0:
                return listed
    raise _arguments.refusal(name, value, "a range or a list of different indices, none negative")


def parse(text: str, held: dict[str, Indices]) -> Pattern:
    if not isinstance(text, str) or _DIMENSION.sub("", text).strip():
        raise _arguments.refusal("pattern", text, 'names of dimensions, as in "(batch heads) _ _"')
    dimensions = tuple(tuple(one.strip("()").split()) for one in _DIMENSION.findall(text))
    names = [name for one in dimensions for name in one if name != "_"]
    if len(set(names)) < len(names):
        raise InvalidArgumentError(f'pattern: "{text}" repeats a name; only _ may be repeated')
    if any(sum(name not in (BATCH, *held) for name in one) > 1 for one in dimensions):
        raise InvalidArgumentError(
            f'pattern: "{text}" folds two dimensions of unknown size; give the indices of one'
        )
    return Pattern(text, dimensions, tuple(item for item in held.items() if item[0] in names))
