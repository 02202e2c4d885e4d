"""Everything that is changed in Paddle while a block is open: the functions that may draw."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import paddle
from paddle import _C_ops, _legacy_C_ops
from paddle.base import core

from tensorand._core._errors import FailedPreconditionError
from tensorand._intercept._choice import Choice
from tensorand._intercept._errors import CannotServeError
from tensorand._intercept._patches import patched
from tensorand._intercept._sessions import Sessions
from tensorand.paddle import _engines, _unserved
from tensorand.paddle._operators import SERVED, draws_nothing, op_seed_of
from tensorand.paddle._own_draws import CPU, place_of, write_own
from tensorand.paddle._session import Call, OnlyCloseError, Session, generator, lock, sessions

_RELEASE = "3.3"
_IN_A_GRAPH = "a static graph draws inside Paddle; run the program in eager mode, without to_static"

Operator = Callable[..., Any]


def _leave_to_paddle(session: Session, name: str, args: tuple[Any, ...], cause: str) -> None:
    """Returns if Paddle's kernel may draw: it has that very stream, or none was chosen for it."""
    place, source = place_of(args), session.source
    if place != CPU:
        if session.has_gpu_stream:
            session.refuse(f"{name}: only the CPU's tensors are served, not those of {place}")
    elif source is not None and not source.is_own:
        session.refuse(f"{name}: cannot be drawn from {source.name}: {cause}")
    write_own(session.trace, name, args)


def _rehearse(own: Operator, name: str, args: tuple[Any, ...]) -> None:
    """Raises what Paddle's kernel would, and changes neither a tensor nor the generator."""
    if name.endswith("_"):
        spare = args[0].detach().clone()
        spare.stop_gradient = args[0].stop_gradient or not args[0].is_leaf
        args = (spare, *args[1:])
    with lock:
        before = generator.get_state()
        try:
            own(*args)
        finally:
            generator.set_state(before)


def _serve(call: Call, args: tuple[Any, ...], out: Any = None) -> Any:
    if any(isinstance(one, paddle.Tensor) and one.is_dist() for one in args):
        raise CannotServeError("it takes no distributed tensors")
    result = SERVED[call.operator](call, *args)
    if out is not None:
        paddle.assign(result, out)
    return result


def _replacement(name: str, own: Operator) -> Operator:
    def operator(session: Session, *args: Any, **kwargs: Any) -> Any:
        cause, op_seed = "", op_seed_of(name, args)
        if not paddle.in_dynamic_mode():
            if op_seed and session.source is not None:  # No generator will show that it ran.
                session.refuse(f"{name}: {_IN_A_GRAPH}")
            return own(*args, **kwargs)
        if draws_nothing(name, args):
            return own(*args, **kwargs)
        try:
            if session.source is not None and place_of(args) == CPU:
                return _serve(Call(session, session.source, name, op_seed), args, **kwargs)
        except OnlyCloseError:
            with lock:
                return own(*args, **kwargs)
        except CannotServeError as error:
            cause = str(error)
        if cause:
            _rehearse(own, name, args)
        with lock:
            _leave_to_paddle(session, name, args, cause)
            return own(*args, **kwargs)

    return operator


def _refusal(name: str, own: Operator) -> Operator:
    def operator(session: Session, *args: Any, **kwargs: Any) -> Any:
        with lock:
            _leave_to_paddle(session, name, args, "the stream does not have this operator")
            return own(*args, **kwargs)

    return operator


def _watched(own: Operator, if_it_drew: Callable[[Session, tuple[Any, ...]], None]) -> Operator:
    """For what draws only in some calls. It runs, and the generators show whether it drew."""

    def operator(session: Session, *args: Any, **kwargs: Any) -> Any:
        generators = [generator, paddle.Generator()]  # the second is the current device's
        with lock:
            before = {one: one.get_state() for one in generators}
            result = own(*args, **kwargs)
            after = {one: one.get_state() for one in generators}
            if any(_engines.read(before[one]) != _engines.read(after[one]) for one in before):
                _set_states(before)
                if_it_drew(session, args)
                _set_states(after)
        return result

    return operator


def _set_states(states: dict[Any, Any]) -> None:
    for one, state in states.items():
        one.set_state(state)


def _fused(name: str, own: Operator) -> Operator:
    cause = "it draws inside its own kernel"
    return _watched(own, lambda session, args: _leave_to_paddle(session, name, args, cause))


def _graph(name: str, own: Operator) -> Operator:
    def refuse(session: Session, _: tuple[Any, ...]) -> None:
        if session.source is not None or session.has_gpu_stream:
            session.refuse(f"{name}: {_IN_A_GRAPH}")
        write_own(session.trace, name, ())

    return _watched(own, refuse)


def _replaced(owner: Any, name: str, wrap: Callable[[str, Operator], Operator]) -> Any:
    own = getattr(owner, name)
    ours = wrap(name, own)

    @paddle.jit.marker.unified  # type: ignore[untyped-decorator]
    @functools.wraps(own)
    def function(*args: Any, **kwargs: Any) -> Any:
        translator = core.set_eval_frame(None)  # to_static must not make graphs of our own steps.
        try:
            for session in sessions[-1:]:  # A program may keep this past the block's end.
                return ours(session, *args, **kwargs)
            return own(*args, **kwargs)
        finally:
            core.set_eval_frame(translator)

    return patched(owner, **{name: function})


@contextlib.contextmanager
def _intercepted() -> Iterator[None]:
    wrappers = {
        **dict.fromkeys(_unserved.ALWAYS_DRAW, _refusal),
        **dict.fromkeys(_unserved.MAY_DRAW, _fused),
        "run_program": _graph,
    }
    core.eval_frame_skip_file_prefix((__file__,))
    with contextlib.ExitStack() as stack:
        for owner, served in (_C_ops, SERVED), (_legacy_C_ops, {}):
            for name, wrap in (wrappers | dict.fromkeys(served, _replacement)).items():
                if hasattr(owner, name):
                    stack.enter_context(_replaced(owner, name, wrap))
        stack.enter_context(_replaced(paddle.static.Executor, "run", _graph))
        yield


_sessions = Sessions(sessions, _intercepted, lambda _: contextlib.nullcontext())


@contextlib.contextmanager
def drawing_as(choice: Choice) -> Iterator[None]:
    if not paddle.__version__.startswith(f"{_RELEASE}."):
        raise FailedPreconditionError(
            f"paddle: running on a stream needs Paddle {_RELEASE}, and this is {paddle.__version__}"
        )
    _engines.check_layout()
    with _sessions.holding(Session(choice)):
        yield
