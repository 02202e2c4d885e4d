"""Keeps a count of steps in the state of a CPU generator, which has no offset.

The state ends with a spare float normal, which seeding clears and PyTorch's kernels leave alone.
Its 32 bits are one of three things:

- a short count;
- the low bits of a long one. The rest is in 31 bits of the twister's first word that it never reads
  again, with a check, because it overwrites them as it draws;
- a negative float, to which a longer count is rounded up. That skips positions, and repeats none.
"""

import struct
import zlib

import numpy as np

from tensorand._core._errors import FailedPreconditionError

_SPARE, _SPARE_AT = struct.Struct("<I?"), 5048
_WORD, _WORD_AT = struct.Struct("<I"), 24
_TOP = 1 << 31
_LOW_BITS, _CHECK_BITS = 30, 17
EXACT = 1 << (_LOW_BITS + 31 - _CHECK_BITS)  # counts from here on are rounded

State = bytes | bytearray | memoryview


def _rest_of(count: int) -> int:
    return count >> _LOW_BITS << _CHECK_BITS | zlib.crc32(b"%d" % count) % (1 << _CHECK_BITS)


def _is_long(spare: int) -> bool:
    return _TOP <= spare < _TOP + (1 << _LOW_BITS)


def _put_rest(state: bytearray | memoryview, rest: int) -> None:
    _WORD.pack_into(state, _WORD_AT, _WORD.unpack_from(state, _WORD_AT)[0] & _TOP | rest % _TOP)


def read(state: State) -> int:
    spare: int
    spare, is_there = _SPARE.unpack_from(state, _SPARE_AT)
    if not is_there or spare < _TOP:
        return spare if is_there else 0
    if not _is_long(spare):
        return int(-np.uint32(spare).view(np.float32))
    rest: int = _WORD.unpack_from(state, _WORD_AT)[0] % _TOP
    count: int = rest >> _CHECK_BITS << _LOW_BITS | spare - _TOP
    if rest != _rest_of(count):
        raise FailedPreconditionError(
            "generator: PyTorch's own draws have overwritten its position; seed it again"
        )
    return count


def write(state: memoryview, count: int) -> None:
    spare = count
    if count >= EXACT:
        spare = int(np.float32(-count).view(np.uint32)) + (int(np.float32(count)) < count)
    elif count >= _TOP:
        spare = _TOP + count % (1 << _LOW_BITS)
        _put_rest(state, _rest_of(count))
    _SPARE.pack_into(state, _SPARE_AT, spare, True)


def carry_over(before: State, after: bytearray) -> None:
    """For a draw that has moved the twister."""
    spare, is_there = _SPARE.unpack_from(before, _SPARE_AT)
    if is_there and _is_long(spare):
        _put_rest(after, _WORD.unpack_from(before, _WORD_AT)[0])
