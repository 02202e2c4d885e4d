"""One call of a random operator: the one place where its draws are reserved."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from tensorand._core._errors import InvalidArgumentError
from tensorand.torch import _positions
from tensorand.torch._compat import address_of
from tensorand.torch._errors import CannotServeError
from tensorand.torch._session import Session
from tensorand.torch._sources import Source, Step, recipe_of

lock = threading.RLock()


def _is_default(generator: torch.Generator, device: torch.device) -> bool:
    return address_of(generator) == address_of(_positions.default_generator(device))


class Key(NamedTuple):
    """Where a step draws a piece from, in the place of a generator."""

    seed: int
    offset: int
    block: Sequence[range]


@dataclass(slots=True)
class Call:
    """A call of a random operator. Those with the CPU's default generator share one of these."""

    session: Session
    source: Source
    operator: str
    device: torch.device
    generator: torch.Generator | None
    key: Key | None = None
    _known_position: tuple[torch.Generator, bool] | None = field(default=None, init=False)

    def with_key(self, key: Key) -> Call:
        return Call(self.session, self.source, self.operator, self.device, self.generator, key)

    def has_default_generator(self) -> bool:
        return self.generator is None or _is_default(self.generator, self.generator.device)

    def position(self) -> tuple[torch.Generator, bool]:
        """The generator, and whether the other kind of device shares its position."""
        if self._known_position is not None:
            return self._known_position
        session, given = self.session, self.generator
        if given is None:
            generator, is_default = self.source.default_generator(self.device), True
        else:
            # On a pretended card the tensor is the CPU's, and the generator is the card's.
            device = given.device if session.pretended else self.device
            is_default = _is_default(given, device)
            generator = self.source.default_generator(device) if is_default else given
        if session.watch is not None and session.watch.is_over_with(generator, is_default):
            session.watch = None
        self._known_position = generator, is_default and self.source.name == session.shared_stream
        return self._known_position

    def draw_with(self, kernel: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Runs a kernel of PyTorch's own, which knows neither our lock nor a shared position."""
        generator, shared = self.position()
        with lock:
            if shared:
                self.source.catch_up(generator)
            return kernel(*args, **kwargs)

    def leave_to_pytorch(self, kernel: Callable[[], Any], cause: str) -> Any:
        is_own = self.source.is_own(self.device)
        if not is_own:
            where = f"{self.source.name} on {self.device}"
            self.session.refuse(f"{self.operator}: cannot be drawn from {where}: {cause}")
        with lock:
            return self.draw_with(kernel) if is_own else kernel()

    def move(self, step: Step) -> Any:
        """Takes the step from this call's position, and moves that."""
        try:
            if (key := self.key) is not None:
                if self.session.watch is not None:
                    self.position()  # It tells the watch of a draw.
                result = step(self.source.first.at(key.seed, key.offset, b""))
            else:
                generator, shared = self.position()
                with lock:
                    result = self.source.move(step, generator, shared)
        except InvalidArgumentError as error:
            raise CannotServeError(str(error).removeprefix("out: ")) from None
        if (trace := self.session.trace) is not None:
            if key is None:
                trace.write(self.operator, recipe_of(result))
            else:
                with trace.given(box=" ".join(f"{one.start}:{one.stop}" for one in key.block)):
                    trace.write(self.operator, recipe_of(result))
        return result


def _after_fork() -> None:
    global lock
    lock = threading.RLock()  # The thread that held the old one is not here.


os.register_at_fork(after_in_child=_after_fork)
