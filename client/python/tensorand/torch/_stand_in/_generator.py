"""The generators of a pretended card."""

from __future__ import annotations

import contextlib
import functools
import operator
import struct
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._intercept._patches import patched
from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in import _cards

_Generator = torch.Generator
_STATE = struct.Struct("<QQ")  # the seed and the offset

# The dispatcher gives a kernel a new Python object for the same generator.
_by_address: weakref.WeakValueDictionary[int, CardGenerator] = weakref.WeakValueDictionary()


class CardGenerator(torch.Generator):
    """To PyTorch's C++ it is a CPU generator, of which only the seed is used."""

    def __new__(cls, card: torch.device) -> CardGenerator:
        return super().__new__(cls)

    def __init__(self, card: torch.device) -> None:
        self._card, self._offset = card, 0
        self.seedings = 0  # cuDNN's recurrent layers start their masks again after each
        _by_address[_compat.address_of(self)] = self

    @property
    def device(self) -> torch.device:  # type: ignore[override]
        return self._card

    def manual_seed(self, seed: int) -> CardGenerator:
        super().manual_seed(seed)
        self._offset = 0
        self.seedings += 1
        return self

    def seed(self) -> int:
        return self.manual_seed(super().seed()).initial_seed()

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> CardGenerator:
        if operator.index(offset) % 4:
            raise RuntimeError("offset must be a multiple of 4")
        self._offset = offset % 2**64
        return self

    def get_state(self) -> Tensor:
        data = bytearray(_STATE.pack(self.initial_seed(), self._offset))
        return torch.frombuffer(data, dtype=torch.uint8).clone()

    def set_state(self, new_state: Tensor) -> CardGenerator:
        if not isinstance(new_state, Tensor) or new_state.type() != "torch.ByteTensor":
            raise TypeError("RNG state must be a torch.ByteTensor")
        if new_state.numel() not in (8, _STATE.size):  # The oldest states have no offset.
            raise RuntimeError("RNG state is wrong size")
        seed, offset = _STATE.unpack(bytes(new_state.tolist()).ljust(_STATE.size, b"\0"))
        return self.manual_seed(seed).set_offset(offset)

    def clone_state(self) -> CardGenerator:
        return _restored(self._card, self.initial_seed(), self._offset)

    def graphsafe_get_state(self) -> CardGenerator:
        raise NotImplementedError("a stand-in's generators cannot share a state; use get_state")

    def graphsafe_set_state(self, generator: torch.Generator) -> CardGenerator:
        raise NotImplementedError("a stand-in's generators cannot share a state; use set_state")

    def __reduce__(self) -> tuple[Any, ...]:
        """As a real one is pickled, so that a GPU can load it."""
        return _AnyGenerator, (self._card,), (self.initial_seed(), self._offset, self.get_state())

    def __setstate__(self, state: tuple[int, int | None, Tensor]) -> None:
        self.set_state(state[2])


def _restored(card: torch.device, seed: int, offset: int) -> CardGenerator:
    return CardGenerator(card).manual_seed(seed).set_offset(offset)


class _EitherKind(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, _Generator)


class _AnyGenerator(torch.Generator, metaclass=_EitherKind):
    """Stands for the class `torch.Generator`."""

    def __new__(cls, device: Any = "cpu") -> Any:
        if _cards.pretended and _cards.card_named(device) is not None:
            return CardGenerator(torch.device(device))
        return _Generator.__new__(_Generator if cls is _AnyGenerator else cls, device)  # type: ignore[call-arg]


_AnyGenerator.__module__, _AnyGenerator.__qualname__ = "torch", "Generator"


@functools.cache
def _default_generator(index: int) -> CardGenerator:
    """It outlives a block, so that the next one does not repeat its numbers."""
    generator = CardGenerator(_cards.card_at(index))
    generator.seed()
    return generator


class _DefaultGenerators:
    """`torch.cuda.default_generators`, for a number of cards that the program may yet set."""

    def __len__(self) -> int:
        return _cards.count()

    def __getitem__(self, index: int) -> CardGenerator:
        return _default_generator(range(len(self))[index])


def card_generator(card: torch.device, given: torch.Generator | None) -> CardGenerator:
    """The generator of a draw on `card`."""
    if given is None:
        return _default_generator(card.index)
    if (generator := _by_address.get(_compat.address_of(given))) is None:
        raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
    return generator


_done_seedings: weakref.WeakSet[Any] = weakref.WeakSet()


@contextlib.contextmanager
def generators() -> Iterator[None]:
    with (
        patched(torch, Generator=_AnyGenerator),
        patched(torch.cuda, default_generators=_DefaultGenerators()),
    ):
        for seeding in private.queued_seedings():
            if seeding not in _done_seedings:
                _done_seedings.add(seeding)
                seeding()
        yield
