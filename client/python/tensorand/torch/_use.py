"""Enters and leaves a block in which PyTorch draws from our streams."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from tensorand._intercept._choice import Choice, choose
from tensorand._intercept._imports import while_imported
from tensorand._intercept._sessions import Block, Context, Sessions
from tensorand.torch._card import forget_cards
from tensorand.torch._kernels import replaced_kernels
from tensorand.torch._session import Session, sessions

if TYPE_CHECKING:
    from tensorand._remote import Client


def _sharded_draws() -> Context:
    from tensorand.torch._sharded import sharded_draws

    return sharded_draws()


def _compiled_draws() -> Context:
    from tensorand.torch._compat import inductor

    patch: Context = inductor.config.patch(fallback_random=True)
    return patch


@contextlib.contextmanager
def _intercepted() -> Iterator[None]:
    with (
        replaced_kernels(),
        _compiled_draws(),
        while_imported("torch.distributed.tensor", _sharded_draws),
    ):
        yield


_sessions = Sessions(sessions, _intercepted)


@contextlib.contextmanager
def entered(choice: Choice) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        stack.callback(forget_cards)
        stack.enter_context(_sessions.holding(Session(choice)))
        yield


def use(
    stream: str | Client | None = None,
    *,
    cpu: str | Client | None = None,
    cuda: str | Client | None = None,
    unserved: Literal["raise", "warn"] = "raise",
    trace: str | os.PathLike[str] | None = None,
    run: str | None = None,
) -> Block:
    """Makes PyTorch's random operators draw from a stream, in every thread and child process.

    Use the result in a `with` statement or as a decorator, or call its `start`.

    Args:
        stream: "native", "torch-cpu", "torch-cuda:CARD" or a Client, for tensors on any device.
        cpu: The same for CPU tensors alone. A kind of device with no stream is left alone.
        cuda: The same for the tensors of a GPU alone.
        unserved: What an operator does that the stream cannot serve.
        trace: A file for each draw's recipe and calling line, which `tensorand diff` compares.
        run: With a Client, a name that the ranks of one job share, so that they draw alike.
    """
    chooser = functools.partial(
        choose, stream, cpu=cpu, cuda=cuda, unserved=unserved, trace=trace, run=run
    )
    return Block("torch", chooser, entered)


def stop() -> None:
    """Switches off what `start` switched on, if anything."""
    Block.stop("torch")
