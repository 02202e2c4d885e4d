"""Refuses the draws of a step that would silently depend on the layout, or repeat others."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from tensorand.torch import _agreement, _compat
from tensorand.torch._call import Call
from tensorand.torch._compat.steps import IS_REPLICA, NO_BACKWARD, current_backward
from tensorand.torch._errors import UnservedError
from tensorand.torch._steps._axes import UnclearError, UnclearSplitError
from tensorand.torch._steps._site import Site, locate
from tensorand.torch._steps._state import Part, open_steps

# For each schedule, the step in which its stages are compared, and the name that they do it under.
_pipelines: weakref.WeakKeyDictionary[Any, tuple[int, str]] = weakref.WeakKeyDictionary()


def _subject(path: str | None) -> str:
    if not path:
        return "the training loop" if path is None else "the model"
    return f'the module "{path[1:]}"'


def _advice(shape: Sequence[int], rows: int, cause: UnclearError) -> list[tuple[str, str]]:
    """Each is a case, and the arguments of `declare` for it."""
    names = ["_"] * len(shape)
    none = "If it has no batch", f'"{" ".join(names)}"'
    if rows in shape:
        names[shape.index(rows)] = "batch"
    elif shape and rows and shape[0] % rows == 0:
        names[0] = "(batch _)"
    else:
        return [none]
    if isinstance(cause, UnclearSplitError):
        names[1 if len(shape) == 4 else -1] = "split"
        case = "Name its dimensions, and give the indices that this rank holds, as in"
        return [(case, f'"{" ".join(names)}", split=range(start, stop)')]
    return [("Name its dimensions, as in", f'"{" ".join(names)}"'), none]


def unclear(operator: str, site: Site, shape: Sequence[int], cause: UnclearError) -> UnservedError:
    path, form = site.path, "with tensorand.torch.declare({})"
    if path is not None:
        module = f'model.get_submodule("{path[1:]}")' if path else "model"
        form = f"tensorand.torch.declare({module}, {{}})"
    advice = _advice(shape, len(site.part.rows), cause)
    return UnservedError(
        f"{operator}: {_subject(path)} makes a draw of the shape {tuple(shape)}, whose place in "
        f"the whole batch is unclear: {cause}."
        + "".join(f"\n{case}: {form.format(arguments)}" for case, arguments in advice)
    )


def check_repeatable(call: Call, part: Part) -> None:
    if call.device.type == "cuda" and _compat.is_capturing():
        raise UnservedError(f"{call.operator}: a CUDA graph would repeat this step's draws")
    if part.recomputes_in is None and torch.default_generator.initial_seed() != part.step.seed:
        raise UnservedError(
            f"{call.operator}: the seed was changed inside the step; for numbers of another seed, "
            "pass generator="
        )


def check_stray(operator: str) -> None:
    """For a draw that is in no step, but may be meant for one that is open."""
    for step in open_steps[:]:
        if current_backward() != NO_BACKWARD:
            raise UnservedError(
                f"{operator}: inside a step, a backward pass may draw only what it recomputes, "
                "with torch.utils.checkpoint or after torch.set_rng_state"
            )
        site = locate(Part(step, (), ()))
        if site.path is not None or any(getattr(one, IS_REPLICA, False) for one in site.modules):
            subject = _subject(site.path or "")
            raise UnservedError(f"{operator}: {subject} draws in another thread than its step's")


def check_stages(site: Site, count: int) -> None:
    """Stages that number their layers afresh would give two layers one mask."""
    if site.stage is None or not _agreement.has_other_ranks():
        return
    (schedule, stage), number = site.stage, site.part.step.number
    if schedule not in _pipelines:
        first_rank = dist.get_process_group_ranks(stage.group or dist.group.WORLD)[0]
        _pipelines[schedule] = number, _agreement.next_round(f"stages/{first_rank}/{number}")
    checked_in, name = _pipelines[schedule]
    own = str(stage.stage_index)
    if (
        checked_in == number
        and (other := _agreement.first_said(f"{name}/{site.path}/{count}", own)) != own
    ):
        raise UnservedError(
            f"step: {_subject(site.path)} draws in the pipeline's stages {other} and {own}; a "
            "module that draws must be in one stage, under the name that it has in the whole model"
        )
