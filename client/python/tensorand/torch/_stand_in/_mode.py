"""The torch function mode, which every call of PyTorch's passes through, and its threads."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._calls import Args, Function, Kwargs, call
from tensorand.torch._stand_in._cards import pretended
from tensorand.torch._stand_in._marks import mark_of, running
from tensorand.torch._stand_in._rules import RULES, rule


class _Mode(TorchFunctionMode):
    """PyTorch takes it off the stack during a call, so the function itself sees CPU tensors."""

    def __torch_function__(
        self, func: Function, types: Any, args: Args = (), kwargs: Kwargs | None = None
    ) -> Any:
        if not pretended:  # in a thread that has outlived the block
            return func(*args, **kwargs or {})
        return RULES.get(func, call)(func, args, kwargs or {})


MODE = _Mode()


def _is_on() -> bool:
    return private.count_modes() > 0 and private.mode_at(0) is MODE


def _switch(on: bool) -> None:
    """Ours is the lowest mode, so that the program's own see the card too."""
    if on != _is_on():
        stack = [private.pop_mode() for _ in range(private.count_modes())]
        for mode in reversed([*stack, MODE] if on else stack[:-1]):
            private.push_mode(mode)


@contextlib.contextmanager
def seeing_the_card(sees: bool = True) -> Iterator[None]:
    """For the program's code that PyTorch calls back, or (with False) for PyTorch's own."""
    before = _is_on(), running.card, running.is_followed
    _switch(sees)
    if sees:
        running.card, running.is_followed = None, True
    try:
        yield
    finally:
        _switch(before[0])
        running.card, running.is_followed = before[1:]


def seeing(function: Function) -> Function:
    def with_the_mode(*args: Any, **kwargs: Any) -> Any:
        with seeing_the_card():
            return function(*args, **kwargs)

    return with_the_mode


def not_seeing(function: Function) -> Function:
    def without_the_mode(*args: Any, **kwargs: Any) -> Any:
        with seeing_the_card(False):
            return function(*args, **kwargs)

    return without_the_mode


def as_one_call(function: Function) -> Function:
    """For code that takes no notice of modes, or too much."""

    def one_call(*args: Any, **kwargs: Any) -> Any:
        return not_seeing(call)(function, args, kwargs) if _is_on() else function(*args, **kwargs)

    return one_call


@rule(Tensor.__repr__)
def _describe(func: Function, args: Args, kwargs: Kwargs) -> Any:
    if mark_of(args[0]) is None:
        return func(*args, **kwargs)
    return seeing(private.describe)(*args, **kwargs)


@rule(Tensor.__format__)
def _format(func: Function, args: Args, kwargs: Kwargs) -> Any:
    if args[0].ndim == 0 or args[1]:
        return func(*args, **kwargs)
    return seeing(str)(args[0])


def modes() -> contextlib.AbstractContextManager[None]:
    """Gives the mode to new threads, and hides it from the parts of PyTorch that it would upset."""
    return private.replaced(
        run_thread=seeing(private.original("run_thread")),
        run_task=seeing(private.original("run_task")),  # A pool's threads may be older.
        # The default device's mode insists on being the lowest.
        enter_default_device=not_seeing(private.original("enter_default_device")),
        leave_default_device=not_seeing(private.original("leave_default_device")),
    )
