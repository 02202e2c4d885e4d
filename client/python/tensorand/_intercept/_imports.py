"""Acts when a program imports a module, so that nothing is imported that the program does not need.

Child processes load this file alone, in any Python, so it uses only the standard library.
"""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watcher:
    """Lets the other finders find a module, and wraps the loader that they give."""

    def __init__(self, name: str, action: Callable[[], object]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self._name or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if (spec := finder.find_spec(name, path, target)) is not None:
                if spec.loader is not None:
                    spec.loader = _Loader(spec, self._loaded)  # type: ignore[assignment]
                return spec
        return None

    def _loaded(self) -> None:
        if self in sys.meta_path:
            self.cancel()
            self._action()

    def cancel(self) -> None:
        # A new list, because another thread may be going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]


class _Loader:
    def __init__(self, spec: ModuleSpec, then: Callable[[], None]) -> None:
        self._spec, self._then = spec, then
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._then()


def when_imported(name: str, action: Callable[[], object]) -> Callable[[], None]:
    """Acts now, or as soon as the module has run, in the order of asking. The result cancels."""
    watcher = _Watcher(name, action)
    if name in sys.modules:
        importlib.import_module(name)  # Waits, if another thread is still running it.
        action()
    else:
        sys.meta_path = [watcher, *sys.meta_path]
    return watcher.cancel


@contextlib.contextmanager
def while_imported(
    name: str, block: Callable[[], contextlib.AbstractContextManager[object]]
) -> Iterator[None]:
    """Holds `block()` from the module's import, if that ever comes, to the end of this block."""
    with contextlib.ExitStack() as stack:
        stack.callback(when_imported(name, lambda: stack.enter_context(block())))
        yield
