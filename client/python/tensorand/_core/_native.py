"""Loads the kernels when they are first used. The remote client works without them."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import sysconfig
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from google.protobuf import descriptor_pool, message_factory

from tensorand._core import _errors, _programs
from tensorand.v1 import tensor_pb2

# An address, how many bytes there are from it on, a GPU or -1, a CUDA stream, and any strides.
Memory = tuple[int, int, int, int, tuple[int, ...] | None]


@functools.cache
def _load() -> ModuleType:
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise _errors.FailedPreconditionError(
            "local: the kernels cannot be loaded into a free-threaded build of Python; use an "
            "ordinary build, or draw through a Client"
        )
    path = str(_programs.find("libtensorand_python.so", needed_by="local"))
    loader = importlib.machinery.ExtensionFileLoader("tensorand._core._kernels", path)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=path)
    module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


class _LoadedAtFirstUse:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self).setdefault(name, getattr(_load(), name))


if TYPE_CHECKING:
    from tensorand._core import _kernels as kernels
else:
    kernels = _LoadedAtFirstUse()

__all__ = ["Memory", "kernels"]


# The kernels call the rest.


def parse(name: str, data: bytes) -> Any:
    descriptor = descriptor_pool.Default().FindMessageTypeByName(name)
    return message_factory.GetMessageClass(descriptor).FromString(data)


def raise_status(code: str, message: str) -> NoReturn:
    raise _errors.from_status(code, message)


def note_recipe(error: BaseException, recipe: tensor_pb2.Recipe) -> None:
    from tensorand._core._values import Recipe

    vars(error)["recipe"] = Recipe.from_proto(recipe)
