"""Enters and leaves a block in which PyTorch draws from our streams."""

from __future__ import annotations

import contextlib
import multiprocessing.spawn
import os
import threading
from collections.abc import Iterator
from typing import Any, Literal

import torch

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError
from tensorand._intercept._patches import patched
from tensorand._remote._client import Client
from tensorand.torch._card import forget_cards
from tensorand.torch._compat import inductor
from tensorand.torch._kernels import replaced_kernels
from tensorand.torch._session import Session, sessions
from tensorand.torch._sources import source_of
from tensorand.torch._trace import Trace

_lock = threading.Lock()
_installed = contextlib.ExitStack()


class _Inherited:
    """Enters the parent's block in a spawned process, as it is unpickled there."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _enter, (sessions[-1],)


def _install() -> None:
    prepare = multiprocessing.spawn.get_preparation_data

    def prepare_child(name: str) -> dict[str, Any]:
        return {**prepare(name), "tensorand": _Inherited()}

    with contextlib.ExitStack() as stack:
        stack.enter_context(replaced_kernels())
        # Compiled graphs then call the random operators, and do not make numbers of their own.
        stack.enter_context(inductor.config.patch(fallback_random=True))
        stack.enter_context(patched(multiprocessing.spawn, get_preparation_data=prepare_child))
        if torch.distributed.is_available():
            from tensorand.torch._sharded import sharded_draws

            stack.enter_context(sharded_draws())
        _installed.push(stack.pop_all())


def _enter(session: Session) -> None:
    with _lock:
        if not sessions:
            _install()
        sessions.append(session)


def _leave(session: Session) -> None:
    with _lock:
        sessions.remove(session)
        forget_cards()
        if not sessions:
            _installed.close()


@contextlib.contextmanager
def use(
    stream: str | Client | None = None,
    *,
    cpu: str | Client | None = None,
    cuda: str | Client | None = None,
    unserved: Literal["raise", "warn"] = "raise",
    trace: str | os.PathLike[str] | None = None,
    run: str | None = None,
) -> Iterator[None]:
    """Makes PyTorch's random operators draw from a stream, in every thread and worker process.

    Args:
        stream: "native", "torch-cpu", "torch-cuda:CARD" or a Client, for CPU and CUDA tensors.
        cpu: The same for CPU tensors alone. A kind of device with no stream is left alone.
        cuda: The same for CUDA tensors alone.
        unserved: What an operator does that the stream cannot serve.
        trace: A file for each draw's recipe and calling line, which `tensorand diff` compares.
        run: With a Client, a name that the ranks of one job share, so that they draw alike.
    """
    if unserved not in ("raise", "warn"):
        raise _arguments.refusal("unserved", unserved, "'raise' or 'warn'")
    chosen = {"cpu": stream if cpu is None else cpu, "cuda": stream if cuda is None else cuda}
    sources = {kind: source_of(one, run) for kind, one in chosen.items() if one is not None}
    if not sources:
        raise InvalidArgumentError("stream: is required, unless cpu= or cuda= is given")
    if chosen["cpu"] is chosen["cuda"]:
        sources["cuda"] = sources["cpu"]
    session = Session(sources, unserved == "warn", None if trace is None else Trace(trace))
    _enter(session)
    try:
        yield
    finally:
        _leave(session)
