"""What a `use` block has chosen, and the one place where its draws are reserved."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

import torch

from tensorand._errors import InvalidArgumentError
from tensorand._warnings import warn
from tensorand.torch._errors import CannotServeError, UnservedError, UnservedWarning
from tensorand.torch._sources import Source, source_of
from tensorand.torch._trace import Trace
from tensorand.v1 import tensor_pb2

_LOADER = os.path.join(os.path.dirname(torch.__file__), "utils", "data", "")
lock = threading.RLock()
sessions: list[Session] = []  # for the whole process, as PyTorch's generators are; innermost last


def _is_loading_data() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None and not frame.f_code.co_filename.startswith(_LOADER):
        frame = frame.f_back
    return frame is not None


@dataclass(frozen=True, eq=False)
class Session:
    sources: dict[str, Source]  # by the kind of device
    warn_only: bool
    trace: Trace | None
    for_data: Source = field(default_factory=lambda: source_of("torch-cpu", None))

    def source_for(self, kind: str) -> Source | None:
        """A GPU run shuffles and augments its data on the CPU, so every stream does the same."""
        source = self.sources.get(kind)
        is_data = source is not None and kind == "cpu" and _is_loading_data()
        return self.for_data if is_data else source

    @functools.cached_property
    def shared_stream(self) -> str | None:
        """The name of the stream, if both kinds of device have it."""
        first, *others = (source.name for source in self.sources.values())
        return first if first in others else None


class Call(NamedTuple):
    """One call of a random operator."""

    session: Session
    source: Source
    operator: str
    device: torch.device
    generator: torch.Generator | None

    def _position(self) -> tuple[torch.Generator, bool]:
        """The generator, and whether the other kind of device shares its position."""
        default: Any = self.source.default_generator(self.device)
        generator: Any = self.generator or default
        is_default = generator is default or generator._cdata == default._cdata
        return generator, is_default and self.source.name == self.session.shared_stream

    def draw_with(self, kernel: Callable[[], Any]) -> Any:
        """Runs a kernel of PyTorch's own, which knows neither our lock nor a shared position."""
        with lock:
            self.source.catch_up(*self._position())
            return kernel()

    def leave_to_pytorch(self, kernel: Callable[[], Any], cause: str) -> Any:
        is_own = self.source.is_own(self.device)
        if not is_own:
            where = f"{self.source.name} on {self.device}"
            message = f"{self.operator}: cannot be drawn from {where}: {cause}"
            if not self.session.warn_only:
                raise UnservedError(f"{message}; unserved='warn' lets PyTorch draw it")
            warn(UnservedWarning, f"{message}; PyTorch's own generator is used")
        if self.session.trace is not None:
            self.session.trace.write(self.operator, None)
        return self.draw_with(kernel) if is_own else kernel()

    def draw_quickly(
        self, distribution: str, parameters: dict[str, Any], out: torch.Tensor
    ) -> bool:
        if self.session.trace is not None:
            return False
        with lock:
            return self.source.draw_quickly(distribution, parameters, out, *self._position())

    def reserve(self, tensor: tensor_pb2.TensorSpec) -> tensor_pb2.Recipe:
        try:
            with lock:
                recipe = self.source.reserve(tensor, *self._position())
        except InvalidArgumentError as error:
            raise CannotServeError(str(error)) from None
        if self.session.trace is not None:
            self.session.trace.write(self.operator, recipe)
        return recipe


def _after_fork() -> None:
    global lock
    lock = threading.RLock()  # The thread that held the old one is not here.


os.register_at_fork(after_in_child=_after_fork)
