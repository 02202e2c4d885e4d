"""Enters and leaves a block in which Paddle draws from our streams."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Literal

from tensorand._intercept._choice import Choice, choose
from tensorand._intercept._sessions import Block, Context

if TYPE_CHECKING:
    from tensorand._remote import Client


def entered(choice: Choice) -> Context:
    import paddle  # noqa: F401 - First, because under `run` its import calls this function.

    from tensorand.paddle._interception import drawing_as

    return drawing_as(choice)


def use(
    stream: str | Client,
    *,
    unserved: Literal["raise", "warn"] = "raise",
    trace: str | os.PathLike[str] | None = None,
    run: str | None = None,
) -> Block:
    """Makes Paddle's random operators draw from a stream, in every thread and child process.

    Use the result in a `with` statement or as a decorator, or call its `start`.

    Args:
        stream: "paddle-cpu", "paddle-gpu:CARD", "native", "torch-cpu", "torch-cuda:CARD" or a
            Client.
        unserved: What an operator does that the stream cannot serve.
        trace: A file for each draw's recipe and calling line, which `tensorand diff` compares.
        run: With a Client, a name that the ranks of one job share, so that they draw alike.
    """
    chooser = functools.partial(choose, stream, unserved=unserved, trace=trace, run=run)
    return Block("paddle", chooser, entered)


def stop() -> None:
    """Switches off what `start` switched on, if anything."""
    Block.stop("paddle")
