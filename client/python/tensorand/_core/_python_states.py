"""Between the standard library's generators and the bytes of the python stream's engine."""

from __future__ import annotations

import random
import struct
from typing import Any

from tensorand._core import _arguments
from tensorand._core._numpy_states import TWISTER

_VERSION = 3


def encode(source: Any) -> bytes:
    try:
        version, words, spare = source if isinstance(source, tuple) else source.getstate()
        if version == _VERSION:
            return TWISTER.pack(*words, spare is not None, spare or 0.0)
    except (AttributeError, NotImplementedError, TypeError, ValueError, struct.error):
        pass
    raise _arguments.refusal("source", source, "a random.Random, or the state of one")


def generator(data: bytes) -> random.Random:
    *words, has_spare, spare = TWISTER.unpack(data)
    made = random.Random(0)
    made.setstate((_VERSION, tuple(words), spare if has_spare else None))
    return made
