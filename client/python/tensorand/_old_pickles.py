"""Opens the pickles of release 0.1.0, which name each class by the module that it then was in."""

import functools
import importlib
import sys
from types import ModuleType
from typing import Any

_ROOMS = {
    "_core": ("_arrays", "_errors", "_selections", "_values"),
    "_local": ("_generator",),
    "_remote": (
        *("_blocks", "_client", "_connection", "_held", "_listings", "_serve", "_settings"),
        "_transports",
    ),
    "_requests": ("_specs",),
}


def _find(module: str, name: str) -> Any:
    if name.startswith("__"):  # Tools that look through every module must not import gRPC.
        raise AttributeError(name)
    return getattr(importlib.import_module(module), name)


def register() -> None:
    for room, names in _ROOMS.items():
        for name in names:
            old = sys.modules[f"tensorand.{name}"] = ModuleType(f"tensorand.{name}")
            vars(old)["__getattr__"] = functools.partial(_find, f"tensorand.{room}.{name}")
