"""Finds the engine in a CPU generator's memory, where the kernels read and move it in place."""

from __future__ import annotations

import ctypes
import struct

import torch

import tensorand
from tensorand._core._errors import FailedPreconditionError
from tensorand._core._native import kernels
from tensorand._intercept._streams import first_of
from tensorand.torch._compat import address_of


def _find_engine() -> int:
    """How far into a generator it lies. Each field is compared with a state that was set."""
    seed, count, furthest = 0x0123456789ABCDEF, 0x3456789A, 256
    known = tensorand.Generator(seed, "torch-cpu")
    known.normal(1, dtype="float64")
    state = bytearray(known.state.to_framework())
    state[-8:] = struct.pack("<I?3x", count, True)
    probe = torch.Generator().set_state(torch.frombuffer(state, dtype=torch.uint8))
    offset = ctypes.string_at(address_of(probe), furthest).find(struct.pack("<Q", seed))
    engine = address_of(probe) + offset
    if (
        offset < 0
        or kernels.read_count(engine) != count
        or first_of("torch-cpu").kept_in(engine, 0).state() != known.state.to_proto()
    ):
        raise FailedPreconditionError(
            f"torch: {torch.__version__} keeps a generator's state in a way that this Tensorand "
            "does not know; upgrade Tensorand"
        )
    return offset


CPU = torch.device("cpu")  # Comparing with it is much quicker than reading a device's type.
_OFFSET = _find_engine()


def engine_of(generator: torch.Generator) -> int | None:
    """Its address; None for a GPU's generator."""
    return address_of(generator) + _OFFSET if generator.device == CPU else None
