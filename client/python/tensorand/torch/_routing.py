"""Finds the stream, and the generator, from which an operator's call should draw."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand.torch._call import Call
from tensorand.torch._compat import DisableTorchFunction
from tensorand.torch._engines import CPU
from tensorand.torch._session import sessions
from tensorand.torch._stand_in import card_generator, card_of

_PLAIN = frozenset([int, float, bool, Tensor])  # Asking whether these are generators is slow.


class _Host(threading.local):
    works_for_a_gpu = False


host = _Host()


@contextlib.contextmanager
def as_on_a_gpu() -> Iterator[None]:
    """In this thread, CPU tensors draw from the stream that was chosen for a GPU."""
    before, host.works_for_a_gpu = host.works_for_a_gpu, True
    try:
        yield
    finally:
        host.works_for_a_gpu = before


def call_of(name: str, kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
    """`kind` is "cpu" for the CPU's kernel, and else "cuda". None where the call is left alone."""
    on_cpu = kind == "cpu"
    for like in (*args, *kwargs.values()) if kwargs else args:
        if isinstance(like, Tensor) and like.is_cpu == on_cpu:
            break
    else:
        return None
    try:
        session = sessions[-1]
    except IndexError:  # Another thread has ended the block.
        return None
    generator = kwargs.get("generator")
    if len(args) > 1 and type(args[-1]) not in _PLAIN and isinstance(args[-1], torch.Generator):
        generator = args[-1]
    if session.pretended and (card := card_of(like)) is not None:
        kind, generator = "cuda", card_generator(card, generator)
    elif generator and session.stands_in and generator.device.type != like.device.type:
        return None  # PyTorch refuses it, as it would on the named card.
    source = session.source_for("cuda" if host.works_for_a_gpu else kind)
    if source is None:
        return None
    if generator is not None or not on_cpu:
        return Call(session, source, name, like.device, generator)
    if (call := source.calls.get(name)) is None or call.session is not session:
        call = source.calls[name] = Call(session, source, name, CPU, None)
    return call


def call_for(name: str, tensor: Tensor) -> Call | None:
    """For a draw from the default generator, wherever `tensor` is."""
    with DisableTorchFunction():
        return call_of(name, "cpu" if tensor.is_cpu else "cuda", (tensor,), {})
