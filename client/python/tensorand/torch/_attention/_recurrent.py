"""Serves recurrent layers with dropout, by running them one at a time with masks between."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from tensorand.torch import _call, _compat, _positions
from tensorand.torch._attention import _xorwow
from tensorand.torch._attention._choice import cards_of
from tensorand.torch._attention._define import define
from tensorand.torch._attention._seedings import seedings_of
from tensorand.torch._call import Call
from tensorand.torch._compat import attention as _private
from tensorand.torch._errors import CannotServeError, UnservedError
from tensorand.torch._operators import SERVED
from tensorand.torch._routing import call_for

Operator = Callable[..., tuple[Tensor, ...]]


@dataclass
class _Generators:
    """cuDNN's, and the state of PyTorch's generator when they were last used."""

    states: Tensor
    seeding: tuple[int, int]  # its seed, and how often it had been seeded
    count: int


_generators: dict[tuple[str, int], _Generators] = {}


def _states_for(call: Call) -> Tensor:
    """The first use after each seeding draws a seed for them from the card's stream."""
    generator, shared = call.position()
    key = call.source.stream, id(generator)
    seeding, known = (generator.initial_seed(), seedings_of(generator)), _generators.get(key)
    count = functools.partial(_positions.read_count, generator, shared)
    if known is None or known.seeding != seeding or count() < known.count:
        seed = SERVED[call.operator](call, torch.empty((), dtype=torch.int64, device="cpu"))
        processors, threads = map(int, call.source.stream.partition(":")[2].split("x"))
        states = _xorwow.seeded(int(seed), processors * threads // 512 * 256).to(call.device)
        known = _generators[key] = _Generators(states, seeding, 0)
    known.count = count()
    return known.states


def _empty_masks(like: Tensor, shape: Sequence[int], *_: Any) -> Tensor:
    return like.new_empty(shape, dtype=torch.bool)


def _masks(like: Tensor, shape: Sequence[int], p: float) -> Tensor:
    """cuDNN's next masks, which the first dimension counts."""
    call = call_for("random_", like)
    if call is None or call.source.name != "torch-cuda":
        raise UnservedError("these recurrent layers were traced for a card's stream")
    with _compat.DisableTorchFunction(), torch.inference_mode(False), _call.lock:
        masks, states = _empty_masks(like, shape), _states_for(call)
        for mask in masks:
            _xorwow.write_mask(states, p, mask.view(-1))
    return masks


_recurrent_masks = define(
    "recurrent_masks",
    "(Tensor like, SymInt[] shape, float p) -> Tensor",
    _masks,
    _empty_masks,
    draws=True,
)


def _card_uses_cudnn(call: Call, sequence: Tensor) -> bool:
    if sequence.dtype != torch.bfloat16:
        return True
    cards = cards_of(call.source.stream)
    answers = {card.release >= (2, 11) and card.capability >= (8, 0) for card in cards}
    if len(answers) > 1:
        raise CannotServeError("cards of this geometry differ on whether cuDNN takes bfloat16")
    return answers.pop()


def recur(call: Call, pytorchs: Operator, *args: Any) -> tuple[Tensor, ...]:
    """For a call in training, with dropout. `pytorchs` is the operator as PyTorch has it."""
    sequence, on_a_card = args[0], call.source.name == "torch-cuda"
    may_fuse = torch.backends.cudnn.enabled and sequence.numel() > 0
    if not (may_fuse and (on_a_card or not sequence.is_cpu)):
        return pytorchs(*args)
    try:
        as_cudnn = on_a_card and _card_uses_cudnn(call, sequence)
        if as_cudnn and sequence.is_cuda and torch.cuda.is_current_stream_capturing():
            raise CannotServeError("a CUDA graph cannot capture cuDNN's generators")
        return _layer_by_layer(call, pytorchs, as_cudnn, args)
    except CannotServeError as error:
        cause = str(error)
    return tuple(call.leave_to_pytorch(lambda: pytorchs(*args), cause))


def _layer_by_layer(
    call: Call, pytorchs: Operator, as_cudnn: bool, args: tuple[Any, ...]
) -> tuple[Tensor, ...]:
    cell, form = call.operator.split(".")
    if form == "data":
        sequence, batch_sizes, initial, weights, has_biases, layers, p, _, both_ways = args
        before, after, batch_first = [batch_sizes], [], False
    else:
        sequence, initial, weights, has_biases, layers, p, _, both_ways, batch_first = args
        before, after = [], [False]
    directions, each = 1 + both_ways, len(weights) // layers
    sequence = sequence.transpose(0, 1) if batch_first else sequence
    starts = [one.chunk(layers) for one in (initial if cell == "lstm" else [initial])]
    width = directions * starts[0][0].shape[2]  # of what passes between layers
    if as_cudnn:  # It is seeded even for one layer.
        shape = directions * (layers - 1), *sequence.shape[:-1], width
        masks = _recurrent_masks(sequence.detach(), shape, p)
    ends, gain = [], 1 / (1 - p) if p < 1 else 0
    for layer in range(layers):
        own = list(weights[layer * each : (layer + 1) * each])
        if layer and as_cudnn:
            kept = masks[directions * (layer - 1) : directions * layer]
            sequence = torch.cat([sequence * one for one in kept], -1) * gain
            if both_ways:  # Each direction has a mask of its own, and reads its half of that.
                own[0], own[each // 2] = pad(own[0], (0, width)), pad(own[each // 2], (width, 0))
        elif layer:
            sequence = torch.dropout(sequence.contiguous(), p, True)
        start = [one[layer] for one in starts]
        if sequence.is_cuda and torch.backends.cudnn.is_acceptable(sequence):
            own = _private.flattened_layer(own, cell, start, both_ways)
        hidden = start if cell == "lstm" else start[0]
        sequence, *end = pytorchs(
            sequence, *before, hidden, own, has_biases, 1, 0.0, True, both_ways, *after
        )
        ends.append(end)
    out = sequence.transpose(0, 1) if batch_first else sequence
    return out, *map(torch.cat, zip(*ends, strict=True))
