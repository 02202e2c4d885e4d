"""Gives a recomputation the draws of the first computation, in any thread and after the step."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from tensorand._intercept._imports import while_imported
from tensorand._intercept._patches import patched
from tensorand.torch._compat import steps as _private
from tensorand.torch._steps._site import locate
from tensorand.torch._steps._splits import split_at
from tensorand.torch._steps._state import Part, current_part, thread


class _Moment(NamedTuple):
    part: Part
    then: Part  # a copy, which nothing draws from


_moments = WeakTensorKeyDictionary()  # of the states that `get_rng_state` gave inside a step


def _now() -> _Moment | None:
    if (part := current_part()) is None:
        return None
    site = locate(part)
    then = site.part.branch(recomputes_in=tuple(site.modules), split=split_at(site))
    return _Moment(site.part, then)


def _from_now(function: Callable[..., Any]) -> Callable[..., Any]:
    if (moment := _now()) is None:
        return function

    def _recompute_in_step(*args: Any, **kwargs: Any) -> Any:
        before, thread.replay = thread.replay, (_private.current_backward(), moment.then.branch())
        try:
            return function(*args, **kwargs)
        finally:
            thread.replay = before

    return _recompute_in_step


def _go_back_to(moment: _Moment | None) -> None:
    part = current_part()
    if moment is not None and part is not None and locate(part).part is moment.part:
        moment.part.counts = dict(moment.then.counts)
    elif (backward := _private.current_backward()) != _private.NO_BACKWARD:
        thread.replay = moment and (backward, moment.then.branch())


@contextlib.contextmanager
def followed_recomputations() -> Iterator[None]:
    """PyTorch's own need not save a state. Other libraries' do, with the two functions here."""
    get_state, set_state = torch.get_rng_state, torch.set_rng_state

    @functools.wraps(get_state)
    def get_rng_state() -> Tensor:
        state = get_state()
        if (moment := _now()) is not None:
            _moments[state] = moment
        return state

    @functools.wraps(set_state)
    def set_rng_state(new_state: Tensor) -> None:
        set_state(new_state)
        _go_back_to(_moments.get(new_state))

    with (
        while_imported(_private.CHECKPOINT, lambda: _private.recomputing_with(_from_now)),
        patched(torch, get_rng_state=get_rng_state, set_rng_state=set_rng_state),
        patched(torch.random, get_rng_state=get_rng_state, set_rng_state=set_rng_state),
    ):
        yield
