"""Single calls of random operators, each a function of plain arguments, a dtype and a device."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Shape = list[int]


def ramp(shape: Shape, transposed: bool = False, **where: Any) -> Tensor:
    """Multiples of 1/128 in (0, 1): exact in every float dtype, on every device."""
    values = ((torch.arange(math.prod(shape)) * 37 % 127 + 1) / 128).reshape(shape).to(**where)
    return values.t() if transposed else values


def repeated(values: list[float], times: int, **where: Any) -> Tensor:
    return torch.tensor(values, **where).repeat(times)


def attention_mask(
    shape: Shape,
    p: float,
    kernel: str,
    causal: bool = False,
    key_heads: int = 0,
    masked: bool = False,
    **where: Any,
) -> Tensor:
    """Which weights dropout kept. Every score is 0, and the values are an identity matrix.

    Keys past the width take further passes from the same position, with that matrix shifted.
    """
    batch, heads, queries, keys, width = shape
    query = torch.zeros(batch, heads, queries, width, requires_grad=True, **where)
    mask = (torch.arange(keys, device=query.device) % 7 != 3).repeat(queries, 1) if masked else None
    state = torch.cuda.get_rng_state()
    parts = []
    for columns in torch.eye(keys, math.ceil(keys / width) * width, **where).split(width, dim=1):
        values = columns.repeat(batch, key_heads or heads, 1, 1)
        torch.cuda.set_rng_state(state)
        with sdpa_kernel(getattr(SDPBackend, kernel)):
            parts.append(
                functional.scaled_dot_product_attention(
                    query, values * 0, values, mask, p, causal, enable_gqa=key_heads > 0
                )
            )
    return torch.cat(parts, dim=-1)[..., :keys] != 0


def attention_operands(
    form: str, width: int, lengths: Shape, mask: str, key_heads: int, training: bool, **where: Any
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The query, key, value and mask on which a kernel is chosen: two batches of four heads."""

    def operand(heads: int, length: int, width: int) -> Tensor:
        tensor = torch.empty(2, heads, length, width, requires_grad=training, **where)
        if form == "heads_inside":
            return tensor.view(2, length, heads, width).transpose(1, 2)
        if form == "width_outside":
            return tensor.view(2, heads, width, length).mT
        return tensor[0] if form == "no_batch" else tensor

    query, key = operand(4, lengths[0], width), operand(key_heads, lengths[1], width)
    value = operand(key_heads, lengths[1], width // 2 if form == "narrow_values" else width)
    bias = None
    if mask == "boolean":
        bias = torch.ones(lengths, dtype=torch.bool, device=query.device)
    elif mask in ("additive", "learned"):
        bias = torch.zeros(lengths, requires_grad=mask == "learned", **where)
    return query, key, value, bias


def recurrent_mask(
    shape: Shape,
    p: float,
    cell: str = "RNN",
    layers: int = 2,
    directions: int = 1,
    batch_first: bool = False,
    lengths: list[int] | None = None,
    **where: Any,
) -> Tensor:
    """What every dropout between the layers kept, in the shape of the output or its packed data.

    Each layer's output is positive just where its input is, and forgets the steps before.
    """
    width = shape[-1]
    rnn = getattr(nn, cell)(
        width, width, layers, dropout=p, bidirectional=directions == 2, batch_first=batch_first
    )
    for name, weight in rnn.named_parameters():
        gates = weight.data.zero_().split(width)
        if name.startswith("weight_ih"):
            candidate = gates[0 if cell == "RNN" else 2]
            half = candidate[:, -width:] if name.endswith("reverse") else candidate[:, :width]
            half.copy_(torch.eye(width))
        elif name.startswith("bias_ih") and cell != "RNN":
            gates[1].fill_(-50)
    ones = torch.ones(shape, **where)
    inputs = nn.utils.rnn.pack_padded_sequence(ones, lengths, batch_first) if lengths else ones
    return rnn.to(**where)(inputs)[0].data > 1e-3


def recurrent_state(seed: int, **where: Any) -> Tensor:
    """The generators that cuDNN keeps for recurrent dropout, as 32-bit words."""
    return torch._cudnn_init_dropout_state(0.5, True, seed, **where).view(torch.int32)


def two_tiers(count: int, **where: Any) -> Tensor:
    """The small weights come after a sum so large that float32 drops them."""
    weights = torch.cat([torch.ones(70_000, **where), torch.full((50_000,), 0.002, **where)])
    return torch.multinomial(weights.repeat(2, 1), count, replacement=True)


COMPILED: dict[str, Callable[[Tensor], Tensor]] = {
    "rand": lambda x: torch.rand(x.shape, dtype=x.dtype, device=x.device),
    "randn": lambda x: torch.randn(x.shape, dtype=x.dtype, device=x.device),
    "randint": lambda x: torch.randint(-5, 1000, x.shape, device=x.device),
    "randint_wide": lambda x: torch.randint(2**50, x.shape, device=x.device),
    "rand_like": lambda x: torch.rand_like(x),
    "dropout": lambda x: functional.dropout(x, 0.3),
    "bernoulli": lambda x: torch.bernoulli(x),
    "uniform": lambda x: x.clone().uniform_(-1, 3),
    "normal": lambda x: x.clone().normal_(1, 2),
    "exponential": lambda x: x.clone().exponential_(),
    "randperm": lambda x: torch.randperm(x.numel(), device=x.device),
    "multinomial": lambda x: torch.multinomial(x, 1),
    "three_draws": lambda x: torch.stack(
        [torch.rand_like(x), torch.randn_like(x), functional.dropout(x)]
    ),
}


def compiled(function: str, shape: Shape, transposed: bool = False, **where: Any) -> Tensor:
    torch.compiler.reset()
    return torch.compile(COMPILED[function], fullgraph=True)(ramp(shape, transposed, **where))


CALLS: dict[str, Callable[..., Tensor]] = {
    "rand": lambda shape, **w: torch.rand(shape, **w),
    "gamma": lambda shape, top, **w: torch._standard_gamma(ramp(shape, **w) * top),
    "dirichlet": lambda shape, top, **w: torch._sample_dirichlet(ramp(shape, **w) * top),
    "poisson": lambda shape, top, **w: torch.poisson(ramp(shape, **w) * top),
    "binomial": lambda shape, n, **w: torch.binomial(torch.full_like(p := ramp(shape, **w), n), p),
    "cauchy": lambda shape, **w: ramp(shape, **w).cauchy_(1, 2),
    "geometric": lambda shape, p, **w: ramp(shape, **w).geometric_(p),
    "log_normal": lambda shape, **w: ramp(shape, **w).log_normal_(0.5, 0.25),
    "rrelu": lambda shape, **w: functional.rrelu(ramp(shape, **w) - 0.75, training=True),
    "gamma_of": lambda values, **w: torch._standard_gamma(repeated(values, 50, **w)),
    "poisson_of": lambda values, **w: torch.poisson(repeated(values, 50, **w)),
    "binomial_of": lambda counts, values, **w: torch.binomial(
        repeated(counts, 50, **w), repeated(values, 50, **w)
    ),
    "multinomial": lambda shape, count, replacement, **w: torch.multinomial(
        ramp(shape, **w), count, replacement
    ),
    "two_tiers": two_tiers,
    "attention": attention_mask,
    "recurrent": recurrent_mask,
    "recurrent_state": recurrent_state,
    "compiled": compiled,
}
