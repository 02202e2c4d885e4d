"""The numbers that Inductor's code draws on a GPU.

It writes most random operators in terms of `rand`, `randn` and `randint`. Each of those gets a seed
from the graph's one draw on the card, and its values from Triton's generator.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

import tensorand
from tensorand.torch import _releases
from tensorand.torch._compat import stand_in as private
from tensorand.torch._session import sessions
from tensorand.torch._stand_in._marks import running

_aten = torch.ops.aten
_FOLLOWS_FUSION_FROM = (2, 13)
_SEEDS_STEP = 4  # by which the draw of the seeds moves the offset
_MOST_SEEDS = 8192  # The card's draw gives the same first ones, and moves as far, for any fewer.


def _bernoulli(tensor: Tensor, p: float = 0.5) -> Tensor:
    """Inductor's own rule would pass over a CPU tensor."""
    return tensor.copy_(torch.rand_like(tensor, dtype=torch.float32) < p)


_OWN_RULES: dict[Any, Callable[..., Any] | None] = {
    _aten.bernoulli_.float: _bernoulli,
    _aten.bernoulli.p: lambda tensor, p: _bernoulli(torch.empty_like(tensor), p),
    _aten.bernoulli_.Tensor: None,
    _aten.randint.default: lambda high, size, **options: _aten.randint.low(
        0, high, size, **options
    ),
}


def _why_refused(operator: Any) -> str | None:
    if running.card is None:
        return (
            "it draws on the CPU in a graph for the card, where a stand-in cannot give Inductor's "
            "numbers; draw outside the compiled function"
        )
    stream = sessions[-1].sources["cuda"].stream
    if operator is not _aten.randint.low and _releases.of(stream) >= _FOLLOWS_FUSION_FROM:
        return (
            "since PyTorch 2.13 its numbers depend on how Inductor fuses a card's kernels, which a "
            "stand-in cannot know; name an earlier release, as in torch-cuda@2.11:a100, or set "
            "TORCHDYNAMO_DISABLE=1 for the card's uncompiled run"
        )
    return None


def _triton(operator: Any, seed: int, args: tuple[Any, ...]) -> Tensor:
    generator = tensorand.Generator(seed, stream="triton")
    if operator is _aten.randint.low:
        low, high, size = args
        out = torch.empty(size, dtype=torch.int64, device="cpu")
        generator.randint(size, low, high, out=out)
    else:
        out = torch.empty(args[0], dtype=torch.float32, device="cpu")
        (generator.uniform if operator is _aten.rand.default else generator.normal)(out=out)
    return out


class InductorNumbers(private.DispatchMode):  # type: ignore[misc]
    """For one run of one graph."""

    supports_higher_order_operators = True

    def __init__(self, decompositions: dict[Any, Callable[..., Any]]) -> None:
        super().__init__()
        self._decompositions = decompositions
        self._seeds: dict[torch.device, Iterator[int]] = {}

    def _next_seed(self, card: torch.device) -> int:
        if card not in self._seeds:
            seeds = torch.randint(-(2**63), 2**63 - 1, [_MOST_SEEDS], device="cpu")
            self._seeds[card] = iter(seeds.numpy())
        return int(next(self._seeds[card])) % 2**64

    def _within(self, argument: Any) -> Any:
        def run(*args: Any) -> Any:
            with self:
                return argument(*args)

        return run if isinstance(argument, torch.fx.GraphModule) else argument

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if isinstance(operator, private.HigherOrderOperator):
            return operator(*map(self._within, args), **kwargs)
        if torch.Tag.nondeterministic_seeded not in operator.tags or kwargs.get("generator"):
            return operator(*args, **kwargs)
        if operator in (_aten.rand.default, _aten.randn.default, _aten.randint.low):
            if (refusal := _why_refused(operator)) or running.card is None:
                sessions[-1].refuse(f"torch.compile: {operator}: {refusal}")
                return operator(*args, **kwargs)
            default = torch.int64 if operator is _aten.randint.low else torch.get_default_dtype()
            values = _triton(operator, self._next_seed(running.card), args)
            return values.to(kwargs.get("dtype") or default)
        if rule := _OWN_RULES.get(operator, self._decompositions.get(operator)):
            with self:
                if (result := rule(*args, **kwargs)) is not NotImplemented:
                    return result
        return operator(*args, **kwargs)


def run_checkpointed(graph: torch.fx.GraphModule, *inputs: Any) -> Any:
    """Inductor would recompute it from the same seeds, so it need only be run once."""
    generator = torch.cuda.default_generators[torch.cuda.current_device()]
    offset = generator.get_offset()
    results = graph(*inputs)
    if generator.get_offset() - offset > _SEEDS_STEP:
        sessions[-1].refuse(
            "torch.compile: a card gives a checkpointed kernel that draws, such as attention with "
            "dropout, a generator of its own, which a stand-in does not follow"
        )
    return results
