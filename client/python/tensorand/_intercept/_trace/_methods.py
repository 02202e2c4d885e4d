"""Watches the methods of a library's generators.

The methods are replaced in the library's own classes. So generators keep their types and pickles,
and those that were made earlier, or that come from a pickle, are seen too.
"""

from __future__ import annotations

import contextlib
import copy
import ctypes
import functools
import gc
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FrameType, ModuleType
from typing import Any, NamedTuple

# These draw for names, pauses and their own searches, with no seed and no effect on a result.
_HOUSEKEEPERS = (
    *("email.", "filelock.", "rich.", "sympy.", "tempfile.", "tenacity.", "urllib3.", "uuid."),
    *("jax._src.clusters.", "paddle.distributed.launch.", "torch.distributed.elastic."),
)
_SCIPY = "scipy.stats."  # As it is imported, it draws the examples of its own documentation.


class Start(NamedTuple):
    """A generator before a draw."""

    stream: str
    state: bytes
    seed: int | None


class Call(NamedTuple):
    distribution: str
    parameters: Mapping[str, Any]
    shape: Sequence[int]
    dtype: str


Write = Callable[[str, str, Call, Start], None]  # takes the library's and the method's names first


class Library(NamedTuple):
    name: str
    start: Callable[[Any, str], Start | None]  # of a generator and a method; None if not traced
    call: Callable[[str, Any, tuple[Any, ...], dict[str, Any]], Call]  # of a method and its result


class _Thread(threading.local):
    is_drawing = False  # One method often calls another.


_thread = _Thread()


def _module_of(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}."


def _is_housekeeping() -> bool:
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_globals is globals():
        frame = frame.f_back
    if not (caller := _module_of(frame)).startswith(_SCIPY):
        return caller.startswith(_HOUSEKEEPERS)
    while frame.f_back is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return _module_of(frame).startswith(_SCIPY)


class Watched:
    """Takes a method's place in its class."""

    def __init__(self, library: Library, write: Write, method: Any) -> None:
        self._library, self._write, self._method = library, write, method
        functools.update_wrapper(self, method)

    def __get__(self, generator: Any, owner: type | None = None) -> Any:
        if generator is None:
            return self
        bound = self._method.__get__(generator, owner)
        return bound if _thread.is_drawing else _Bound(bound, self)

    def __call__(self, generator: Any, /, *args: Any, **kwargs: Any) -> Any:
        library, name = self._library, self._method.__name__
        if _thread.is_drawing:
            return self._method(generator, *args, **kwargs)
        try:
            _thread.is_drawing = True
            start = None if _is_housekeeping() else library.start(generator, name)
            result = self._method(generator, *args, **kwargs)
            if start is not None:
                self._write(library.name, name, library.call(name, result, args, kwargs), start)
        finally:
            _thread.is_drawing = False
        return result


class _Bound:
    """Passes for the library's own bound method: in copies, pickles and compilers' tables."""

    __slots__ = ("__weakref__", "_bound", "_watched")

    def __init__(self, bound: Any, watched: Callable[..., Any]) -> None:
        self._bound, self._watched = bound, watched

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._watched(self._bound.__self__, *args, **kwargs)

    def __getattribute__(self, name: str) -> Any:
        if name in ("_bound", "_watched", "__call__", "__deepcopy__"):
            return object.__getattribute__(self, name)
        value = getattr(self._bound, name)
        return self._watched if name == "__func__" else value

    def __deepcopy__(self, memo: dict[int, Any]) -> _Bound:
        return _Bound(copy.deepcopy(self._bound, memo), self._watched)

    def __eq__(self, other: object) -> bool:
        return bool(self._bound == (other._bound if type(other) is _Bound else other))

    def __hash__(self) -> int:
        return hash(self._bound)

    def __repr__(self) -> str:
        return repr(self._bound)


ENTRANCES = (Watched.__get__, Watched.__call__, _Bound.__call__)  # No compiler should look inside.


def _set(owner: type, methods: Mapping[str, Any]) -> None:
    """`setattr` refuses NumPy's classes, so this writes to the dictionary behind `vars`."""
    (members,) = gc.get_referents(vars(owner))
    for name, method in methods.items():
        # Python's cache of methods holds no reference, so the old one must outlive its entry.
        old = members.pop(name, None)
        if method is not None:
            members[name] = method
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
        del old


@contextlib.contextmanager
def replaced(owner: type, methods: Mapping[str, Any]) -> Iterator[None]:
    before = {name: vars(owner).get(name) for name in methods}
    _set(owner, methods)
    try:
        yield
    finally:
        _set(owner, before)


def _rebind(replacements: Mapping[int, Any]) -> None:
    for module in [*sys.modules.values()]:
        if type(module) is ModuleType:
            names = vars(module)
            for name, value in [*names.items()]:
                if id(value) in replacements:
                    names[name] = replacements[id(value)]


@contextlib.contextmanager
def rebound(module: ModuleType, names: Sequence[str]) -> Iterator[None]:
    """A module's functions are methods that it bound long ago, and others have imported them."""
    originals = [one for name in names if hasattr(one := vars(module).get(name), "__self__")]
    pairs = [(one, getattr(one.__self__, one.__name__)) for one in originals]  # type: ignore[union-attr]
    _rebind({id(old): new for old, new in pairs})
    try:
        yield
    finally:
        _rebind({id(new): old for old, new in pairs})
