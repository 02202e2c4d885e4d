"""Keeps a stream's position inside PyTorch's own generators.

Seeding, saving, restoring and forking those then work on the stream, with nothing patched.
"""

import hashlib
from collections import OrderedDict

import torch

from tensorand._core._errors import OutOfRangeError
from tensorand.torch import _cpu_counts
from tensorand.torch._errors import CannotServeError

_CPU = torch.device("cpu")  # Comparing with it is much quicker than reading a device's type.

BLOCK_WORDS = 4  # a CUDA generator's offset counts words, in whole Philox blocks

# A twister does not fit in a CUDA generator, whose offset then numbers the states kept here.
_twisters: OrderedDict[tuple[int, int], bytes] = OrderedDict()
_MOST_TWISTERS = 4096


def default_generator(device: torch.device) -> torch.Generator:
    if device == _CPU:
        return torch.default_generator
    if not torch.cuda.default_generators:
        torch.cuda.init()
    index = torch.cuda.current_device() if device.index is None else device.index
    return torch.cuda.default_generators[index]


def read_count(generator: torch.Generator, shared: bool = False) -> int:
    """If `shared`, the CPU's and the GPU's default generators of one seed have one position.

    Each is written only by its own device's draws, so that restoring it alone still replays them.
    """
    if generator.device != _CPU:
        count: int = generator.get_offset() // BLOCK_WORDS
        if shared and torch.default_generator.initial_seed() == generator.initial_seed():
            return max(count, _read_spare(torch.default_generator))
        return count
    if shared and torch.cuda.is_initialized():
        other = default_generator(torch.device("cuda"))
        if other.initial_seed() == generator.initial_seed():
            return max(_read_spare(generator), read_count(other))
    return _read_spare(generator)


def _read_spare(generator: torch.Generator) -> int:
    return _cpu_counts.read(generator.get_state().numpy().data)


def write_count(generator: torch.Generator, count: int, shared: bool = False) -> None:
    on_cpu = generator.device == _CPU
    # A card's fused attention can take a shared position far on, and the CPU must follow.
    is_short = on_cpu and not (shared and torch.cuda.is_initialized())
    if count >= (_cpu_counts.EXACT if is_short else 2**61):
        raise OutOfRangeError("offset: this generator has used up its steps; seed it again")
    if not on_cpu:
        generator.set_offset(count * BLOCK_WORDS)
        return
    state = generator.get_state()
    _cpu_counts.write(state.numpy().data, count)
    generator.set_state(state)


def catch_up(generator: torch.Generator) -> None:
    """Moves a GPU's default generator to the position that it shares with the CPU's."""
    generator.set_offset(read_count(generator, shared=True) * BLOCK_WORDS)


def read_twister(generator: torch.Generator) -> bytes:
    """As `torch.get_rng_state` has it."""
    if generator.device != _CPU:
        seed, count = generator.initial_seed(), read_count(generator)
        if (seed, count) in _twisters:
            return _twisters[seed, count]
        if count != 0:
            raise CannotServeError("this CUDA generator's position is unknown here; pass a CPU one")
        generator = torch.Generator().manual_seed(seed)
    return generator.get_state().numpy().tobytes()


def write_twister(generator: torch.Generator, state: bytearray) -> None:
    if generator.device == _CPU:
        generator.set_state(torch.frombuffer(state, dtype=torch.uint8))
        return
    # Named by its content, so that two generators with one seed cannot overwrite each other's.
    count = 1 + int.from_bytes(hashlib.sha256(state).digest()[:7], "little")
    _twisters[generator.initial_seed(), count] = bytes(state)
    if len(_twisters) > _MOST_TWISTERS:
        _twisters.popitem(last=False)
    write_count(generator, count)
