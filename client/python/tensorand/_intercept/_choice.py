"""What a user has asked of a block or a run. A child process is sent this, and nothing else."""

from __future__ import annotations

import os
import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError
from tensorand._intercept._report import Report
from tensorand._intercept._trace import Trace

if TYPE_CHECKING:
    from tensorand._remote import Client

_CARDS = ("torch-cuda",)


@dataclass(frozen=True)
class Served:
    """A server's generator."""

    client: Client
    stream: str
    run: str  # Processes that share it draw alike from equal seeds.
    is_named: bool  # by the user, so that ranks on other machines share it too


@dataclass(frozen=True, eq=False)
class Choice:
    streams: dict[str, str | Served]  # for "cpu" and "cuda"; a kind with none is left alone
    stands_in: bool = False  # whether the program should see a GPU where there is none
    warn_only: bool = False
    trace: Trace | None = None
    report: Report | None = None


def is_card(stream: object) -> bool:
    return isinstance(stream, str) and stream.startswith(_CARDS)


def _checked(stream: Any, run: str | None) -> str | Served:
    if isinstance(stream, str):
        return stream
    from tensorand._remote import Client  # Slow, unless the caller has one already.

    if not isinstance(stream, Client):
        raise _arguments.refusal("stream", stream, "a stream's name or a Client")
    return Served(stream, stream.get_state().stream, run or secrets.token_hex(16), bool(run))


def choose(
    stream: str | Client | None = None,
    *,
    cpu: str | Client | None = None,
    cuda: str | Client | None = None,
    unserved: str = "raise",
    trace: str | os.PathLike[str] | None = None,
    run: str | None = None,
    stands_in: bool = False,
    report: Report | None = None,
) -> Choice:
    """Checks the arguments of `use`, and empties the trace."""
    if unserved not in ("raise", "warn"):
        raise _arguments.refusal("unserved", unserved, "'raise' or 'warn'")
    given = {"cpu": stream if cpu is None else cpu, "cuda": stream if cuda is None else cuda}
    checked = {id(one): _checked(one, run) for one in given.values() if one is not None}
    if not checked and trace is None:
        raise InvalidArgumentError("stream: is required, unless cpu= or cuda= is given")
    streams = {kind: checked[id(one)] for kind, one in given.items() if one is not None}
    traced = Trace.innermost() if trace is None else Trace(trace)
    return Choice(streams, stands_in, unserved == "warn", traced, report)


def choose_for_program(stream: str | Client | None = None, **options: Any) -> Choice:
    """As `tensorand run` reads its flags: a card's stream stands in for that card."""
    if is_card(stream) and options.get("cuda") is None:
        options.update(cuda=stream, stands_in=True)
        stream = None
    return choose(stream, **options)
