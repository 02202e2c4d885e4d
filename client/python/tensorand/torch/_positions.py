"""Keeps a stream's position inside PyTorch's own generators.

Seeding, saving, restoring and forking those then work on the stream, with nothing patched.
"""

import hashlib
import struct
from collections import OrderedDict

import numpy as np
import torch

from tensorand._core import _native
from tensorand._core._errors import OutOfRangeError
from tensorand.torch._errors import CannotServeError
from tensorand.v1 import service_pb2, tensor_pb2

_CPU = torch.device("cpu")  # Comparing with it is much quicker than reading a device's type.

# A CPU generator has no offset. Its state ends with a spare float normal, which seeding clears and
# PyTorch's kernels leave alone, so a count fits there.
_SPARE = struct.Struct("<I?")
_SPARE_AT = 5048
_EXACT_COUNTS = 2**31  # From here on, the bits are those of a negative float.
BLOCK_WORDS = 4  # a CUDA generator's offset counts words, in whole Philox blocks

# A twister does not fit in a CUDA generator, whose offset then numbers the states kept here.
_twisters: OrderedDict[tuple[int, int], tensor_pb2.State] = OrderedDict()
_MOST_TWISTERS = 4096


def default_generator(device: torch.device) -> torch.Generator:
    if device == _CPU:
        return torch.default_generator
    if not torch.cuda.default_generators:
        torch.cuda.init()
    index = torch.cuda.current_device() if device.index is None else device.index
    return torch.cuda.default_generators[index]


def state_at(first: tensor_pb2.State, seed: int, offset: int) -> tensor_pb2.State:
    """On the stream of `first`."""
    version = first.format_version
    return tensor_pb2.State(format_version=version, stream=first.stream, seed=seed, offset=offset)


def read_count(generator: torch.Generator) -> int:
    if generator.device != _CPU:
        return generator.get_offset() // BLOCK_WORDS
    return _read_spare(generator)


def _read_spare(generator: torch.Generator) -> int:
    count, is_there = _SPARE.unpack_from(generator.get_state().numpy().data, _SPARE_AT)
    if not is_there:
        return 0
    return int(count if count < _EXACT_COUNTS else -np.uint32(count).view(np.float32))


def has_room(generator: torch.Generator, count: int, shared: bool) -> bool:
    """A card's fused attention can take a shared position far on, and the CPU must follow."""
    if generator.device != _CPU or (shared and torch.cuda.is_initialized()):
        return count < 2**61
    return count < _EXACT_COUNTS


def write_count(generator: torch.Generator, count: int, shared: bool = False) -> None:
    if not has_room(generator, count, shared):
        raise OutOfRangeError("offset: this generator has used up its steps; seed it again")
    if generator.device != _CPU:
        generator.set_offset(count * BLOCK_WORDS)
        return
    if count >= _EXACT_COUNTS:  # Rounded up, which skips positions and repeats none.
        count = int(np.float32(-count).view(np.uint32)) + (int(np.float32(count)) < count)
    state = generator.get_state()
    _SPARE.pack_into(state.numpy().data, _SPARE_AT, count, True)
    generator.set_state(state)


def read_shared_count(generator: torch.Generator) -> int:
    """The CPU's and the GPU's default generators have one seed, so they must have one position.

    Each is written only by its own device's draws, so that restoring it alone still replays them.
    """
    if generator.device != _CPU:
        return read_gpu_count(generator, shared=True)
    if not torch.cuda.is_initialized():
        return read_count(generator)
    other = default_generator(torch.device("cuda"))
    same_seed = other.initial_seed() == generator.initial_seed()
    return max(read_count(generator), read_count(other) if same_seed else 0)


def read_gpu_count(generator: torch.Generator, shared: bool) -> int:
    count: int = generator.get_offset() // BLOCK_WORDS
    if shared and torch.default_generator.initial_seed() == generator.initial_seed():
        return max(count, _read_spare(torch.default_generator))
    return count


def catch_up(generator: torch.Generator) -> None:
    """Moves a GPU's default generator to the position that it shares with the CPU's."""
    generator.set_offset(read_gpu_count(generator, shared=True) * BLOCK_WORDS)


def read_twister(generator: torch.Generator, first: tensor_pb2.State) -> tensor_pb2.State:
    if generator.device == _CPU:
        data = generator.get_state().numpy().tobytes()
        saved = service_pb2.FrameworkState(stream=first.stream, data=data)
        return _native.decode_framework_state(saved)
    seed, count = generator.initial_seed(), read_count(generator)
    if count == 0:
        return state_at(first, seed, 0)
    if (seed, count) not in _twisters:
        raise CannotServeError("this CUDA generator's position is unknown here; pass a CPU one")
    return _twisters[seed, count]


def write_twister(generator: torch.Generator, state: tensor_pb2.State) -> None:
    if generator.device == _CPU:
        data = bytearray(_native.encode_framework_state(state).data)
        generator.set_state(torch.frombuffer(data, dtype=torch.uint8))
        return
    # Named by its content, so that two generators with one seed cannot overwrite each other's.
    count = 1 + int.from_bytes(hashlib.sha256(state.engine).digest()[:7], "little")
    _twisters[generator.initial_seed(), count] = state
    if len(_twisters) > _MOST_TWISTERS:
        _twisters.popitem(last=False)
    write_count(generator, count)
