"""Enters and leaves a block in which PyTorch draws from our streams."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Literal

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError
from tensorand._intercept._choice import Choice, choose, is_card
from tensorand._intercept._sessions import Block, Context
from tensorand.torch import _releases

if TYPE_CHECKING:
    from tensorand._remote import Client


def entered(choice: Choice) -> Context:
    _releases.require(_releases.OLDEST, "running on a stream")
    cpus, gpus = (str(choice.streams.get(kind)) for kind in ("cpu", "cuda"))
    if gpus.startswith("paddle-cpu") and cpus != gpus:
        raise InvalidArgumentError(
            "cuda: paddle-cpu is kept in the CPU's generator, so the CPU must have that stream too"
        )
    # An older release cannot import these.
    from tensorand.torch._interception import drawing_as
    from tensorand.torch._self_test import self_test

    self_test(choice, drawing_as)
    return drawing_as(choice)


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
        stream: "native", "torch-cpu", "torch-cuda:CARD", "paddle-cpu", "paddle-gpu:CARD" or a
            Client, for tensors on any device.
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


def stand_in(
    card: str,
    *,
    unserved: Literal["raise", "warn"] = "raise",
    trace: str | os.PathLike[str] | None = None,
) -> Block:
    """Gives a program the draws that it would make on a machine with that card.

    Where there is no GPU, the program sees one. Draws on the CPU stay PyTorch's own. Use the result
    as that of `use`, which also has the other arguments.

    Args:
        card: As in "a100" or "NVIDIA H200", or a stream's name, as in "torch-cuda@2.11:a100".
    """
    if not isinstance(card, str):
        raise _arguments.refusal("card", card, "a card's name")
    stream = card if is_card(card) else f"torch-cuda:{card}"
    chooser = functools.partial(choose, cuda=stream, stands_in=True, unserved=unserved, trace=trace)
    return Block("torch", chooser, entered)


def stop() -> None:
    """Switches off what `start` switched on, if anything."""
    Block.stop("torch")
