"""What it costs a Paddle program to leave a stream on."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

from tensorand.paddle import use

from bench import peers
from bench.harness import Programs, Row, microseconds

Call = Callable[[], object]


def _encoder_step(paddle: ModuleType) -> Call:
    layer = paddle.nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.1)
    model, tokens = paddle.nn.TransformerEncoder(layer, 4), paddle.ones([8, 128, 256])
    optimizer = paddle.optimizer.AdamW(parameters=model.parameters())

    def step() -> None:
        model(tokens).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()

    return step


_WORK: dict[str, Callable[[ModuleType], Call]] = {
    "`rand([3])`": lambda paddle: partial(paddle.rand, [3]),
    "dropout of 4,096 values": lambda paddle: partial(
        paddle.nn.functional.dropout, paddle.ones([4096]), 0.1
    ),
    "an encoder's training step": _encoder_step,
}


def _time(prepare: Callable[[ModuleType], Call], stream: str | None) -> float:
    paddle = peers.paddle()
    with use(stream) if stream else contextlib.nullcontext():
        return microseconds(prepare(paddle), batches=1)


def rows(_: Programs) -> Iterator[Row]:
    for stream in ("paddle-cpu", "native", "paddle-gpu:a100"):
        for work, prepare in _WORK.items():
            times = partial(_time, prepare, stream), partial(_time, prepare, None)
            yield Row(
                f"Paddle, {work}, under {stream}", "plain Paddle", *times, unit="µs", rounds=7
            )
