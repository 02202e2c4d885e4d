"""What an open step keeps, and which one a thread is in."""

from __future__ import annotations

import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from torch import nn

from tensorand.torch._compat.steps import (
    LATER_CALL,
    NO_BACKWARD,
    WRAPPED,
    children_of,
    current_backward,
)

if TYPE_CHECKING:
    from tensorand.torch._steps._patterns import Pattern
    from tensorand.torch._steps._splits import Split

_PARALLEL = nn.parallel.DistributedDataParallel, nn.DataParallel

Indices = range | tuple[int, ...]
# Each `with declare(...)`, outermost first, and the module in whose call it stands.
Declared = tuple[tuple[nn.Module | None, tuple["Pattern", ...]], ...]


@dataclass(eq=False)
class Step:
    roots: Sequence[nn.Module]
    number: int
    seed: int

    @functools.cached_property
    def names(self) -> dict[int, list[str]]:
        """By each module's id, its paths, as in ".layers.0", less the names that wrappers add."""
        names: dict[int, list[str]] = {}

        def visit(module: nn.Module, path: str) -> None:
            names.setdefault(id(module), []).append(path)
            for name, child in children_of(module).items():
                if child is None:
                    continue
                if name in WRAPPED or (name == "module" and isinstance(module, _PARALLEL)):
                    visit(child, path)
                else:
                    visit(child, f"{path}.{LATER_CALL.sub('', name) if '@' in name else name}")

        for root in self.roots:
            visit(root, "")
        return names


@dataclass(eq=False)
class Part:
    """One pass over some rows: a block, a pipeline's micro-batch, or a recomputation."""

    step: Step
    rows: Indices
    declared: Declared
    counts: dict[str | None, int] = field(default_factory=dict)  # of draws, by the module's path
    opened_in: object = None  # Calls from this one outwards are not the step's.
    micro_batches: dict[int, Part] = field(default_factory=dict)
    split: Split | None = None
    split_in: object = None  # the outermost call at the time, with which `split` ends
    recomputes_in: tuple[nn.Module, ...] | None = None  # the calls that were open the first time

    def branch(self, **changes: Any) -> Part:
        return replace(self, counts=dict(self.counts), micro_batches={}, **changes)


class _Thread(threading.local):
    block: Part | None = None
    replay: tuple[int, Part | None] | None = None  # It holds within one backward pass.
    declared: Declared = ()


thread = _Thread()
open_steps: list[Step] = []  # in any thread


def current_part() -> Part | None:
    """A backward pass, which a GPU runs in another thread, sees only what it recomputes."""
    backward = current_backward()
    if thread.replay is not None and thread.replay[0] == backward:
        return thread.replay[1]
    return thread.block if backward == NO_BACKWARD else None
