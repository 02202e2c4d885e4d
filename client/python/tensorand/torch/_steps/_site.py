"""Reads from Python's stack which modules are running, and on which micro-batch.

Unlike hooks, this costs nothing between draws, and changes nothing that a compiler sees.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from torch import Tensor, nn

from tensorand.torch._compat import steps as _private
from tensorand.torch._steps._state import Indices, Part

_Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_SCHEDULES = frozenset([_private.SCHEDULE_RUN, *_private.SCHEDULE_REHEARSALS])
_ENDS = frozenset([_private.BACKWARD, "_recompute_in_step"])  # The second is _recomputation.py's.
_TELLING = frozenset([_private.MODULE_CALL, *_private.MICRO_BATCH_IN, *_SCHEDULES, *_ENDS])


class Site(NamedTuple):
    part: Part
    calls: list[_Arguments]  # of modules, innermost first
    modules: list[nn.Module]  # likewise, and then those in which a recomputation began
    stage: tuple[Any, Any] | None  # a pipeline's schedule and stage, in the first micro-batch

    @property
    def path(self) -> str | None:
        """Of the innermost module that is the model's. None in the training loop."""
        names = self.part.step.names
        for depth, module in enumerate(self.modules):
            if (paths := names.get(id(module))) is not None:
                if len(paths) == 1:
                    return paths[0]
                # One that several share belongs to its caller, which a pipeline's stage also has.
                caller = self._replace(modules=self.modules[depth + 1 :]).path
                return next((one for one in paths if one.startswith(f"{caller}.")), paths[0])
        return None

    def inputs(self) -> Iterator[list[Tensor]]:
        """Of each call, innermost first."""
        for args, kwargs in self.calls:
            yield [one for one in (*args, *kwargs.values()) if isinstance(one, Tensor)]

    def call_at(self, depth: int) -> object:
        """What tells a call from any other: its own dictionary. A frame would keep more alive."""
        return self.calls[depth][1] if self.calls else None


def _chunk(rows: Indices, chunks: int, which: int) -> Indices:
    """As `torch.tensor_split` cuts, and so a schedule."""
    size, larger = divmod(len(rows), chunks)
    start = which * size + min(which, larger)
    return rows[start : start + size + (which < larger)]


def _micro_batch(part: Part, schedule: Any, which: int | None) -> Part:
    """With no number it is a rehearsal, whose draws do not count."""
    if which not in part.micro_batches:
        branch = part.branch(
            rows=_chunk(part.rows, _private.micro_batches_of(schedule), which or 0)
        )
        if which is None:
            return branch
        part.micro_batches[which] = branch
    return part.micro_batches[which]


def locate(part: Part) -> Site:
    calls: list[_Arguments] = []
    modules: list[nn.Module] = []
    which = stage = first_stage = None
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if (name := frame.f_code.co_name) in _TELLING:
            if name in _ENDS:
                break
            if name == _private.MODULE_CALL:
                given = frame.f_locals
                if given["kwargs"] is part.opened_in:
                    break
                modules.append(given["self"])
                calls.append((given["args"], given["kwargs"]))
            elif name in _SCHEDULES:
                schedule = frame.f_locals["self"]
                part = _micro_batch(part, schedule, which)
                first_stage = (schedule, stage) if stage is not None and which == 0 else None
                break
            else:
                which = frame.f_locals[_private.MICRO_BATCH_IN[name]]
                stage = frame.f_locals["self"] if name == _private.STAGE_CALL else None
        frame = frame.f_back
    return Site(part, calls, [*modules, *(part.recomputes_in or ())], first_stage)
