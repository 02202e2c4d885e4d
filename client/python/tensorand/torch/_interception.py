"""Everything that is changed in PyTorch while a block is open."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch

from tensorand._core._warnings import warn
from tensorand._intercept._choice import Choice
from tensorand._intercept._imports import while_imported
from tensorand._intercept._sessions import Context, Sessions
from tensorand.torch import _other_devices
from tensorand.torch._attention import answering_as
from tensorand.torch._card import forget_cards
from tensorand.torch._compiled import compiled_draws
from tensorand.torch._errors import UnservedWarning
from tensorand.torch._graphs import capturable
from tensorand.torch._kernels import replaced_kernels
from tensorand.torch._session import Session, sessions
from tensorand.torch._stand_in import has_real_gpu, pretend
from tensorand.torch._steps import followed_steps
from tensorand.torch._truncated_normal import truncated_normals


def _sharded_draws() -> Context:
    from tensorand.torch._sharded import sharded_draws

    return sharded_draws()


def _lower_right_attention() -> Context:
    from tensorand.torch._attention._lower_right import lower_right_attention

    return lower_right_attention()


@contextlib.contextmanager
def _intercepted() -> Iterator[None]:
    with (
        replaced_kernels(),
        capturable(),
        _other_devices.other_devices(),
        truncated_normals(),
        compiled_draws(),
        followed_steps(),
        while_imported("torch.nn.attention.bias", _lower_right_attention),
    ):
        yield


@contextlib.contextmanager
def _while_innermost(session: Session) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        stack.callback(forget_cards)
        if session.pretended is not None:
            stack.enter_context(answering_as(session.pretended.stream))
        if not session.stands_in:  # A card's run has PyTorch's own rule for a shard's numbers.
            stack.enter_context(while_imported("torch.distributed.tensor", _sharded_draws))
        yield


_sessions = Sessions(sessions, _intercepted, _while_innermost)


@contextlib.contextmanager
def drawing_as(choice: Choice) -> Iterator[None]:
    needs_a_gpu = list(choice.streams) == ["cuda"] and not choice.stands_in
    if needs_a_gpu and not (torch.cuda.device_count() or _other_devices.is_present()):
        warn(
            UnservedWarning,
            "cuda: there is no GPU, so nothing will draw from this stream; "
            "stand_in makes the program see one",
        )
    pretends = choice.stands_in and not has_real_gpu()
    session = Session(choice, pretends)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_sessions.holding(session))
        if pretends:
            stack.enter_context(pretend(str(choice.streams["cuda"])))
        if session.watch is not None:  # Each device would have a seed of its own.
            torch.manual_seed(session.watch.seed)
        yield
