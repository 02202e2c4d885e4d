"""Between NumPy's generators and the bytes of the numpy streams' engines."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from tensorand._core import _arguments, _seeds
from tensorand._core._native import kernels
from tensorand.v1 import tensor_pb2

_PCG = struct.Struct("<16s16sII")
TWISTER = struct.Struct("<624IIId")
_COUNT = slice(_PCG.size, _PCG.size + 4)  # of a seed sequence's children
_RELEASE = "@2.4" if np.lib.NumpyVersion(np.__version__) < "2.5.0" else ""


def encode(source: Any) -> tuple[bytes, str]:
    """The bytes, and their stream."""
    sequence = b""
    if hasattr(source, "get_state") and hasattr(source, "standard_normal"):
        state = source.get_state(legacy=False)
    else:
        engine = getattr(source, "bit_generator", source)
        state = getattr(engine, "state", engine)
        sequence = _pack_sequence(getattr(engine, "seed_seq", None))
    try:
        if isinstance(state, tuple):
            name, key, place, *spare = state
        elif (name := state["bit_generator"]) == "MT19937":
            key, place = state["state"]["key"], state["state"]["pos"]
            spare = [state["has_gauss"], state["gauss"]]
        if name == "MT19937":
            return TWISTER.pack(*key, place, *spare), f"numpy-legacy{_RELEASE}"
        # A RandomState on PCG64 draws in other ways than default_rng.
        if name == "PCG64" and "has_gauss" not in state:
            wide = [state["state"][part].to_bytes(16, "little") for part in ("state", "inc")]
            data = _PCG.pack(*wide, state["has_uint32"], state["uinteger"]) + sequence
            return data, f"numpy{_RELEASE}"
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError, struct.error):
        pass
    raise _arguments.refusal(
        "source", source, "a default_rng(), a RandomState, or the state of one"
    )


def _pack_sequence(sequence: object) -> bytes:
    """As kernels/streams/numpy/seed_sequence.h lays it out."""
    if not isinstance(sequence, np.random.SeedSequence):
        return b""
    key, entropy = map(_seeds.entropy_words, (sequence.spawn_key, sequence.entropy))
    words = [sequence.n_children_spawned, sequence.pool_size, len(key), *key, *entropy]
    return np.array(words, "<u4").tobytes()


def _unpack_sequence(data: bytes) -> np.random.SeedSequence:
    spawned, pool_size, key_length, *words = np.frombuffer(data, "<u4").tolist()
    key, entropy = words[:key_length], words[key_length:]
    number = sum(word << 32 * place for place, word in enumerate(entropy))
    return np.random.SeedSequence(
        number if _seeds.entropy_words(number) == entropy else entropy,
        spawn_key=key,
        pool_size=pool_size,
        n_children_spawned=spawned,
    )


def children_of(state: tensor_pb2.State) -> int:
    """How many a numpy state has spawned."""
    return int.from_bytes(state.engine[_COUNT], "little")


def with_children(state: tensor_pb2.State, count: int) -> tensor_pb2.State:
    """For a numpy state that can spawn."""
    engine = bytearray(kernels.encode_framework_state(state).data)
    engine += state.engine[_PCG.size :] or _pack_sequence(np.random.SeedSequence(state.seed))
    engine[_COUNT] = count.to_bytes(4, "little")
    return kernels.as_stored(
        tensor_pb2.State(
            format_version=1, stream=state.stream, seed=state.seed, engine=bytes(engine)
        )
    )


def pcg_generator(data: bytes, origin: tensor_pb2.State) -> np.random.Generator:
    *wide, has_half, half = _PCG.unpack(data)
    state, increment = (int.from_bytes(part, "little") for part in wide)
    engine: Any = np.random.PCG64(origin.seed)
    if len(origin.engine) > _PCG.size:
        sequence = _unpack_sequence(origin.engine[_PCG.size :])
    elif engine.state["state"]["inc"] == increment:  # No draw changes it, so the seed made it.
        sequence = engine.seed_seq
    else:
        sequence = None  # NumPy then refuses to spawn.
    position = {
        "bit_generator": "PCG64",
        "state": {"state": state, "inc": increment},
        "has_uint32": has_half,
        "uinteger": half,
    }
    engine.__setstate__((position, sequence))
    return np.random.Generator(engine)


def legacy_generator(data: bytes) -> np.random.RandomState:
    *key, place, has_normal, normal = TWISTER.unpack(data)
    generator = np.random.RandomState(0)
    generator.set_state(("MT19937", np.array(key, np.uint32), place, has_normal, normal))
    return generator
