"""Keeps worker processes from drawing the same numbers out of their copies of one generator."""

from __future__ import annotations

import multiprocessing.context
import os
import tempfile
import weakref

ANY_PROCESS = 0
_living: weakref.WeakSet[OneDrawer] = weakref.WeakSet()


class _Tickets:
    """A file that forked processes share. Each of its bytes can be claimed once."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed with this object
        weakref.finalize(self, self._file.close)

    def claim(self, number: int) -> bool:
        import fcntl  # Windows lacks it, and never forks.

        descriptor = self._file.fileno()
        fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, number)
        try:
            is_free = os.pread(descriptor, 1, number) != b"x"
            os.pwrite(descriptor, b"x", number)
            return is_free
        finally:
            fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, number)


class OneDrawer:
    """A position that a worker may not draw from if other workers could have it too.

    A child that has not drawn yet was made for some one worker, and the first to use it may. So may
    a task that alone was sent the position.
    """

    _is_shared = False
    _born_at: object = None  # a child's first position
    _sent_at: object = None
    _pickled_at: object = None
    _ticket: tuple[_Tickets, int] | None = None

    def _position(self) -> object:
        raise NotImplementedError

    def _divert(self) -> None:
        """Makes the next draw ask `_may_draw`. No other thread is using the object."""
        raise NotImplementedError

    def _own(self) -> None:
        self._is_shared = False
        _living.add(self)

    def _share(self) -> None:
        self._is_shared = True
        self._divert()

    def _may_draw(self) -> bool:
        if self._is_shared and self._ticket is not None:
            tickets, number = self._ticket
            self._is_shared = not tickets.claim(number)
        return not self._is_shared

    def _send(self) -> int | None:
        """For multiprocessing's pickles: what to give `_arrive`."""
        position = self._position()
        again, self._sent_at = self._sent_at == position, position
        starts_a_process = multiprocessing.context.get_spawning_popen() is not None
        is_shared = self._is_shared or again or (starts_a_process and position != self._born_at)
        return ANY_PROCESS if is_shared else None

    def _pickle(self) -> int | None:
        """For other pickles: checkpoints, unless our own workers load them, as joblib's do."""
        position = self._position()
        again, self._pickled_at = self._pickled_at == position, position
        return os.getpid() if again else None

    def _arrive(self, shared_by: int | None) -> None:
        parent = multiprocessing.parent_process()
        if shared_by == ANY_PROCESS or (parent is not None and parent.pid == shared_by):
            self._share()


def _before_fork() -> None:
    tickets = None
    for number, one in enumerate(list(_living)):
        if one._born_at is None or one._born_at != one._position():
            one._ticket = None
        elif one._ticket is None and not one._is_shared:
            tickets = tickets or _Tickets()
            one._ticket = tickets, number


def _after_fork() -> None:
    for one in _living:
        one._share()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
