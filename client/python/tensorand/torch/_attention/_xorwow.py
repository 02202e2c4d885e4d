"""cuRAND's XORWOW generators, many side by side, as cuDNN keeps them for recurrent dropout."""

from __future__ import annotations

import functools

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# Rows of five words. A linear map of them has a row for each of their 160 bits.
Words = NDArray[np.uint32]

_WEYL_STEP = 362437
_SUBSEQUENCE_BITS = 67


def _mixed(oldest: Tensor, newest: Tensor) -> Tensor:
    """The next word, from int32s."""
    spread = oldest ^ ((oldest >> 2) & 0x3FFFFFFF)
    return newest ^ (newest << 4) ^ spread ^ (spread << 1)


def _mapped(linear: Words, states: Words) -> Words:
    images = np.zeros((20, 1, 5), np.uint32)  # of each value of each byte
    for bit in range(8):
        images = np.concatenate([images, images ^ linear[bit::8, None]], axis=1)
    bytes_of = states.view(np.uint8).T
    return functools.reduce(
        np.bitwise_xor, map(functools.partial(np.take, axis=0), images, bytes_of)
    )


@functools.cache
def _jump(bits: int) -> Words:
    """The map of 2^bits steps."""
    if bits:
        return _mapped(_jump(bits - 1), _jump(bits - 1))
    units = np.packbits(np.eye(160, dtype=bool), axis=1, bitorder="little").view(np.int32)
    newest = _mixed(torch.from_numpy(units[:, 0]), torch.from_numpy(units[:, 4]))
    return np.column_stack([units[:, 1:], newest.numpy()]).view(np.uint32)


def seeded(seed: int, count: int) -> Tensor:
    """Six rows of int32: five words and a counter. Generator i starts at subsequence i."""
    low = ((seed & 0xFFFFFFFF) ^ 0xAAD26B49) * 1099087573
    high = ((seed >> 32) ^ 0xF7DCEFDD) * 2591861531
    first = 123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low
    states = np.array([[word % 2**32 for word in first]], np.uint32)
    while (done := len(states)) < count:
        jump = _jump(_SUBSEQUENCE_BITS + done.bit_length() - 1)
        states = np.concatenate([states, _mapped(jump, states[: count - done])])
    counters = np.full((1, count), (6615241 + low + high) % 2**32, np.uint32)
    return torch.from_numpy(np.concatenate([states.T, counters]).view(np.int32)).contiguous()


def write_mask(generators: Tensor, p: float, kept: Tensor) -> None:
    """Element i of the flat `kept` takes the next number of generator i, modulo their number."""
    for part in kept.split(generators.shape[1]):
        states = generators[:, : len(part)]
        newest, counter = _mixed(states[0], states[4]), states[5] + _WEYL_STEP
        states.copy_(torch.stack([*states[1:5], newest, counter]))
        words = (newest + counter).long() & 0xFFFFFFFF
        torch.gt(words.float() * 2**-32 + 2**-33, p, out=part)
