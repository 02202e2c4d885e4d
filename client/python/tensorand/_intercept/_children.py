"""Passes the choices that are in force to child processes, and takes them up there.

A forked child simply has them. multiprocessing's other children are sent them through its pipe,
with a Client's secrets. Any other Python finds them in its environment, without the secrets.
"""

from __future__ import annotations

import atexit
import base64
import contextlib
import importlib
import multiprocessing.spawn
import os
import pickle
import subprocess
import sys
import threading
import zlib
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any

from tensorand._core._errors import Error, FailedPreconditionError
from tensorand._intercept._choice import Choice
from tensorand._intercept._imports import when_imported
from tensorand._intercept._patches import patched
from tensorand._intercept._report import say

_STARTUP = os.path.join(os.path.dirname(__file__), "startup")
_PREFIX = "TENSORAND_INHERITED_"  # startup/sitecustomize.py knows it too
_FOR_NUMPY = f"{_PREFIX}NUMPY"  # names a variable with a trace, which needs no framework
_LONGEST_VARIABLE = 100_000  # With one of 128 KiB, Linux would start no program at all.

_lock = threading.RLock()
_in_force: list[tuple[str, Choice]] = []  # with their frameworks; innermost last
# Kept here, because a forked worker forgets what was registered with atexit.
_attached: dict[str, contextlib.ExitStack] = {}
_patches = contextlib.ExitStack()


def _by_framework() -> dict[str, list[Choice]]:
    frameworks = {name for name, _ in _in_force}
    return {one: [choice for name, choice in _in_force if name == one] for one in frameworks}


class _Inheritance:
    """Attaches a child of multiprocessing, as it is unpickled there."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (_by_framework(),)


def _inherit(choices: dict[str, list[Choice]]) -> None:
    for framework, its_choices in choices.items():
        attach(framework, its_choices)


def inherit_text(framework: str, text: str) -> None:
    if framework in _attached:
        return
    if not text:
        raise FailedPreconditionError(
            "client: its tls_ca is too large to pass to a subprocess; keep only the roots it needs"
        )
    choices = pickle.loads(zlib.decompress(base64.b64decode(text)))
    for choice in choices:
        if choice.trace is not None:
            choice.trace.continue_in_subprocess()
    attach(framework, choices)


def _point_to_startup(environment: MutableMapping[str, str]) -> None:
    paths = environment.get("PYTHONPATH", "")
    kept = [one for one in paths.split(os.pathsep) if one != _STARTUP] if paths else []
    if any(name.startswith(_PREFIX) for name in environment):
        kept.insert(0, _STARTUP)
    if kept:
        environment["PYTHONPATH"] = os.pathsep.join(kept)
    else:
        environment.pop("PYTHONPATH", None)


def _with_choices(given: Mapping[Any, Any]) -> dict[str, str]:
    """For a child that the program gives an environment of its own."""
    environment = {name: text for name, text in os.environ.items() if name.startswith(_PREFIX)}
    environment |= {os.fsdecode(name): os.fsdecode(text) for name, text in given.items()}
    _point_to_startup(environment)
    return environment


def _export(framework: str) -> None:
    variable = _PREFIX + framework.upper()
    if choices := _by_framework().get(framework):
        text = base64.b64encode(zlib.compress(pickle.dumps(choices))).decode()
        os.environ[variable] = text if len(text) < _LONGEST_VARIABLE else ""
    else:
        os.environ.pop(variable, None)
    os.environ.pop(_FOR_NUMPY, None)
    for name, choice in _in_force:
        if choice.trace is not None:
            os.environ[_FOR_NUMPY] = _PREFIX + name.upper()
    _point_to_startup(os.environ)

    # joblib keeps its workers for the next call, unless that has other arguments than these.
    if (executor := sys.modules.get("joblib.executor")) is not None:
        vars(executor)["_executor_args"] = {}


@contextlib.contextmanager
def passed_on(framework: str, choice: Choice) -> Iterator[None]:
    """Children that start in this block inherit `choice`. Blocks may end in any order."""
    prepare, start = multiprocessing.spawn.get_preparation_data, subprocess.Popen.__init__

    def prepare_child(name: str) -> dict[str, Any]:
        return {**prepare(name), "tensorand": _Inheritance()}

    def start_child(*args: Any, **kwargs: Any) -> None:
        if kwargs.get("env") is not None:
            kwargs["env"] = _with_choices(kwargs["env"])
        start(*args, **kwargs)

    with _lock:
        if not _in_force:
            _patches.enter_context(
                patched(multiprocessing.spawn, get_preparation_data=prepare_child)
            )
            _patches.enter_context(patched(subprocess.Popen, __init__=start_child))
        _in_force.append((framework, choice))
    try:
        with _lock:
            _export(framework)
        with choice.trace.recording() if choice.trace else contextlib.nullcontext():
            yield
    finally:
        with _lock:
            _in_force.remove((framework, choice))
            _export(framework)
            if not _in_force:
                _patches.close()


def attach(framework: str, choices: Sequence[Choice]) -> None:
    """Holds from the framework's import to the process's end, in place of what was inherited."""
    stack = _attached.setdefault(framework, contextlib.ExitStack())
    atexit.register(stack.close)
    for choice in choices:
        stack.enter_context(passed_on(framework, choice))

    def enter() -> None:
        try:
            module = importlib.import_module(f"tensorand.{framework}._use")
            for choice in choices:
                stack.enter_context(module.entered(choice))
        except Error as error:  # A program may well catch what an import raises, and go on.
            say(str(error))
            raise SystemExit(2) from None

    when_imported(framework, enter)
