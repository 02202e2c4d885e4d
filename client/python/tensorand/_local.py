"""Draws that this process expands, with the server's own kernels."""

from __future__ import annotations

import multiprocessing.context
import multiprocessing.reduction
import os
import secrets
import threading
import weakref
from typing import TYPE_CHECKING, Any

from tensorand import _arguments, _native, _specs, _strided
from tensorand._arrays import Array
from tensorand._destination import Destination
from tensorand._draws import Draws
from tensorand._errors import Error, InvalidArgumentError
from tensorand._specs import DeliveryOptions, Spec
from tensorand._values import Recipe, State
from tensorand._warnings import RepeatWarning, warn
from tensorand.v1 import service_pb2, tensor_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


def reservation(request: service_pb2.DrawRequest, run_on: str) -> service_pb2.ReserveRequest:
    """What reserves the draw. Its arithmetic is the default of `run_on`, if that is given."""
    reserve = service_pb2.ReserveRequest(
        request_id=request.request_id,
        tensor=request.tensor,
        source=request.source,
        like=request.like,
    )
    if run_on and not reserve.source.arithmetic:
        on_gpu = run_on.strip().lower().partition(":")[0] in ("gpu", "cuda")
        reserve.source.arithmetic = _arguments.arithmetic("hardware" if on_gpu else "portable")
    return reserve


class LocalDraw:
    """Checks and allocates when it is made, so that nothing is reserved for a draw that fails."""

    def __init__(self, spec: Spec) -> None:
        request = _native.apply_examples(spec.request) if spec.request.like else spec.request
        self._delivery = request.delivery
        self._measured = _native.measure(request)
        self._destination = Destination(spec, self._measured, local=True)
        self._buffer = self._destination.buffer()
        _native.check_buffer(self._measured, self._delivery.run_on, self._buffer)
        self.reservation = reservation(request, self._delivery.run_on or self._destination.device)
        # Whether it asks for something that only some streams can give.
        self.needs_rehearsal = (
            self._measured.layout != tensor_pb2.LAYOUT_ROW_MAJOR
            or self._delivery.no_fallback
            or request.source.arithmetic == tensor_pb2.ARITHMETIC_HARDWARE
        )

    def rehearse(self, stream: str) -> None:
        """Expands none of the bytes of the same draw from another seed."""
        request = service_pb2.ReserveRequest()
        request.CopyFrom(self.reservation)
        request.source.own_seed.CopyFrom(service_pb2.OwnSeed(seed=0, stream=stream))
        nothing = service_pb2.ExpandRequest(
            recipe=_native.plan(request),
            delivery=self._delivery,
            start_byte=self._measured.size_bytes,
        )
        _native.expand(nothing, _native.Buffer(device=self._buffer.device))

    def fill(self, recipe: tensor_pb2.Recipe) -> tensor_pb2.TensorInfo:
        """The long step, for any thread."""
        request = service_pb2.ExpandRequest(recipe=recipe, delivery=self._delivery)
        try:
            return _native.expand(request, self._buffer)
        except (Error, KeyboardInterrupt) as error:
            vars(error)["recipe"] = Recipe.from_proto(recipe)
            raise

    def result(self, info: tensor_pb2.TensorInfo) -> Any:
        return self._destination.result(info)


def expand(recipe: Recipe, **options: Unpack[DeliveryOptions]) -> Array:
    """Turns a recipe into values, in this process. With `out=`, fills and returns `out`."""
    draw = LocalDraw(_strided.for_recipe(recipe, options))
    result: Array = draw.result(draw.fill(recipe.to_proto()))
    return result


_INHERITED = (
    "this Generator came from another process, by fork or spawn, so every worker that has it draws "
    "the same numbers; in the worker, use generator.fork(label) with a label for that worker and "
    "epoch, or a Client"
)
_generators: weakref.WeakSet[Generator] = weakref.WeakSet()


class Generator(Draws[Array]):
    """One state in this process: the draws of a server's generator, with no server.

    Thread-safe. A pickled or copied generator goes on from the same position, on its own. So does
    one that a worker process inherits, which is seldom meant, so its first draw there warns.

    Args:
        seed: From 0 to 2**64 - 1, or a State to go on from. The system's entropy if None.
        stream: The algorithm, as in "torch-cuda:a100"; "native" if None.
    """

    def __init__(self, seed: int | State | None = None, stream: str | None = None) -> None:
        self._lock = threading.Lock()
        self._inherited = False
        self._sent: tensor_pb2.State | None = None  # the position last sent to another process
        _generators.add(self)
        if isinstance(seed, State):
            if stream is not None:
                raise InvalidArgumentError("stream: cannot be given with a state, which has one")
            self.state = seed
        else:
            chosen = secrets.randbits(64) if seed is None else seed
            self._state = _native.seeded(_specs.own_seed(chosen, stream, None, None))

    @property
    def state(self) -> State:
        return State.from_proto(self._state)

    @state.setter
    def state(self, state: State) -> None:
        checked = _native.check_state(State._unwrap("state", state))
        with self._lock:
            self._state, self._inherited = checked, False

    def fork(self, label: str | int) -> Generator:
        """A generator fixed by this one's seed and the label alone."""
        own = _specs.own_seed(self._state.seed, self._state.stream, None, _arguments.label(label))
        return Generator(State.from_proto(_native.seeded(own)))

    def draw(self, spec: Spec) -> Any:
        """Makes a draw from `tensorand.spec`."""
        _specs.checked(spec).check_not_captured()
        draw = LocalDraw(self._fitted(spec))
        if draw.needs_rehearsal and not draw.reservation.source.HasField("own_seed"):
            draw.rehearse(self._state.stream)
        return draw.result(draw.fill(self._reserve(draw.reservation)))

    def reserve(self, spec: Spec) -> Recipe:
        """Moves the state as the draw would, and returns only its recipe."""
        _specs.checked(spec).require_plain("reserve")
        request = _native.apply_examples(self._fitted(spec).request)
        return Recipe.from_proto(self._reserve(reservation(request, request.delivery.run_on)))

    def _draw(self, spec: Spec) -> Any:
        return self.draw(spec)

    def _fitted(self, spec: Spec) -> Spec:
        source = spec.request.source
        start = source.own_seed if source.HasField("own_seed") else self._state
        return _strided.for_stream(spec, start.stream)

    def _reserve(self, request: service_pb2.ReserveRequest) -> tensor_pb2.Recipe:
        if request.source.HasField("index"):
            raise InvalidArgumentError("index: a Generator has only one state")
        if request.request_id:
            raise InvalidArgumentError("request_id: a Generator remembers no requests")
        if request.source.HasField("own_seed"):
            return _native.plan(request)
        if self._inherited:
            warn(RepeatWarning, _INHERITED)
            self._inherited = False
        with self._lock:
            recipe, self._state = _native.reserve(request, self._state)
        return recipe

    def __reduce__(self) -> tuple[type[Generator], tuple[State]]:
        return type(self), (self.state,)

    def __repr__(self) -> str:
        return f"<Generator at {self.state!r}>"


def _after_fork() -> None:
    for generator in _generators:
        generator._lock = threading.Lock()  # The thread that held the old one is not here.
        generator._inherited = True


def _received(state: State, inherited: bool) -> Generator:
    generator = Generator(state)
    generator._inherited = inherited
    return generator


def _send(generator: Generator) -> tuple[Any, ...]:
    """A task's own generator, sent once, repeats nothing."""
    again, generator._sent = generator._sent is generator._state, generator._state
    starts_a_process = multiprocessing.context.get_spawning_popen() is not None
    return _received, (generator.state, again or starts_a_process)


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_after_fork)
multiprocessing.reduction.register(Generator, _send)
