"""What a `use` block has chosen."""

from __future__ import annotations

import functools
import os
import sys
from dataclasses import dataclass, field
from types import FrameType

import torch

from tensorand.torch._sources import Source, source_of
from tensorand.torch._trace import Trace

_LOADER = os.path.join(os.path.dirname(torch.__file__), "utils", "data", "")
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
