"""Keeps a stream's position inside PyTorch's own generators.

Seeding, saving, restoring and forking those then work on the stream, with nothing patched.
"""

import contextlib
import functools
import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterator

import torch

from tensorand._core._errors import OutOfRangeError
from tensorand._core._native import kernels
from tensorand.torch._engines import CPU, engine_of
from tensorand.torch._errors import CannotServeError

BLOCK_WORDS = 4  # a CUDA generator's offset counts words, in whole Philox blocks
_COUNTS = 2**61
_DEFAULT_ENGINE = engine_of(torch.default_generator)

# A twister does not fit in a CUDA generator, whose offset then numbers the states kept here.
_twisters: OrderedDict[tuple[int, int], torch.Tensor] = OrderedDict()
_MOST_TWISTERS = 4096


def default_generator(device: torch.device) -> torch.Generator:
    if device == CPU:
        return torch.default_generator
    if not torch.cuda.default_generators:
        torch.cuda.init()
    index = torch.cuda.current_device() if device.index is None else device.index
    return torch.cuda.default_generators[index]


def read_count(generator: torch.Generator, shared: bool = False) -> int:
    """If `shared`, the CPU's and the GPU's default generators of one seed have one position.

    Each is written only by its own device's draws, so that restoring it alone still replays them.
    """
    engine = engine_of(generator)
    count: int = kernels.read_count(engine) if engine else generator.get_offset() // BLOCK_WORDS
    if not shared or (engine is not None and not torch.cuda.is_initialized()):
        return count
    other = torch.default_generator if engine is None else default_generator(torch.device("cuda"))
    is_alike = other.initial_seed() == generator.initial_seed()
    return max(count, read_count(other)) if is_alike else count


def write_count(generator: torch.Generator, count: int) -> None:
    if engine := engine_of(generator):
        kernels.write_count(engine, count)
    elif count < _COUNTS:
        generator.set_offset(count * BLOCK_WORDS)
    else:
        raise OutOfRangeError("offset: this generator has used up its steps; seed it again")


def count_check(generator: torch.Generator | None) -> Callable[[], bool]:
    """Tells whether a CPU's kernel would keep the count in that generator, or the default."""
    engine = _DEFAULT_ENGINE if generator is None else engine_of(generator)
    return (lambda: False) if engine is None else functools.partial(kernels.is_count_safe, engine)


def catch_up(generator: torch.Generator) -> None:
    """Moves a default generator to the position that it shares with the other kind of device's."""
    write_count(generator, read_count(generator, shared=True))


@contextlib.contextmanager
def twister_for(gpus: torch.Generator) -> Iterator[torch.Generator]:
    """A CPU generator that takes the place of a GPU's, for a stream that needs a twister."""
    seed, count = gpus.initial_seed(), read_count(gpus)
    twister = torch.Generator().manual_seed(seed)
    if (seed, count) in _twisters:
        twister.set_state(_twisters[seed, count])
    elif count != 0:
        raise CannotServeError("this CUDA generator's position is unknown here; pass a CPU one")
    yield twister
    state = twister.get_state()
    # Named by its content, so that two generators with one seed cannot overwrite each other's.
    count = 1 + int.from_bytes(hashlib.sha256(state.numpy().data).digest()[:7], "little")
    _twisters[seed, count] = state
    if len(_twisters) > _MOST_TWISTERS:
        _twisters.popitem(last=False)
    write_count(gpus, count)
