"""One call of a random operator: the one place where its draws are reserved."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from tensorand._core._errors import InvalidArgumentError
from tensorand.torch import _positions
from tensorand.torch._compat import address_of
from tensorand.torch._errors import CannotServeError
from tensorand.torch._session import Session
from tensorand.torch._sources import Source, Step, first_of, recipe_of

lock = threading.RLock()


def _is_default(generator: torch.Generator, device: torch.device) -> bool:
    return address_of(generator) == address_of(_positions.default_generator(device))


class Key(NamedTuple):
    """Where a step draws a piece from, in the place of a generator."""

    seed: int
    offset: int
    block: Sequence[range]


class Call(NamedTuple):
    """One call of a random operator."""

    session: Session
    source: Source
    operator: str
    device: torch.device
    generator: torch.Generator | None
    key: Key | None = None

    def has_default_generator(self) -> bool:
        return self.generator is None or _is_default(self.generator, self.generator.device)

    def _position(self) -> tuple[torch.Generator, bool]:
        """The generator, and whether the other kind of device shares its position."""
        session, given = self.session, self.generator
        # On a pretended card the tensor is the CPU's, and the generator is the card's.
        device = given.device if given and session.pretended else self.device
        is_default = given is None or _is_default(given, device)
        generator = given if given and not is_default else self.source.default_generator(device)
        if session.watch is not None and session.watch.is_over_with(generator, is_default):
            session.watch = None
        return generator, is_default and self.source.name == session.shared_stream

    def draw_with(self, kernel: Callable[[], Any]) -> Any:
        """Runs a kernel of PyTorch's own, which knows neither our lock nor a shared position."""
        with lock:
            self.source.catch_up(*self._position())
            return kernel()

    def leave_to_pytorch(self, kernel: Callable[[], Any], cause: str) -> Any:
        is_own = self.source.is_own(self.device)
        if not is_own:
            where = f"{self.source.name} on {self.device}"
            self.session.refuse(f"{self.operator}: cannot be drawn from {where}: {cause}")
        return self.draw_with(kernel) if is_own else kernel()

    def move(self, step: Step) -> Any:
        """Takes the step from this call's position, and moves that."""
        try:
            if (key := self.key) is not None:
                if self.session.watch is not None:
                    self._position()  # It tells the watch of a draw.
                result = step(first_of(self.source.stream).at(key.seed, key.offset, b""))
            else:
                with lock:
                    result = self.source.move(step, *self._position())
        except InvalidArgumentError as error:
            raise CannotServeError(str(error).removeprefix("out: ")) from None
        if (trace := self.session.trace) is not None:
            box = key and " ".join(f"{one.start}:{one.stop}" for one in key.block)
            with trace.given(box=box) if box else contextlib.nullcontext():
                trace.write(self.operator, recipe_of(result).to_proto())
        return result


def _after_fork() -> None:
    global lock
    lock = threading.RLock()  # The thread that held the old one is not here.


os.register_at_fork(after_in_child=_after_fork)
