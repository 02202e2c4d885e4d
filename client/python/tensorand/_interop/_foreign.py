"""Other libraries' tensors, as examples for `*_like` and as `out=`.

No library is imported here: one that made a tensor has been imported already.
"""

import sys
from typing import Any

import numpy as np

from tensorand._core import _arguments
from tensorand._interop._base import Foreign, Memory
from tensorand._interop._others import CuPy, Jax, Paddle, SciPy
from tensorand._interop._pytorch import DTensor, Torch, TorchSparse

__all__ = ["Foreign", "Memory", "adapt"]


def _is(tensor: object, module: str, name: str) -> bool:
    return isinstance(tensor, getattr(sys.modules.get(module), name, ()))


def adapt(name: str, tensor: Any) -> Foreign:
    """`name` is the argument's, for errors."""
    if isinstance(tensor, np.ndarray):
        return Foreign(name, tensor)
    if _is(tensor, "torch.distributed.tensor", "DTensor"):
        return DTensor(name, tensor)
    if _is(tensor, "torch", "Tensor"):
        dense = tensor.layout == sys.modules["torch"].strided
        return Torch(name, tensor) if dense else TorchSparse(name, tensor)
    if _is(tensor, "cupy", "ndarray"):
        return CuPy(name, tensor)
    if _is(tensor, "paddle", "Tensor"):
        return Paddle(name, tensor)
    if _is(tensor, "scipy.sparse", "sparray") or _is(tensor, "scipy.sparse", "spmatrix"):
        return SciPy(name, tensor)
    if _is(tensor, "jax", "Array") or _is(tensor, "jax.core", "Tracer"):
        return Jax(name, tensor)
    raise _arguments.refusal(name, tensor, "a tensor of NumPy, SciPy, PyTorch, Paddle, CuPy or JAX")
