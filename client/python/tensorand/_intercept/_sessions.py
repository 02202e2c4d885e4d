"""The blocks that are open, for the whole process, and the object that opens one."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

from tensorand._core._errors import HabitWarning
from tensorand._core._warnings import warn
from tensorand._intercept._children import passed_on
from tensorand._intercept._choice import Choice

_Session = TypeVar("_Session")
_P = ParamSpec("_P")
_T = TypeVar("_T")
Context = contextlib.AbstractContextManager[object]


class Sessions(Generic[_Session]):
    """Keeps a framework intercepted while it has a session. They may end in any order or thread."""

    def __init__(
        self,
        open_sessions: list[_Session],
        intercepted: Callable[[], Context],
        while_innermost: Callable[[_Session], Context],
    ) -> None:
        self._open, self._lock = open_sessions, threading.RLock()
        self._intercepted, self._interception = intercepted, contextlib.ExitStack()
        self._while_innermost, self._innermost = while_innermost, contextlib.ExitStack()

    def _follow(self) -> None:
        self._innermost.close()
        if self._open:
            self._innermost.enter_context(self._while_innermost(self._open[-1]))
        else:
            self._interception.close()

    @contextlib.contextmanager
    def holding(self, session: _Session) -> Iterator[None]:
        with self._lock:
            if not self._open:
                self._interception.enter_context(self._intercepted())
            self._open.append(session)
        try:
            with self._lock:
                self._follow()
            yield
        finally:
            with self._lock:
                self._open.remove(session)
                self._follow()


class Block:
    """Use it in a `with` statement or as a decorator, or call `start`."""

    _started: ClassVar[dict[str, contextlib.ExitStack]] = {}  # by framework

    def __init__(
        self, framework: str, choose: Callable[[], Choice], enter: Callable[[Choice], Context]
    ) -> None:
        self._framework, self._choose, self._enter = framework, choose, enter
        self._entries: list[contextlib.ExitStack] = []
        self._was_used = False

    def _open(self) -> contextlib.ExitStack:
        self._was_used = True
        choice = self._choose()
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._enter(choice))
            stack.enter_context(passed_on(self._framework, choice))
            return stack.pop_all()

    def __enter__(self) -> None:
        self._entries.append(self._open())

    def __exit__(self, *_: Any) -> None:
        self._entries.pop().close()

    def __call__(self, function: Callable[_P, _T]) -> Callable[_P, _T]:
        self._was_used = True

        @functools.wraps(function)
        def inside(*args: _P.args, **kwargs: _P.kwargs) -> _T:
            with self._open():
                return function(*args, **kwargs)

        return inside

    def start(self) -> None:
        """Switches on until `stop` or the next `start`, as a notebook needs."""
        self.stop(self._framework)
        self._started[self._framework] = self._open()

    @classmethod
    def stop(cls, framework: str) -> None:
        if framework in cls._started:
            cls._started.pop(framework).close()

    def __repr__(self) -> str:
        """A notebook keeps a cell's last value, and shows this."""
        return super().__repr__() if self._was_used else f"<{self._advice()}>"

    def __del__(self) -> None:
        if not self._was_used:
            warn(HabitWarning, self._advice())

    def _advice(self) -> str:
        return f"tensorand.{self._framework} is not on: use `with`, or call .start() on this"
