"""Opens a step, and keeps in place what steps need of PyTorch."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import nn

from tensorand._core import _arguments
from tensorand._core._errors import FailedPreconditionError
from tensorand._intercept._imports import while_imported
from tensorand.torch import _agreement, _unserved
from tensorand.torch._compat import steps as _private
from tensorand.torch._session import sessions
from tensorand.torch._sources import Counter
from tensorand.torch._steps._patterns import indices_of
from tensorand.torch._steps._recomputation import followed_recomputations
from tensorand.torch._steps._site import locate
from tensorand.torch._steps._state import Part, Step, current_part, open_steps, thread


def _is_on_native() -> bool:
    sources = [session.sources.get(kind) for session in sessions[-1:] for kind in ("cpu", "cuda")]
    return {isinstance(one, Counter) and one.name for one in sources} == {"native"}


def _roots(model: nn.Module | Iterable[nn.Module]) -> list[nn.Module]:
    roots = list(model) if isinstance(model, list | tuple) else [model]
    if not roots or not all(isinstance(one, nn.Module) for one in roots):
        raise _arguments.refusal("model", model, "a Module, or a list of a pipeline's stages")
    return roots  # type: ignore[return-value]


def _number(n: int) -> int:
    try:
        return operator.index(n)
    except TypeError:
        raise _arguments.refusal("n", n, "an integer") from None


@contextlib.contextmanager
def step(model: nn.Module | list[nn.Module], n: int, *, rows: Iterable[int]) -> Iterator[None]:
    """Gives this thread the same random numbers however the batch and the model are split.

    In the block, a value depends only on the seed, on `n`, on the name of the module that draws it
    and how many draws that has made here, and on its place in the whole batch. It needs
    `use("native")`. A draw with its own `generator=` is left to that.

    Args:
        model: What names the modules. It may be wrapped or sharded, or be a pipeline's stages.
        n: The number of the training step.
        rows: For each sample that the block works on, its index in the step's whole batch.
    """
    if not _is_on_native():
        raise FailedPreconditionError(
            'step: needs `native` on every device; call it inside tensorand.torch.use("native")'
        )
    if thread.block is not None:
        raise FailedPreconditionError("step: another step is open in this thread")
    opened = Step(_roots(model), _number(n), torch.initial_seed())
    part = Part(opened, indices_of("rows", rows), thread.declared)
    part.opened_in = locate(part).call_at(0)
    _agreement.check_seed("step", opened.seed, "all", opened.number)
    open_steps.append(opened)
    thread.block = part
    try:
        yield
    finally:
        thread.block = None
        open_steps.remove(opened)


def _draws(operator: Any, args: Any, kwargs: Any) -> bool:
    is_random = torch.Tag.nondeterministic_seeded in getattr(operator, "tags", ())
    return is_random and _unserved.drawing_test(operator)(args, kwargs)


def _draws_between_graphs() -> contextlib.AbstractContextManager[None]:
    """A graph has no trace of the modules' calls, so inside a step it must not hold a draw."""
    why = "inside tensorand.torch.step, draws and DTensor.to_local run between graphs"
    return _private.breaking_graphs(lambda: current_part() is not None, _draws, why)


@contextlib.contextmanager
def followed_steps() -> Iterator[None]:
    with (
        _agreement.checked_seeds(),
        followed_recomputations(),
        while_imported(_private.DYNAMO_UTILS, _draws_between_graphs),
    ):
        yield
