"""Finds the stream, and the generator, from which an operator's call should draw."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand.torch._call import Call
from tensorand.torch._session import sessions
from tensorand.torch._stand_in import card_generator, card_of


class _Host(threading.local):
    works_for_a_gpu = False


_host = _Host()


@contextlib.contextmanager
def as_on_a_gpu() -> Iterator[None]:
    """In this thread, CPU tensors draw from the stream that was chosen for a GPU."""
    before, _host.works_for_a_gpu = _host.works_for_a_gpu, True
    try:
        yield
    finally:
        _host.works_for_a_gpu = before


def call_of(name: str, kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
    """`kind` is "cpu" for the CPU's kernel, and else "cuda". None where the call is left alone."""
    for session in sessions[-1:]:
        for one in (*args, *kwargs.values()):
            if isinstance(one, Tensor) and one.is_cpu == (kind == "cpu"):
                last = args[-1] if args and isinstance(args[-1], torch.Generator) else None
                generator = kwargs.get("generator", last)
                if session.pretended and (card := card_of(one)) is not None:
                    kind, generator = "cuda", card_generator(card, generator)
                elif session.stands_in and generator and generator.device.type != one.device.type:
                    return None  # PyTorch refuses it, as it would on the named card.
                source = session.source_for("cuda" if _host.works_for_a_gpu else kind)
                if source is None:
                    return None
                return Call(session, source, name, one.device, generator)
    return None
