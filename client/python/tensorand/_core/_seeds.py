"""Reads a seed as the stream's own library does."""

from __future__ import annotations

import hashlib
import os
from typing import Any, TypedDict

import numpy as np

from tensorand._core import _arguments
from tensorand._core._arguments import INT64, UINT64
from tensorand._core._errors import InvalidArgumentError
from tensorand._core._storage import check_readable

_WORD = range(2**32)
_MOST_WORDS = 1024
_TAKE_NEGATIVE = ("torch-cpu", "torch-cuda", "jax")


class Fields(TypedDict, total=False):
    """Of an OwnSeed or a SeedRequest."""

    seed: int
    seed_words: list[int]


def stream_name(stream: Any) -> str:
    """Without its release or geometry."""
    name = _arguments.text("stream", stream).strip().lower()
    return name.partition(":")[0].partition("@")[0] or "native"


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def entropy_words(value: Any) -> list[int]:
    """A SeedSequence's words for an integer of any width, or for lists of them."""
    if _is_list(value):
        return [word for item in value[: _MOST_WORDS + 1] for word in entropy_words(item)]
    number = _arguments.integer("seed", value, None)
    if number < 0 or number.bit_length() > 32 * _MOST_WORDS:
        raise InvalidArgumentError(f"seed: must be from 0 to 2**{32 * _MOST_WORDS} - 1")
    return [number >> shift & _WORD[-1] for shift in range(0, max(number.bit_length(), 1), 32)]


def _python_integer(value: Any) -> int:
    """What `random.seed` makes of it."""
    if isinstance(value, str):
        value = _arguments.text("seed", value).encode()
    if isinstance(value, bytes | bytearray):
        return int.from_bytes(value + hashlib.sha512(value).digest(), "big")
    return abs(_arguments.integer("seed", value, None))


def fields(value: Any, stream: Any) -> Fields:
    name = stream_name(stream)
    check_readable("seed", value)
    if isinstance(value, np.random.SeedSequence):
        raise InvalidArgumentError(
            "seed: for a SeedSequence, write State.from_numpy(default_rng(it))"
        )
    if name == "numpy-legacy" and isinstance(value, np.ndarray):
        value = value.squeeze()  # To RandomState, an array of one number is that number.
    if name == "python":
        value = _python_integer(value)
    is_list = _is_list(value)
    if name in ("numpy", "python") and (
        is_list or _arguments.integer("seed", value, None) not in UINT64
    ):
        return {"seed_words": entropy_words(value) or [0]}
    if is_list and len(value) > 0:
        words = value[: _MOST_WORDS + 1]
        return {"seed_words": [_arguments.integer("seed", word, _WORD) for word in words]}
    least = INT64.start if name in _TAKE_NEGATIVE else 0
    return {"seed": _arguments.integer("seed", value, range(least, UINT64.stop)) % 2**64}


def from_entropy(stream: Any) -> int | list[int]:
    low, high = (int.from_bytes(os.urandom(4), "little") for _ in range(2))
    narrow: dict[str, int | list[int]] = {"numpy-legacy": low, "jax": [high, low]}
    return narrow.get(stream_name(stream), high << 32 | low)
