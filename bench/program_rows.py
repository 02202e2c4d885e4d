"""Whole PyTorch programs under `tensorand.torch.use`, against the same programs without it."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from functools import cache, partial

import torch
from tensorand.torch import step, use
from torch import nn

from bench import peers
from bench.harness import Programs, Row, microseconds


def _under(stream: str | None) -> contextlib.AbstractContextManager[None]:
    return use(peers.stream_for(stream)) if stream else contextlib.nullcontext()


@cache
def _training_step(device: str, length: int) -> Callable[[bool], None]:
    """Of an encoder with dropout 0.1 and AdamW: BERT-base's sizes on a GPU, and less on a CPU."""
    on_gpu = device == "cuda"
    if on_gpu:
        peers.need_gpu()
    width, layers, batch = (768, 12, 2**14 // length) if on_gpu else (256, 4, 8)
    layer = partial(
        nn.TransformerEncoderLayer, width, width // 64, 4 * width, batch_first=True, device=device
    )
    model = nn.Sequential(*(layer() for _ in range(layers)))
    optimiser = torch.optim.AdamW(model.parameters())
    tokens = torch.randn(batch, length, width, device=device)
    numbers = itertools.count()

    def train(keyed: bool) -> None:
        with step(model, next(numbers), rows=range(batch)) if keyed else contextlib.nullcontext():
            with torch.autocast(device, torch.bfloat16, enabled=on_gpu):
                loss = model(tokens).square().mean()
            loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    return train


def _step_time(device: str, length: int, stream: str | None, keyed: bool = False) -> float:
    train = partial(_training_step(device, length), keyed)
    with _under(stream):
        return microseconds(train, torch.cuda.synchronize if device == "cuda" else tuple) / 1e3


def _step_memory(length: int, stream: str | None) -> float:
    train = partial(_training_step("cuda", length), False)
    with _under(stream):
        train()
        torch.cuda.reset_peak_memory_stats()
        train()
    return torch.cuda.max_memory_allocated() / 2**20


def _step_rows() -> Iterator[Row]:
    another = "torch-cuda:a100"
    for device, length, targets in (
        ("cpu", 128, {"torch-cpu": 1.05, "native": 1.05}),
        ("cuda", 512, {"own": 1.05, "native": 1.03, another: 1.05}),
        ("cuda", 4096, {another: 1.05}),
    ):
        timed, place = partial(_step_time, device, length), "CPU" if device == "cpu" else "GPU"
        work = f"{place}, a transformer's training step at length {length:,}"
        for stream, most in targets.items():
            times = partial(timed, stream), partial(timed, None)
            under = f"{work}, under {'its own card' if stream == 'own' else stream}"
            yield Row(under, "plain PyTorch", *times, at_most=most, unit="ms", rounds=5)
        if another in targets:
            peaks = partial(_step_memory, length, another), partial(_step_memory, length, None)
            yield Row(f"{work}, memory under {another}", "plain PyTorch", *peaks, None, 1.05, "MiB")
        if "native" in targets:
            times = partial(timed, "native", True), partial(timed, "native")
            yield Row(f"{work}, inside `step`", "native alone", *times, None, 1.03, "ms", rounds=7)
        _training_step.cache_clear()


def _attention_time(shape: tuple[int, ...], causal: bool, stream: str | None) -> float:
    """Forward and backward, in bfloat16 with dropout 0.1."""
    peers.need_gpu()
    q, k, v, upstream = (
        torch.randn(shape, device="cuda", dtype=torch.bfloat16, requires_grad=True)
        for _ in range(4)
    )

    def attend() -> None:
        out = nn.functional.scaled_dot_product_attention(q, k, v, dropout_p=0.1, is_causal=causal)
        torch.autograd.grad(out, (q, k, v), upstream)

    with _under(stream):
        return microseconds(attend, torch.cuda.synchronize) / 1e3


@cache
def _weights() -> list[torch.Tensor]:
    """The matrices of a Llama with 1.1 billion parameters."""
    layer = [(2048, 2048)] * 2 + [(256, 2048)] * 2 + [(5632, 2048)] * 3
    return [torch.zeros(shape) for shape in [(32000, 2048)] * 2 + layer * 22]


def _building_rate(stream: str | None) -> float:
    """As Hugging Face builds it: each layer's own uniform, and then a normal over that."""
    weights = _weights()
    with _under(stream):
        start = time.perf_counter()
        for weight in weights:
            nn.init.kaiming_uniform_(weight)
        for weight in weights:
            nn.init.normal_(weight, std=0.02)
        seconds = time.perf_counter() - start
    return 2 * sum(weight.nbytes for weight in weights) / seconds / 1e9


def rows(_: Programs) -> Iterator[Row]:
    yield from _step_rows()
    for what, shape, causal in (
        ("128 sequences of 512", (128, 12, 512, 64), False),
        ("causal, 2 sequences of 4,096", (2, 32, 4096, 128), True),
    ):
        timed = partial(_attention_time, shape, causal)
        times = partial(timed, "native"), partial(timed, None)
        yield Row(f"GPU, attention under native, {what}", "plain PyTorch", *times, unit="ms")
    plain = cache(partial(_building_rate, None))
    for stream, least in (("torch-cpu", 10), ("native", 30)):
        work = f"All cores, a billion parameters' draws under {stream}"
        yield Row(work, "plain PyTorch", partial(_building_rate, stream), plain, least, rounds=3)
    _weights.cache_clear()
