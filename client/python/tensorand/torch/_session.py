"""What a block has chosen, as PyTorch's kernels need it."""

from __future__ import annotations

import os
import sys
from types import FrameType

import torch

from tensorand._core._warnings import warn
from tensorand._intercept._choice import Choice
from tensorand._intercept._report import Report, say
from tensorand.torch._errors import UnservedError, UnservedWarning
from tensorand.torch._sources import Source, source_for_data, source_of

sessions: list[Session] = []  # for the whole process, as PyTorch's generators are; innermost last


class _IsLoaders(dict[str, bool]):
    """Of a file's name."""

    def __missing__(self, path: str) -> bool:
        folder = os.path.join(os.path.dirname(torch.__file__), "utils", "data", "")
        return self.setdefault(path, path.startswith(folder))


_is_loaders = _IsLoaders()


class Watch:
    """Under `tensorand run`, follows the draws until it knows whether the program set a seed."""

    def __init__(self, report: Report) -> None:
        self._report, self.seed = report, torch.initial_seed()

    def is_over_with(self, generator: torch.Generator, is_default: bool) -> bool:
        self._report.note_served()
        if is_default and generator.initial_seed() == self.seed:
            say(f"no seed was set; to repeat this run, begin with torch.manual_seed({self.seed})")
        return is_default


class Session:
    def __init__(self, choice: Choice, pretends: bool) -> None:
        """It `pretends` if it makes the program see a GPU that is not there."""
        made = {id(stream): source_of(stream) for stream in choice.streams.values()}
        self.sources = {kind: made[id(stream)] for kind, stream in choice.streams.items()}
        outer = sessions[-1].pretended if sessions else None
        self.pretended: Source | None = self.sources["cuda"] if pretends else outer
        if self.pretended is not None:  # Left alone, a pretended card still has its own numbers.
            self.sources.setdefault("cuda", self.pretended)
        self.stands_in = choice.stands_in
        self.warn_only, self.trace = choice.warn_only, choice.trace
        names = [source.name for source in self.sources.values()]
        # The stream's name, if both kinds of device have it.
        self.shared_stream = names[0] if len(set(names)) < len(names) else None
        self.watch = None if choice.report is None else Watch(choice.report)
        self.key = " ".join(f"{kind}={source.stream}" for kind, source in self.sources.items())
        self._for_data = source_for_data(self.sources.get("cpu"))

    def source_for(self, kind: str) -> Source | None:
        """A GPU run shuffles and augments its data on the CPU, so every stream does the same."""
        source = self.sources.get(kind)
        if kind != "cpu" or source is None or source is self._for_data:
            return source
        frame: FrameType | None = sys._getframe(2)
        while frame is not None:
            if _is_loaders[frame.f_code.co_filename]:
                return self._for_data
            frame = frame.f_back
        return source

    def source_on(self, device: torch.device) -> Source | None:
        """Any device but the CPU has the stream that was chosen for a GPU."""
        return self.source_for("cpu" if device.type == "cpu" else "cuda")

    def refuse(self, message: str) -> None:
        """Returns only if the user would rather have PyTorch draw."""
        if not self.warn_only:
            raise UnservedError(f"{message}; unserved='warn' lets PyTorch draw it")
        warn(UnservedWarning, f"{message}; PyTorch's own generator is used")
