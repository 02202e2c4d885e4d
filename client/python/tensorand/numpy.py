"""Runs NumPy's and SciPy's own distributions on our streams.

rng = np.random.Generator(tensorand.numpy.BitGenerator(tensorand.Generator(7)))
"""

from __future__ import annotations

import _thread
import hashlib
import multiprocessing.reduction
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import tensorand
from tensorand._core import _arguments
from tensorand._core._errors import FailedPreconditionError, RepeatWarning
from tensorand._core._native import kernels
from tensorand._core._values import Recipe
from tensorand._local._workers import ANY_PROCESS, OneDrawer

if TYPE_CHECKING:
    from tensorand import BlockGenerator, Client, Generator

__all__ = ["BitGenerator"]

# At a word in a nanosecond, these last for 18 years.
_WORDS = tensorand.spec.bits((2**59,), dtype="uint64")
_NAME = "tensorand.numpy.BitGenerator"
_INHERITED = (
    "generator: it came from another process, so every worker that has it would draw the same "
    "numbers; give each worker a child from spawn(n), or a BitGenerator of generator.fork(label)"
)


class _Lock(_thread.RLock):  # type: ignore[misc]
    """NumPy enters it before each draw, which is our only chance to refuse one."""

    owner: weakref.ref[BitGenerator]


class _DivertedLock(_Lock):  # type: ignore[misc]
    """What a _Lock becomes in a worker, until the first draw."""

    def __enter__(self) -> bool:  # type: ignore[override]
        if (owner := self.owner()) is not None:
            owner._settle()
        return self.acquire()


class BitGenerator(np.random.BitGenerator, OneDrawer):
    """Reads the words of one draw that is too long to run out.

    As with NumPy's own, a copy or a pickle goes on from the same position. In a worker process,
    one from a Client takes a draw of its own, and any other refuses to draw: give each worker a
    child from `spawn`.

    Args:
        source: Its state moves by that one draw. Its stream must have
            uint64 bits, as native, jax and numpy do. A SeedSequence seeds the native stream.
    """

    def __init__(
        self, source: Generator | BlockGenerator | Client | np.random.SeedSequence
    ) -> None:
        if hasattr(self, "_feed"):
            raise FailedPreconditionError(
                "source: NumPy may be reading this BitGenerator; make another"
            )
        if isinstance(source, np.random.SeedSequence):
            seed, offset = map(int, source.generate_state(2, np.uint64))
            source = tensorand.Generator(tensorand.State(seed, offset=offset >> 17))
        elif not isinstance(source, tensorand.Generator) and not isinstance(
            source, tensorand.Client | tensorand.BlockGenerator
        ):
            raise _arguments.refusal("source", source, "a tensorand.Generator or Client")
        recipe = source.reserve(_WORDS)
        super().__init__(0)
        self._server = None if isinstance(source, tensorand.Generator) else source
        self._lock = _Lock()
        self._lock.owner = weakref.ref(self)
        self._feed = kernels.WordFeed()
        self._go_to(recipe, 0, -1, 0)
        self._feed.serve(self.capsule)

    def _go_to(self, recipe: Recipe, word: int, half: int, spawned: int) -> None:
        message = recipe.to_proto()
        start = f"{message.stream} {message.seed} {message.offset} {message.engine.hex()}"
        entropy = int.from_bytes(hashlib.sha256(start.encode()).digest(), "little")
        self._own()
        self._lock.__class__ = _Lock
        with self._lock:
            self._feed.seek(message, word, half)
            self._recipe = recipe
            self._children = np.random.SeedSequence(entropy, n_children_spawned=spawned)

    def _position(self) -> object:
        return self._recipe, self._feed.tell()

    def _divert(self) -> None:
        self._lock._at_fork_reinit()  # type: ignore[attr-defined]
        self._lock.__class__ = _DivertedLock

    def _settle(self) -> None:
        if self._server is not None:
            self._go_to(self._server.reserve(_WORDS), 0, -1, 0)
        elif self._may_draw():
            self._lock.__class__ = _Lock
        else:
            raise RepeatWarning(_INHERITED)

    @property
    def lock(self) -> Any:  # type: ignore[override]
        return self._lock

    def random_raw(self, size: Any = None, output: Any = True) -> Any:
        with self._lock:
            return super().random_raw(size, output)

    @property
    def seed_seq(self) -> np.random.SeedSequence:
        """Fixed by the draw, and so by the source's position."""
        if self._is_shared and self._server is not None:
            self._settle()
        return self._children

    _seed_seq = seed_seq  # SciPy spawns from this.

    def spawn(self, n_children: int) -> list[BitGenerator]:
        """Independent children, and other ones at each call. They need no server."""
        children = [BitGenerator(child) for child in self.seed_seq.spawn(n_children)]
        for child in children:
            child._born_at = child._position()
        return children

    @property
    def state(self) -> Mapping[str, Any]:
        """Plain values, which JSON can hold."""
        self._lock.acquire()  # Not by `with`: a worker may read it.
        try:
            word, half = self._feed.tell()
        finally:
            self._lock.release()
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
        self._server = state.get("server")
        self._arrive(state.get("shared_by"))

    def __reduce__(self) -> Any:
        return _blank, (_NAME,), {**self.state, "shared_by": self._pickle()}

    def _reduce_for_worker(self) -> Any:
        shared_by = self._send() if self._server is None else ANY_PROCESS
        return _blank, (_NAME,), {**self.state, "shared_by": shared_by, "server": self._server}


def _blank(_name: str) -> BitGenerator:
    """A pickle calls this, and then sets the state."""
    return BitGenerator(tensorand.Generator(0))


multiprocessing.reduction.register(BitGenerator, BitGenerator._reduce_for_worker)
