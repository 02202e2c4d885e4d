"""The trace of one block or run, as each of its processes holds it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import multiprocessing
import os
import secrets
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tensorand._core._native import kernels
from tensorand._intercept._frameworks import FRAMEWORKS
from tensorand._intercept._imports import while_imported
from tensorand._intercept._patches import patched
from tensorand._intercept._trace import _draws, _file, _methods, _numpy, _random
from tensorand._intercept._trace._draws import compact
from tensorand._intercept._trace._sites import Framework, Site, Sites

MAIN = "main"
POOL = "pool workers"


class _Given(threading.local):
    values: Mapping[str, Any] = {}


_given = _Given()
_lock = threading.RLock()
_recording: list[Trace] = []  # innermost last; one is here once for each framework
_followed = contextlib.ExitStack()
_sites = Sites()
# A child is sent a trace once for each framework, and must have one object.
_by_token: weakref.WeakValueDictionary[str, Trace] = weakref.WeakValueDictionary()


class Trace:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._token, self._pattern = secrets.token_hex(8), os.path.abspath(path)
        self._file, self._rank = _file.File(_file.path_of(self._pattern)), _file.rank()
        self._program, self._program_id = MAIN, os.getpid()
        self._loaders = 0
        self._loader = "loader"  # the last that was started, whose workers inherit this
        _by_token[self._token] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (dict(vars(self)),)

    @staticmethod
    def innermost() -> Trace | None:
        return _recording[-1] if _recording else None

    def continue_in_subprocess(self) -> None:
        """One that a launcher has given a rank is a main process, with a file of its own."""
        if self._program_id == os.getpid():
            return
        self._program_id, self._loaders = os.getpid(), 0
        if self._rank == _file.rank():
            self._program = f"subprocess {os.path.basename(sys.argv[0])}"
            return
        self._program, self._rank = MAIN, _file.rank()
        if (path := _file.path_of(self._pattern)) != self._file.path:
            self._file = _file.File(path)

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Follows NumPy, `random` and the loaders. The last such block to end closes the file."""
        with _lock:
            if not _recording:
                _followed.enter_context(_follow())
            _recording.append(self)
        try:
            yield
        finally:
            with _lock:
                del _recording[len(_recording) - 1 - _recording[::-1].index(self)]
                if not _recording:
                    _followed.close()
                if self not in _recording:
                    self._file.close()

    @contextlib.contextmanager
    def given(self, **values: Any) -> Iterator[None]:
        """This thread's draws also depend on these numbers or arrays, which a recipe lacks."""
        before = _given.values
        _given.values = {**before, **{name: _draws.pinned(one) for name, one in values.items()}}
        try:
            yield
        finally:
            _given.values = before

    def write(self, operator: str, recipe: kernels.Recipe) -> None:
        """For a draw from a stream."""
        draw, given = _draws.text_of_recipe(recipe.without_position()), _given.values
        if given and not any(one.parameter in given for one in recipe.to_proto().tensor.operands):
            draw = compact({**json.loads(draw), "given": given})
        site = _sites.find(_calling_framework(), operator)
        self._append(site, draw, _draws.position_of(recipe), recipe.seed)

    def write_call(
        self,
        operator: str,
        stream: str,
        distribution: str,
        parameters: Mapping[str, Any],
        shape: Sequence[int],
        dtype: str,
        state: bytes,
        seed: int | None,
        library: str | None = None,
    ) -> None:
        """For a draw that a library makes itself. `state` is its generator's, before the draw."""
        draw = _draws.of_call(stream, distribution, parameters, shape, dtype)
        if _given.values:
            draw["given"] = _given.values
        site = _sites.find(library or _calling_framework(), operator)
        self._append(site, compact(draw), _draws.name_of_state(state), seed)

    def _process(self, site: Site | None = None) -> str:
        """A name that is the same in equal runs."""
        if site is not None and site.worker is not None:
            return f"{self._loader}, worker {site.worker}"
        if os.getpid() == self._program_id:
            return self._program
        name = multiprocessing.current_process().name
        return POOL if name == "MainProcess" or (site is not None and site.is_pooled) else name

    def _append(self, site: Site, draw: str, position: str, seed: int | None) -> None:
        if site.batch is not None:
            position = f"{position} in batch {site.batch}"
        self._file.append(
            f'{{"process":{_quoted(self._process(site))}, "draw":{draw}, "position":"{position}", '
            f'"seed":{"null" if seed is None else seed}, "site":{site.text}}}\n'
        )

    def _start_loader(self) -> Callable[[str], None]:
        """The result notes how far the program has come with it, since workers run ahead."""
        self._loaders += 1
        process = self._process()
        name = self._loader = f"loader {self._loaders}" + f" of {process}" * (process != MAIN)
        return lambda event: self._file.append(f'{{"{event}":{_quoted(name)}}}\n')


_quoted = functools.lru_cache(64)(compact)


def _calling_framework() -> str:
    """Its kernels are in tensorand.NAME."""
    return str(sys._getframe(2).f_globals["__name__"].split(".", 2)[1])


def _arrive(fields: dict[str, Any]) -> Trace:
    if (trace := _by_token.get(fields["_token"])) is None:
        trace = _by_token[fields["_token"]] = object.__new__(Trace)
        vars(trace).update(fields)
    return trace


@contextlib.contextmanager
def _follow_framework(name: str) -> Iterator[None]:
    framework: Framework = importlib.import_module(f"tensorand.{name}._tracing").described()
    _sites.learn(framework)
    loader: Any = framework.loader
    start = loader.__init__
    notes: weakref.WeakKeyDictionary[Any, Callable[[str], None]] = weakref.WeakKeyDictionary()

    def start_workers(iterator: Any, *args: Any, **kwargs: Any) -> None:
        for trace in _recording[-1:]:
            notes[iterator] = trace._start_loader()
        start(iterator, *args, **kwargs)

    def noted(method: Callable[..., Any], event: str) -> Callable[..., Any]:
        def call(iterator: Any, *args: Any, **kwargs: Any) -> Any:
            result = method(iterator, *args, **kwargs)
            if iterator in notes:
                notes[iterator](event)
            return result

        return call

    events = {"__next__": "took", framework.restart: "began"}
    methods = {key: noted(getattr(loader, key), event) for key, event in events.items()}
    framework.forget_functions()
    try:
        with patched(loader, __init__=start_workers, **methods):
            yield
    finally:
        framework.forget_functions()


@contextlib.contextmanager
def _follow() -> Iterator[None]:
    def write(library: str, operator: str, call: _methods.Call, start: _methods.Start) -> None:
        for trace in _recording[-1:]:
            trace.write_call(operator, start.stream, *call, start.state, start.seed, library)

    with contextlib.ExitStack() as stack:
        stack.enter_context(_random.followed(write))
        stack.enter_context(_numpy.followed(write))
        for name in FRAMEWORKS:
            stack.enter_context(while_imported(name, functools.partial(_follow_framework, name)))
        yield


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()  # The thread that held the old one is not here.


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_after_fork)
