"""Runs NumPy's and SciPy's own distributions on our streams.

rng = np.random.Generator(tensorand.numpy.BitGenerator(tensorand.Generator(7)))
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import tensorand
from tensorand import _arguments, _native
from tensorand._values import Recipe

if TYPE_CHECKING:
    from tensorand import BlockGenerator, Client, Generator

__all__ = ["BitGenerator"]

# At a word in a nanosecond, these last for 18 years.
_WORDS = tensorand.spec.bits((2**59,), dtype="uint64")
_NAME = "tensorand.numpy.BitGenerator"


class BitGenerator(np.random.BitGenerator):
    """Reads the words of one draw that is too long to run out.

    As with NumPy's own, a copy, a pickle or a forked child goes on from the same position. Give
    each worker one from `spawn`, or a new one from a Client.

    Args:
        source: Its state moves by that one draw, and it is not used again. Its stream must have
            uint64 bits, as native, jax and numpy do. A SeedSequence seeds the native stream.
    """

    def __init__(
        self, source: Generator | BlockGenerator | Client | np.random.SeedSequence
    ) -> None:
        if isinstance(source, np.random.SeedSequence):
            seed, offset = map(int, source.generate_state(2, np.uint64))
            source = tensorand.Generator(tensorand.State(seed, offset=offset >> 17))
        elif not isinstance(source, tensorand.Generator) and not isinstance(
            source, tensorand.Client | tensorand.BlockGenerator
        ):
            raise _arguments.refusal("source", source, "a tensorand.Generator or Client")
        super().__init__(0)
        self._feed = _native.extension().WordFeed()
        self._go_to(source.reserve(_WORDS), 0, -1, 0)
        self._feed.serve(self.capsule)

    def _go_to(self, recipe: Recipe, word: int, half: int, spawned: int) -> None:
        message = recipe.to_proto()
        start = f"{message.stream} {message.seed} {message.offset} {message.engine.hex()}"
        entropy = int.from_bytes(hashlib.sha256(start.encode()).digest(), "little")
        with self.lock:
            self._feed.seek(message.SerializeToString(), word, half)
            self._recipe = recipe
            self._children = np.random.SeedSequence(entropy, n_children_spawned=spawned)

    @property
    def seed_seq(self) -> np.random.SeedSequence:
        """Fixed by the draw, and so by the source's position."""
        return self._children

    _seed_seq = seed_seq  # SciPy spawns from this.

    def spawn(self, n_children: int) -> list[BitGenerator]:
        """Independent children, and other ones at each call. They need no server."""
        return [BitGenerator(child) for child in self._children.spawn(n_children)]

    @property
    def state(self) -> Mapping[str, Any]:
        """Plain values, which JSON can hold."""
        with self.lock:
            word, half = self._feed.tell()
        place = {"recipe": self._recipe.to_json(), "word": word, "half": half}
        return {
            "bit_generator": _NAME,
            "state": place,
            "spawned": self._children.n_children_spawned,
        }

    @state.setter
    def state(self, value: Mapping[str, Any]) -> None:
        try:
            place, spawned = value["state"], value["spawned"]
            text, word, half = place["recipe"], place["word"], place["half"]
        except (LookupError, TypeError):
            raise _arguments.refusal("state", value, f"that of a {_NAME}") from None
        recipe = Recipe.from_json(text)
        if recipe.to_proto().tensor != _WORDS.request.tensor:
            raise _arguments.refusal("state", recipe, f"the recipe of a {_NAME}")
        tensorand.expand(recipe, select=slice(1))  # It may have been edited.
        self._go_to(
            recipe,
            _arguments.integer("word", word, range(2**58)),
            _arguments.integer("half", half, range(-1, 2**32)),
            _arguments.integer("spawned", spawned, range(2**32)),
        )

    def __getstate__(self) -> Any:
        return self.state

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __reduce__(self) -> Any:
        return _blank, (_NAME,), self.state


def _blank(_name: str) -> BitGenerator:
    """NumPy 1 unpickles a Generator by calling this with a name."""
    return BitGenerator(tensorand.Generator(0))
