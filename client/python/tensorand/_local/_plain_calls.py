"""Has the kernels read a call's arguments, if they are plain. Python would take ten times as long.

The draw is then the same as that of a Spec.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorand._core import _arguments
from tensorand._core._arrays import Array
from tensorand._core._native import Memory, kernels
from tensorand._interop._pytorch import memory_of, shard_marks
from tensorand._requests._draw_methods import reads_as_numpys

_DTYPES: dict[Any, int] = {
    spelling: number
    for number, dtype in _arguments.NUMPY_DTYPES.items()
    for spelling in (dtype, dtype.name, dtype.type)
}
_TORCH_CLASSES: set[type] = set()
_SHARD_MARKS: set[str] = set()


def _learn_torch() -> None:
    torch = sys.modules.get("torch")
    if torch is not None and hasattr(torch, "nn") and not _TORCH_CLASSES:
        for number, dtype in _arguments.NUMPY_DTYPES.items():
            if dtype.kind != "c":  # A complex tensor may be a conjugated view.
                _DTYPES[getattr(torch, dtype.name, dtype)] = number
        _SHARD_MARKS.update(shard_marks())
        _TORCH_CLASSES.update((torch.Tensor, torch.nn.Parameter))


@functools.cache
def arrays() -> kernels.Arrays:
    dtypes = _arguments.NUMPY_DTYPES
    return kernels.Arrays(Array, tuple(map(dtypes.get, range(max(dtypes) + 1))), _DTYPES)


def _plain_memory(out: Any) -> Memory | None:
    if type(out) in _TORCH_CLASSES:
        try:
            is_plain = _SHARD_MARKS.isdisjoint(out.__dict__) and not out.is_neg()
            return memory_of(out) if is_plain and (out.is_cpu or out.is_cuda) else None
        except RuntimeError:  # It has no strides, or no storage.
            return None
    if type(out) in (np.ndarray, Array) and out.flags.carray:
        return out.ctypes.data, out.nbytes, -1, 0, None
    _learn_torch()
    return None


def _fill(self: Any, number: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    out = kwargs["out"]
    memory = _plain_memory(out)
    if memory is None or not memory[0] or out.dtype not in _DTYPES:
        return False
    dtype = _DTYPES[out.dtype]
    if not self._generator.draw_into(self._arrays, number, args, kwargs, memory, out.shape, dtype):
        return False
    if type(out) in _TORCH_CLASSES:
        sys.modules["torch"].autograd.graph.increment_version(out)
    return True


def read_by_kernels(method: Callable[..., Any]) -> Callable[..., Any]:
    """For a distribution's method, of an object that has `_generator` and `_arrays`."""
    name = method.__name__
    number = -1

    @functools.wraps(method)
    def draw(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        nonlocal number
        if number < 0:
            number = kernels.DISTRIBUTIONS[name]
        if len(args) < 2 or type(args[0]) is not int or not reads_as_numpys(name, *args[:3]):
            if "out" not in kwargs:
                drawn = self._generator.draw_array(self._arrays, number, args, kwargs)
                if drawn is not None:
                    return drawn
            elif _fill(self, number, args, kwargs):
                return kwargs["out"]
        return method(self, *args, **kwargs)

    return draw
