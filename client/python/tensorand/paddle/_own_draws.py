"""Reads the arguments of any of Paddle's operators: where it runs, and what a trace should say."""

from __future__ import annotations

import pickle
from typing import Any

import paddle
from paddle.base import core

from tensorand._intercept._trace import Trace
from tensorand.paddle import _engines
from tensorand.paddle._session import as_array, dtype_name, generator

CPU = "Place(cpu)"
# Their tensors are parameters. Any other's are what the drawn values are written or applied to.
_HAVE_OPERANDS = ("bernoulli", "binomial", "dirichlet", "multinomial", "poisson", "standard_gamma")


def place_of(args: tuple[Any, ...]) -> str:
    places = [one for one in args if isinstance(one, core.Place)]
    places += [one.place for one in args if isinstance(one, paddle.Tensor)]
    return str(places[0]) if places else f"Place({paddle.get_device()})"


def write_own(trace: Trace | None, name: str, args: tuple[Any, ...]) -> None:
    """For a draw that Paddle's own kernel is about to make."""
    if trace is None:
        return
    parameters: dict[str, Any] = {}
    shape: list[int] = []
    dtype = ""
    for number, one in enumerate(args):
        if isinstance(one, paddle.Tensor):
            shape, dtype = shape or one.shape, dtype or dtype_name(one)
            if name in _HAVE_OPERANDS:
                parameters[f"argument {number}"] = as_array(one)
        elif isinstance(one, list | tuple) and all(isinstance(size, int) for size in one):
            shape = shape or list(one)
        elif isinstance(one, paddle.dtype):
            dtype = str(one).removeprefix("paddle.")
        elif isinstance(one, int | float | str):
            parameters[f"argument {number}"] = one
    on_cpu = place_of(args) == CPU
    fields = _engines.read((generator if on_cpu else paddle.Generator()).get_state())
    stream = f"paddle's own {'cpu' if on_cpu else 'device'}"
    trace.write_call(
        name, stream, name, parameters, shape, dtype, pickle.dumps(fields), fields.seed
    )
