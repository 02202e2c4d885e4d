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
from tensorand.torch._stand_in._generator import card_generator
from tensorand.torch._stand_in._marks import running

_aten = torch.ops.aten
_FOLLOWS_FUSION_FROM = (2, 13)
_SEEDS_STEP = 4  # by which the draw of the seeds moves the offset
_MOST_SEEDS = 8192  # The card's draw gives the same first ones, and moves as far, for any fewer.


def _bernoulli(tensor: Tensor, p: float = 0.5) -> Tensor:
    """Inductor's own rule would pass over a CPU tensor."""
    return tensor.copy_(torch.rand_like(tensor, dtype=torch.float32) < p)


def _dropout(x: Tensor, p: float, train: bool | None) -> Any:
    """Its kernel never rounds the uniforms to 16 bits, whatever its rule says."""
    if not (train and 0 < p < 1):
        return NotImplemented
    mask = torch.rand_like(x, dtype=torch.promote_types(x.dtype, torch.float32)) > p
    return mask * x * (1 / (1 - p)), mask


def _exponential(tensor: Tensor, rate: float = 1.0) -> Tensor:
    """The rule of the releases that are served. From 2.16 the installed one is another."""
    uniforms = torch.rand_like(tensor, dtype=torch.promote_types(tensor.dtype, torch.float32))
    logarithms = uniforms.log().clamp(max=-torch.finfo(uniforms.dtype).eps / 2)
    return tensor.copy_(logarithms * (-1 / rate))


_OWN_RULES: dict[Any, Callable[..., Any] | None] = {
    _aten.native_dropout.default: _dropout,
    _aten.bernoulli_.float: _bernoulli,
    _aten.bernoulli.p: lambda tensor, p: _bernoulli(torch.empty_like(tensor), p),
    _aten.bernoulli_.Tensor: None,
    _aten.exponential_.default: _exponential,
    _aten.exponential.default: lambda tensor, *rate: _exponential(torch.empty_like(tensor), *rate),
    _aten.randint.default: lambda high, size, **rest: _aten.randint.low(0, high, size, **rest),
}
_FROM_TRITON = (_aten.rand.default, _aten.randn.default, _aten.randint.low)
# Up to 2.11 Inductor calls these as they are, whatever the installed release's rules say.
_REWRITTEN_LATER = (_aten.uniform, _aten.uniform_, _aten.normal, _aten.normal_)


def _why_refused(operator: Any) -> str | None:
    release = _releases.of(sessions[-1].sources["cuda"].stream)
    if running.card is None and "attention" not in operator.name():
        return (
            "it draws on the CPU in a graph for the card, where a stand-in cannot give Inductor's "
            "numbers; draw outside the compiled function"
        )
    if (operator in _FROM_TRITON[:2] and release >= _FOLLOWS_FUSION_FROM) or (
        operator.overloadpacket in _REWRITTEN_LATER and release > (2, 11)
    ):
        return (
            f"in PyTorch {_releases.text_of(release)} its numbers depend on how Inductor fuses a "
            "card's kernels, which a stand-in cannot know; name an earlier release, as in "
            "torch-cuda@2.11:a100, or set TORCHDYNAMO_DISABLE=1 for the card's uncompiled run"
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
        self._draws: list[str] = []  # of the card's own generator

    def _count(self, name: str) -> None:
        """Inductor keeps the order of its seeds and of attention, but not that of other draws."""
        self._draws.append(name)
        if len(self._draws) > 1 and (others := set(self._draws) - {"seeds", "attention"}):
            sessions[-1].refuse(
                f"torch.compile: {min(others)}: Inductor may move it past the graph's other draws; "
                "use rand, randn or randint, or draw outside the compiled function"
            )

    def _next_seed(self, card: torch.device) -> int:
        if card not in self._seeds:
            self._count("seeds")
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
        card, packet = running.card, operator.overloadpacket
        if refusal := _why_refused(operator):
            sessions[-1].refuse(f"torch.compile: {operator}: {refusal}")
        if refusal or card is None:
            return operator(*args, **kwargs)
        if operator in _FROM_TRITON:
            default = torch.int64 if operator is _aten.randint.low else torch.get_default_dtype()
            return _triton(operator, self._next_seed(card), args).to(kwargs.get("dtype") or default)
        rule = _OWN_RULES.get(operator, self._decompositions.get(operator))
        if rule and packet not in _REWRITTEN_LATER:
            with self:
                if (result := rule(*args, **kwargs)) is not NotImplemented:
                    return result
        offset = card_generator(card, None).get_offset()
        result = operator(*args, **kwargs)
        if card_generator(card, None).get_offset() != offset:
            if "rrelu" in packet.__name__:
                sessions[-1].refuse("torch.compile: rrelu: Inductor's slopes are not eager's")
            self._count(packet.__name__)
        return result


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
