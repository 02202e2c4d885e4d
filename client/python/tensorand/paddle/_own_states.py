"""The states of one CPU in this process, behind those methods of a Client that Paddle's need."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError, NotFoundError
from tensorand._core._values import State
from tensorand._local._generator import Generator


def _only(name: str, entries: Sequence[Any]) -> Any:
    if not isinstance(entries, Sequence):
        raise _arguments.refusal(name, entries, "a list with one for each device")
    if len(entries) != 1:
        raise InvalidArgumentError(f"{name}: needs one entry for each device, which is 1")
    return entries[0]


def _generator_at(states: Sequence[State]) -> Generator:
    return Generator(State.from_proto(State._unwrap("states", _only("states", states))))


class OwnStates:
    def __init__(self) -> None:
        self._generators, self._index = [Generator(None, "paddle-cpu")], 0
        self._lock = threading.Lock()

    def seed(self, seed: int, stream: str, device: str) -> None:
        self._generators[self._index] = Generator(_arguments.integer("seed", seed), stream)

    def uniform(self, *args: Any, device: str, **options: Any) -> Any:
        return self._generators[self._index].uniform(*args, **options)

    def get_states(self, kind: str) -> list[State]:
        return [self._generators[self._index].state]

    def set_states(self, kind: str, states: Sequence[State]) -> None:
        self._generators[self._index] = _generator_at(states)

    def register_states(self, kind: str, states: Sequence[State] | None) -> list[int]:
        generator = _generator_at(self.get_states(kind) if states is None else states)
        with self._lock:
            self._generators.append(generator)
            self._index = len(self._generators) - 1
            return [self._index]

    def get_state_indices(self, kind: str) -> list[int]:
        return [self._index]

    def set_state_indices(self, kind: str, indices: Sequence[int]) -> None:
        index = _arguments.integer("indices", _only("indices", indices))
        if not 0 <= index < len(self._generators):
            raise NotFoundError(f"index: the CPU has no state {index}")
        self._index = index
