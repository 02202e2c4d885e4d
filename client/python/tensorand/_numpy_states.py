"""Between NumPy's generators and the bytes of the numpy streams' engines."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from tensorand import _arguments

_PCG = struct.Struct("<16s16sII")
_LEGACY = struct.Struct("<624IIId")


def encode(source: Any) -> tuple[bytes, str]:
    """The bytes, and their stream."""
    if hasattr(source, "get_state") and hasattr(source, "standard_normal"):
        state = source.get_state(legacy=False)
    else:
        engine = getattr(source, "bit_generator", source)
        state = getattr(engine, "state", engine)
    try:
        if isinstance(state, tuple):
            name, key, place, *spare = state
        elif (name := state["bit_generator"]) == "MT19937":
            key, place = state["state"]["key"], state["state"]["pos"]
            spare = [state["has_gauss"], state["gauss"]]
        if name == "MT19937":
            return _LEGACY.pack(*key, place, *spare), "numpy-legacy"
        # A RandomState on PCG64 draws in other ways than default_rng.
        if name == "PCG64" and "has_gauss" not in state:
            wide = [state["state"][part].to_bytes(16, "little") for part in ("state", "inc")]
            return _PCG.pack(*wide, state["has_uint32"], state["uinteger"]), "numpy"
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError, struct.error):
        pass
    raise _arguments.refusal(
        "source", source, "a default_rng(), a RandomState, or the state of one"
    )


def pcg_generator(data: bytes) -> np.random.Generator:
    *wide, has_half, half = _PCG.unpack(data)
    state, increment = (int.from_bytes(part, "little") for part in wide)
    engine = np.random.PCG64(np.random.SeedSequence([state, increment]))
    engine.state = {
        "bit_generator": "PCG64",
        "state": {"state": state, "inc": increment},
        "has_uint32": has_half,
        "uinteger": half,
    }
    return np.random.Generator(engine)


def legacy_generator(data: bytes) -> np.random.RandomState:
    *key, place, has_normal, normal = _LEGACY.unpack(data)
    generator = np.random.RandomState(0)
    generator.set_state(("MT19937", np.array(key, np.uint32), place, has_normal, normal))
    return generator
