"""Checks a PyTorch that is newer than any we know, before a program relies on it."""

from __future__ import annotations

import functools
from collections.abc import Callable

import torch
from torch import Tensor

import tensorand
from tensorand._core._errors import FailedPreconditionError
from tensorand._core._warnings import warn
from tensorand._intercept._choice import Choice
from tensorand._intercept._sessions import Context
from tensorand.torch import _positions, _releases
from tensorand.torch._engines import CPU
from tensorand.torch._errors import UnservedWarning
from tensorand.torch._stand_in import has_real_gpu

_Enter = Callable[[Choice], Context]
_SEED, _SIZE = 2026, 3000  # too long a draw to be left to PyTorch's kernel

# Each takes a float32 tensor of values between 0 and 1, which it may overwrite.
_CALLS: dict[str, Callable[[Tensor], Tensor]] = {
    "uniform_": lambda x: x.uniform_(-1, 3),
    "normal_": lambda x: x.normal_(),
    "uniform_ in bfloat16": lambda x: x.bfloat16().uniform_(),
    "normal_ in float16": lambda x: x.half().normal_(),
    "random_": lambda x: x.long().random_(999),
    "bernoulli_": lambda x: x.bernoulli_(0.3),
    "bernoulli": torch.bernoulli,
    "exponential_": lambda x: x.exponential_(),
    "multinomial": lambda x: torch.multinomial(x, 1),
    "randperm": lambda x: torch.randperm(len(x), device=x.device),
    "dropout": lambda x: torch.nn.functional.dropout(x, 0.3) != 0,
    "trunc_normal_": torch.nn.init.trunc_normal_,
}


def _draws(device: torch.device, call: Callable[[Tensor], Tensor]) -> list[list[float]]:
    """The call's values and the next draw's, and then that again from a saved state."""
    generator = _positions.default_generator(device)
    before = generator.get_state()
    try:
        generator.manual_seed(_SEED)
        drawn = [call(torch.linspace(0.1, 0.9, _SIZE, dtype=torch.float32, device=device))]
        saved = generator.get_state()
        for _ in range(2):
            drawn.append(torch.rand(4, dtype=torch.float32, device=device))
            generator.set_state(saved)
        return [one.tolist() for one in drawn]
    finally:
        generator.set_state(before)


def _failure(what: str, advice: str) -> FailedPreconditionError:
    return FailedPreconditionError(
        f"torch: {torch.__version__} is newer than this Tensorand knows, and {what}; {advice}"
    )


@functools.cache
def _check_interception(enter: _Enter) -> None:
    generator = tensorand.Generator(_SEED)
    first, then = generator.uniform(_SIZE, -1, 3).tolist(), generator.uniform(4).tolist()
    with enter(Choice({"cpu": "native"})):
        if _draws(CPU, _CALLS["uniform_"]) != [first, then, then]:
            raise _failure("its draws do not follow the stream", "upgrade Tensorand")


@functools.cache
def _check_numbers(enter: _Enter, name: str) -> None:
    newest = f"{name}@{_releases.text_of(_releases.NEWEST)}"
    if name == "torch-cpu":
        device, stream = CPU, newest
    elif has_real_gpu() and torch.version.cuda:
        device = torch.device("cuda", torch.cuda.current_device())
        card = torch.cuda.get_device_properties(device)
        stream = f"{newest}:{card.multi_processor_count}x{card.max_threads_per_multi_processor}"
    else:
        warn(
            UnservedWarning,
            f"PyTorch {torch.__version__} is newer than this Tensorand knows, and there is no card "
            f"to compare with; the numbers are those of {newest}",
        )
        return
    with enter(Choice({})):
        its_own = {what: _draws(device, call) for what, call in _CALLS.items()}
    with enter(Choice({device.type: stream})):
        changed = [what for what, call in _CALLS.items() if _draws(device, call) != its_own[what]]
    if changed:
        raise _failure(
            f"it has other numbers for {', '.join(changed)}",
            f"upgrade Tensorand, or name a release, as in {newest}",
        )


def self_test(choice: Choice, enter: _Enter) -> None:
    """A bare name promises the installed release's numbers. Any other needs only our kernels."""
    if _releases.INSTALLED <= _releases.NEWEST:
        return
    _check_interception(enter)
    for stream in choice.streams.values():
        if isinstance(stream, str) and _releases.is_bare(stream):
            _check_numbers(enter, stream.partition(":")[0])
