"""Finds the stream, and the generator, from which an operator's call should draw."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tensorand.torch._call import Call
from tensorand.torch._session import sessions


def call_of(name: str, kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
    """`kind` is that of the kernel's device. None where the call is left alone."""
    for session in sessions[-1:]:
        if (source := session.source_for(kind)) is None:
            return None
        last = args[-1] if args and isinstance(args[-1], torch.Generator) else None
        for one in (*args, *kwargs.values()):
            if isinstance(one, Tensor) and (one.is_cuda if kind == "cuda" else one.is_cpu):
                return Call(session, source, name, one.device, kwargs.get("generator", last))
    return None
