"""Generators whose state is in this process."""

from __future__ import annotations

import multiprocessing.reduction
import os
import threading
import weakref
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from tensorand._core import _arguments, _numpy_states, _seeds
from tensorand._core._errors import InvalidArgumentError, RepeatWarning
from tensorand._core._native import kernels
from tensorand._core._values import Recipe, State
from tensorand._local import _plain_calls
from tensorand._local._draw import LocalDraw
from tensorand._local._workers import OneDrawer
from tensorand._requests import _specs, _strided
from tensorand._requests._choices import Choices
from tensorand._requests._draws import Draws
from tensorand._requests._specs import Spec
from tensorand.v1 import tensor_pb2

_INHERITED = (
    "generator: it came from another process, so every worker that has it would draw the same "
    "numbers; in the worker, use generator.fork(label) with a label for that worker and epoch, or "
    "Generator(generator.state) if no other process draws from it"
)
_NO_END = 2**64 - 1
_living: weakref.WeakSet[LocalDraws] = weakref.WeakSet()


class LocalDraws(Choices):
    """The state is in `_generator`. A draw that its limit stops asks `_lift_limit`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._generator, self._arrays = kernels.Generator(), _plain_calls.arrays()
        _living.add(self)

    def draw(self, spec: Spec) -> Any:
        """Makes a draw from `tensorand.spec`."""
        _specs.checked(spec).check_not_captured()
        stream = self._stream_of(spec)
        draw = LocalDraw(_strided.for_stream(spec, stream), stream)
        if spec.request.source.HasField("own_seed"):
            return draw.result(draw.fill(kernels.plan(draw.request.tensor, draw.request.source)))
        wanted = kernels.Spec.of_request(draw.request, stream)
        begun = self._move(self._generator.begin, wanted, draw.memory)
        begun.run()
        return draw.result(begun.info)

    def reserve(self, spec: Spec) -> Recipe:
        """Moves the state as the draw would, and returns only its recipe."""
        _specs.checked(spec).require_plain("reserve")
        stream = self._stream_of(spec)
        request = kernels.apply_examples(_strided.for_stream(spec, stream).request)
        if request.source.HasField("own_seed"):
            return Recipe.from_proto(kernels.plan(request.tensor, request.source))
        wanted = kernels.Spec.of_request(request, stream)
        return Recipe.from_proto(self._move(self._generator.reserve, wanted).to_proto())

    def _draw(self, spec: Spec) -> Any:
        return self.draw(spec)

    def _stream(self) -> str:
        return self._generator.state().stream

    def _stream_of(self, spec: Spec) -> str:
        source = spec.request.source
        if source.HasField("index"):
            raise InvalidArgumentError("index: a Generator has only one state")
        if spec.request.request_id:
            raise InvalidArgumentError("request_id: a Generator remembers no requests")
        return source.own_seed.stream if source.HasField("own_seed") else self._stream()

    def _move(self, step: Callable[..., Any], *arguments: Any) -> Any:
        while (result := step(*arguments)) is None:
            with self._lock:
                self._lift_limit()
        return result

    @abstractmethod
    def _lift_limit(self) -> None: ...

    def _after_fork(self) -> None:
        self._lock = threading.Lock()  # The thread that held the old one is not here.
        self._generator.after_fork()


for _field in tensor_pb2.TensorSpec.DESCRIPTOR.oneofs_by_name["distribution"].fields:
    setattr(LocalDraws, _field.name, _plain_calls.read_by_kernels(getattr(Draws, _field.name)))


class Generator(LocalDraws, OneDrawer):
    """One state in this process: the draws of a server's generator, with no server.

    Thread-safe. A pickled or copied generator goes on from the same position, on its own. One
    that worker processes inherit refuses to draw there: give each of them a `fork`.

    Args:
        seed: From 0 to 2**64 - 1, whatever else the stream's library takes, or a State to go on
            from. The system's entropy if None.
        stream: The algorithm, as in "torch-cuda:a100"; "native" if None.
    """

    def __init__(
        self, seed: int | Sequence[int] | str | State | None = None, stream: str | None = None
    ) -> None:
        if isinstance(seed, State):
            if stream is not None:
                raise InvalidArgumentError("stream: cannot be given with a state, which has one")
            first = seed
        else:
            chosen = _seeds.from_entropy(stream) if seed is None else seed
            first = State.from_proto(kernels.seeded(_specs.own_seed(chosen, stream, None, None)))
        super().__init__()
        self.state = first

    @property
    def state(self) -> State:
        state = self._generator.state()
        if self._spawned is not None:
            state = _numpy_states.with_children(state, self._spawned)
        return State.from_proto(state)

    @state.setter
    def state(self, state: State) -> None:
        self._generator.set_state(State._unwrap("state", state))
        # Kept apart once `spawn` has moved it, so that no draw in another thread is undone.
        self._spawned: int | None = None
        self._own()
        self._generator.limit = _NO_END

    def fork(self, label: str | int) -> Generator:
        """A generator fixed by this one's seed and the label alone."""
        first = kernels.fork(self._generator.state(), _arguments.label(label))
        child = Generator(State.from_proto(first))
        child._born_at = child._position()
        return child

    def spawn(self, n_children: int) -> list[Generator]:
        """On the numpy stream, the children of NumPy's `spawn`: other ones at each call."""
        if _seeds.stream_name(self._stream()) != "numpy":
            raise InvalidArgumentError("stream: only numpy spawns; fork(label) makes a child")
        count = _arguments.integer("n_children", n_children, range(2**20 + 1))
        with self._lock:
            if self._generator.limit is None:
                self._lift_limit()
            first = _numpy_states.children_of(self.state.to_proto())
            _arguments.integer("n_children", count, range(2**32 - first))
            children = [self.fork(f"spawn:{index}") for index in range(first, first + count)]
            if children:
                self._spawned = first + count
        return children

    def fold_in(self, data: int) -> Generator:
        """On the jax stream, the generator of `jax.random.fold_in(key, data)`."""
        if _seeds.stream_name(self._stream()) != "jax":
            raise InvalidArgumentError("stream: only jax has keys; fork(label) makes a child")
        return self.fork(_arguments.integer("data", data, range(2**32)))

    def split(self, num: int = 2) -> list[Generator]:
        """On the jax stream, those of `jax.random.split(key, num)`."""
        return [self.fold_in(i) for i in range(_arguments.integer("num", num, range(2**20 + 1)))]

    def _lift_limit(self) -> None:
        if not self._may_draw():
            raise RepeatWarning(_INHERITED)
        self._generator.limit = _NO_END

    def _position(self) -> object:
        return self._generator.state()

    def _divert(self) -> None:
        self._generator.limit = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.state,), self._pickle()

    def __setstate__(self, shared_by: int) -> None:
        self._arrive(shared_by)

    def __repr__(self) -> str:
        return f"<Generator at {self.state!r}>"


def _after_fork() -> None:
    for generator in _living:
        generator._after_fork()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_after_fork)
multiprocessing.reduction.register(Generator, lambda one: (Generator, (one.state,), one._send()))
