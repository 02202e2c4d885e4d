"""Reads off the stack where a draw is made: the user's line, the module and the worker.

No hook is put on any module, so the program takes the paths that it takes untraced.
"""

from __future__ import annotations

import enum
import linecache
import multiprocessing
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple

from tensorand._intercept._trace._draws import compact

POOL_THREAD = "a pool's thread"
_LIBRARIES = frozenset(["torch", "paddle", "numpy", "random", "threading"])
# Their workers take whichever task is next, so only chance decides who makes a draw.
_POOLS = ("multiprocessing.pool", "concurrent.futures", "joblib.externals.loky")
_TARGET = re.compile(r"^\s*(?:self\.)?([\w.]+)\s*=[^=]|self\.([\w.]+?\.(?:weight|bias))")


class Framework(NamedTuple):
    """What a trace must know of a framework, beside its draws."""

    module: type  # the base class of its layers
    children: Callable[[Any], Mapping[str, Any]]  # of a layer, even one that is half built
    loader: type  # the iterator that starts a loader's workers
    restart: str  # its method that begins an epoch with the same workers
    worker_loop: Callable[..., Any]  # what they run; its locals have `worker_id` and `idx`
    forget_functions: Callable[[], object] = tuple  # as they are replaced, and put back


class _Role(enum.IntEnum):
    OTHER = 0
    METHOD = 1  # of a module
    WORKER_LOOP = 2
    POOL = 3


class Site(NamedTuple):
    text: str
    worker: int | None  # of a loader
    batch: int | None
    is_pooled: bool


def _target(frame: FrameType) -> str:
    """What the running line assigns to. A layer that is being built has no other name yet."""
    found = _TARGET.search(linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0))
    return found[1] or found[2] if found else ""


class Sites:
    def __init__(self) -> None:
        self._frameworks: list[Framework] = []
        self._modules: tuple[type, ...] = ()
        # These are by the ids of code objects, which are slow to hash. Each is kept alive.
        self._codes: dict[int, tuple[_Role, str, CodeType]] = {}
        self._texts: dict[tuple[Any, ...], str] = {}
        self._names: dict[tuple[int, int], tuple[str, weakref.ref[Any], weakref.ref[Any]]] = {}

    def learn(self, framework: Framework) -> None:
        self._frameworks.append(framework)
        self._modules += (framework.module,)

    def _classify(self, frame: FrameType) -> tuple[_Role, str, CodeType]:
        code, name, role = frame.f_code, str(frame.f_globals.get("__name__")), _Role.OTHER
        if (
            code.co_argcount
            and code.co_varnames[0] == "self"
            and self._module_of(frame) is not None
        ):
            role = _Role.METHOD
        elif any(code is one.worker_loop.__code__ for one in self._frameworks):
            role = _Role.WORKER_LOOP
        elif name.startswith(_POOLS):
            role = _Role.POOL
        self._codes[id(code)] = known = role, name.partition(".")[0], code
        return known

    def _module_of(self, frame: FrameType) -> Any:
        owner = frame.f_locals.get("self")
        return owner if issubclass(type(owner), self._modules) else None

    def _descendants(self, module: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
        if module is not None and id(module) not in seen:
            seen.add(id(module))
            yield name, module
            framework = next(one for one in self._frameworks if isinstance(module, one.module))
            for key, child in [*framework.children(module).items()]:
                yield from self._descendants(child, f"{name}.{key}".lstrip("."), seen)

    def _name_in(self, root: Any, module: Any) -> str:
        """Empty if it is no part of `root`."""
        if module is root:
            return ""
        known = self._names.get((id(root), id(module)))
        if known is None or known[1]() is not root or known[2]() is not module:
            for name, one in (("", module), *self._descendants(root, "", set())):
                self._names[id(root), id(one)] = name, weakref.ref(root), weakref.ref(one)
        return self._names[id(root), id(module)][0]

    def _module(self, methods: list[FrameType]) -> tuple[str, str, FrameType | None]:
        """The innermost one's qualified name, its class, and its constructor if that is running."""
        module, root = self._module_of(methods[0]), self._module_of(methods[-1])
        built = [one for one in methods if one.f_code.co_name == "__init__"]
        if not built:
            return self._name_in(root, module), type(module).__name__, None
        root = self._module_of(built[0])
        parents = [one for one in reversed(built) if self._module_of(one) is not root]
        names = filter(None, [*map(_target, parents), self._name_in(root, module)])
        return ".".join(names), type(module).__name__, built[0] if root is module else None

    def find(self, library: str, operator: str) -> Site:
        codes, frame = self._codes, sys._getframe(2)
        methods: list[FrameType] = []
        drawer = line = loop = None
        is_pooled, own_methods = False, 0
        while True:
            role, package, _ = codes.get(id(frame.f_code)) or self._classify(frame)
            if line is None and package != "tensorand":
                drawer = drawer or frame
                if package not in _LIBRARIES:
                    line, own_methods = frame, len(methods)
            if role:
                if role is _Role.METHOD:
                    methods.append(frame)
                elif role is _Role.WORKER_LOOP:
                    loop = frame.f_locals
                    break  # Beyond it is the stack of the process that it was forked from.
                else:
                    is_pooled = True
            if frame.f_back is None:
                break
            frame = frame.f_back
        drawer = drawer or frame
        line = line or drawer  # In a loader's own thread, no line is the user's.
        name, kind, constructor = self._module(methods) if methods else ("", "", None)
        fields = (
            library,
            operator,
            name,
            kind,
            constructor in methods[:own_methods],
            multiprocessing.current_process().name,
            _thread(is_pooled),
        )
        key = (fields, id(drawer.f_code), id(line.f_code), line.f_lasti)
        if (text := self._texts.get(key)) is None:
            text = self._texts[key] = _text(line, drawer, *fields)
        if loop is None:
            return Site(text, None, None, is_pooled)
        return Site(text, loop["worker_id"], loop.get("idx"), False)


def _thread(is_pooled: bool) -> str:
    """One that Python did not start, such as autograd's, works while the main one waits."""
    if (ident := threading.get_ident()) == threading.main_thread().ident:
        return ""
    names = (one.name for one in threading.enumerate() if one.ident == ident)
    name = next((name for name in names if not name.startswith("Dummy-")), "")
    return POOL_THREAD if name and is_pooled else name


def _text(
    line: FrameType,
    drawer: FrameType,
    library: str,
    operator: str,
    module: str,
    kind: str,
    is_built_in: bool,
    worker: str,
    thread: str,
) -> str:
    via = str(drawer.f_globals.get("__name__"))
    site = {
        "library": library,
        "operator": operator,
        "line": f"{line.f_code.co_filename}:{line.f_lineno}",
        "via": via.partition(".")[0] in _LIBRARIES and via,
        "target": _target(line),
        "module": module,
        "class": kind,
        "built_in": is_built_in,
        "worker": worker != "MainProcess" and worker,
        "thread": thread,
    }
    return compact({name: value for name, value in site.items() if value})
