"""Runs unmodified Paddle programs on a Tensorand stream.

with tensorand.paddle.use("paddle-gpu:a100"):
    paddle.seed(0)
    train()

The other functions are Paddle's own, with Paddle's numbers, for programs that do not have Paddle.
"""

from tensorand._intercept._errors import UnservedError, UnservedWarning
from tensorand.paddle._interface import (
    get_device,
    get_rng_state,
    register_rng_state_as_index,
    seed,
    set_client,
    set_device,
    set_rng_state,
    to_paddle,
    uniform,
)
from tensorand.paddle._use import stop, use

__all__ = [
    "UnservedError",
    "UnservedWarning",
    "get_device",
    "get_rng_state",
    "register_rng_state_as_index",
    "seed",
    "set_client",
    "set_device",
    "set_rng_state",
    "stop",
    "to_paddle",
    "uniform",
    "use",
]
