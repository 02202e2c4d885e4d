"""What a block has chosen, and the one place where an operator's draws are reserved."""

from __future__ import annotations

import functools
import os
import threading
from typing import Any, NamedTuple

import numpy as np
import paddle
from paddle.base import core

from tensorand._core import _arguments
from tensorand._core._errors import InvalidArgumentError
from tensorand._core._native import kernels
from tensorand._core._warnings import warn
from tensorand._intercept._choice import Choice
from tensorand._intercept._errors import CannotServeError, UnservedError, UnservedWarning
from tensorand._intercept._report import say
from tensorand._intercept._rules import Distribution, Tensor
from tensorand._intercept._streams import Step
from tensorand.paddle import _engines
from tensorand.paddle._sources import Source, source_of

sessions: list[Session] = []  # for the whole process, as Paddle's generators are; innermost last
generator = core.default_cpu_generator()
lock = threading.RLock()

# In float64, paddle-cpu's values of these may round otherwise than Paddle's.
_ONLY_CLOSE = ("normal", "truncated_normal", "exponential", "gamma", "dirichlet")


class OnlyCloseError(Exception):
    """The draw has been traced, and Paddle's own kernel should make it."""


class Session:
    def __init__(self, choice: Choice) -> None:
        # A Paddle program never asks for the GPU: its tensors are there if the machine has one.
        stream = choice.streams.get("cuda" if choice.stands_in else "cpu")
        self.source = None if stream is None else source_of(stream)
        self.has_gpu_stream = "cuda" in choice.streams
        self.warn_only, self.trace, self._report = choice.warn_only, choice.trace, choice.report
        self._first_seed = generator.initial_seed()

    def refuse(self, message: str) -> None:
        """Returns only if the user would rather have Paddle draw."""
        if not self.warn_only:
            raise UnservedError(f"{message}; unserved='warn' lets Paddle draw it")
        warn(UnservedWarning, f"{message}; Paddle's own generator is used")

    def note_served(self, seed: int | None) -> None:
        """Under `tensorand run`, follows the draws until it knows whether a seed was set."""
        if self._report is not None:
            self._report.note_served()
            if seed == self._first_seed:
                say(f"no seed was set; to repeat this run, begin with paddle.seed({seed})")
            if seed is not None:
                self._report = None


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("paddle.")


def as_array(tensor: Tensor) -> Any:
    wide = tensor.astype("float64") if tensor.is_floating_point() else tensor
    return np.asarray(wide.numpy())


_dtype_number = functools.cache(_arguments.dtype)


def _operand(name: str, array: Any) -> Any:
    """A row-major array as the kernels take it. They copy its numbers."""
    if array.size == 1 and name != "weights":
        return array.item()
    return array.shape, _dtype_number(array.dtype), array.ctypes.data, 0


class Call(NamedTuple):
    """One call of a random operator. An `op_seed` other than 0 leaves the generator alone."""

    session: Session
    source: Source
    operator: str
    op_seed: int

    def _spec(self, tensor: Tensor, distribution: Distribution) -> kernels.Spec:
        ((name, given),) = distribution.items()
        arrays = {
            key: np.asarray(as_array(one) if paddle.is_tensor(one) else one, order="C")
            for key, one in given.items()
            if not isinstance(one, int | float)
        }
        parameters = given | {key: _operand(key, one) for key, one in arrays.items()}
        form = tuple(tensor.shape), _dtype_number(tensor.dtype)
        spec = kernels.Spec.of(kernels.DISTRIBUTIONS[name], parameters, *form, None, None)
        if self.op_seed and self.source.name.startswith("paddle-"):
            spec.set_op_seed(self.op_seed)
        return spec

    def _reserve(self, step: Step, moves: bool) -> Any:
        if self.op_seed:
            self.session.note_served(None)
            return step(self.source.first.at(self.op_seed % 2**64, 0, b""))
        with lock:
            state = generator.get_state()  # a copy
            result, after = self.source.move(step, _engines.read(state))
            if moves:
                _engines.write(state, after)
                generator.set_state(state)
        self.session.note_served(after.seed)
        return result

    def draw(self, tensor: Tensor, distribution: Distribution) -> Tensor:
        """Fills a row-major tensor on the CPU."""
        is_wide = tensor.dtype in (paddle.float64, paddle.complex128)
        is_only_close = self.source.is_own and is_wide and next(iter(distribution)) in _ONLY_CLOSE
        memory = (tensor.data_ptr(), int(tensor.size) * tensor.itemsize, -1, 0, None)
        try:
            spec = self._spec(tensor, distribution)
            begun = self._reserve(lambda ours: ours.begin(spec, memory), not is_only_close)
        except InvalidArgumentError as error:
            raise CannotServeError(str(error)) from None
        if self.session.trace is not None:
            self.session.trace.write(self.operator, begun.recipe)
        if is_only_close:
            raise OnlyCloseError
        begun.run()
        return tensor


def _after_fork() -> None:
    lock._at_fork_reinit()  # type: ignore[attr-defined]  # Its holder is not here.


os.register_at_fork(after_in_child=_after_fork)
