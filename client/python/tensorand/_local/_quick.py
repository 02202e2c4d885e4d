"""The short way for a local draw with plain arguments, through native/cursor.cc.

It declines whatever it is not sure of, and the general way then makes or refuses the draw.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorand._core import _arguments, _native
from tensorand._core._arrays import Array
from tensorand._interop._pytorch import SHARD_MARKS
from tensorand._requests._draw_methods import reads_as_numpys

# An address, a shape, a dtype's number, a GPU or -1, and a CUDA stream.
Target = tuple[int, tuple[int, ...], int, int, int]

NUMBERS: dict[str, int] = {}  # of the distributions
_DTYPES: dict[Any, int] = {
    spelling: number
    for number, dtype in _arguments.NUMPY_DTYPES.items()
    for spelling in (dtype, dtype.name, dtype.type)
}
_TORCH_CLASSES: set[type] = set()


def _learn_torch() -> None:
    torch = sys.modules.get("torch")
    if torch is not None and hasattr(torch, "nn") and not _TORCH_CLASSES:
        for number, dtype in _arguments.NUMPY_DTYPES.items():
            if dtype.kind != "c":  # A complex tensor may be a conjugated view.
                _DTYPES[getattr(torch, dtype.name, dtype)] = number
        _TORCH_CLASSES.update((torch.Tensor, torch.nn.Parameter))


def cursor() -> Any:
    """Paused until it is given a state."""
    kernels = _native.extension()
    if not NUMBERS:
        names = kernels.DISTRIBUTIONS.replace("-", "_").split()
        NUMBERS.update({name: number for number, name in enumerate(names)})
    _learn_torch()
    made = kernels.Cursor()
    dtypes = _arguments.NUMPY_DTYPES
    made.configure(Array, tuple(map(dtypes.get, range(max(dtypes) + 1))), _DTYPES)
    return made


def torch_target(out: Any) -> Target | None:
    try:
        if not out.is_contiguous() or out.is_neg() or not (address := out.data_ptr()):
            return None
        storage = out.untyped_storage()
        if storage.nbytes() < out.nbytes + address - storage.data_ptr():
            return None
        if out.is_cuda:
            gpu = out.get_device()
            stream = sys.modules["torch"]._C._cuda_getCurrentRawStream(gpu)
            return address, out.shape, _DTYPES[out.dtype], gpu, stream
        return (address, out.shape, _DTYPES[out.dtype], -1, 0) if out.is_cpu else None
    except (RuntimeError, KeyError):
        return None


def _fill(cursor: Any, number: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    out = kwargs["out"]
    if type(out) in _TORCH_CLASSES:
        target = torch_target(out) if SHARD_MARKS.isdisjoint(out.__dict__) else None
        if target is None or not cursor.draw(number, args, kwargs, target):
            return False
        sys.modules["torch"].autograd.graph.increment_version(out)
        return True
    if type(out) in (np.ndarray, Array) and out.flags.carray and out.dtype in _DTYPES:
        target = out.ctypes.data, out.shape, _DTYPES[out.dtype], -1, 0
        return bool(cursor.draw(number, args, kwargs, target))
    _learn_torch()
    return False


def first(method: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a distribution's method try its object's `_cursor`."""
    name = method.__name__

    @functools.wraps(method)
    def draw(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if len(args) < 2 or type(args[0]) is not int or not reads_as_numpys(name, *args[:3]):
            if "out" not in kwargs:
                drawn = self._cursor.draw(NUMBERS[name], args, kwargs, None)
                if drawn is not None:
                    return drawn
            elif _fill(self._cursor, NUMBERS[name], args, kwargs):
                return kwargs["out"]
        return method(self, *args, **kwargs)

    return draw
