"""What the SDK asks of any library's tensor, with NumPy's answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorand._core._arrays import Form
from tensorand._core._errors import InvalidArgumentError
from tensorand._core._selections import Block, Coo, Csr


@dataclass(frozen=True)
class Memory:
    """Where a dense tensor's elements lie."""

    address: int
    gpu: int | None = None
    cuda_stream: int = 0


class Foreign:
    """A dense tensor with NumPy's attributes. Subclasses cover the other libraries and kinds."""

    device = "cpu"
    part: Coo | Csr | Block | None = None  # of the logical tensor, if it has less than all

    def __init__(self, name: str, tensor: Any) -> None:
        self.name = name
        self.tensor = tensor
        self.dense = tensor  # the values that it does have

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.tensor)

    def refuse(self, cause: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"{self.name}: {cause}")

    def dense_kin(self) -> Foreign:
        """A dense tensor of the same library and device."""
        return Foreign(self.name, self.dense)

    def strides(self) -> Sequence[float]:
        """In elements."""
        return [stride / self.dense.itemsize for stride in self.dense.strides]

    def memory(self) -> Memory:
        """Refuses a tensor that cannot be written to."""
        if not (self.dense.flags.writeable and self.dense.flags.aligned):
            raise self.refuse("the array is read-only or unaligned")
        return Memory(self.dense.ctypes.data)

    def is_capturing(self) -> bool:
        """Whether work on its device would now go into a CUDA graph."""
        return False

    def check_can_hold(self, dtype: np.dtype[Any]) -> None:
        """Refuses a dtype that `imitate` would change."""

    def transposed(self, tensor: Any, order: Sequence[int]) -> Any:
        """A view of a dense tensor of this library."""
        return tensor.transpose(tuple(order))

    def empty_like(self, tensor: Any) -> Any:
        """A row-major one, on the same device."""
        return np.empty(tensor.shape, tensor.dtype)

    def assign(self, target: Any, values: Any) -> None:
        np.asarray(target)[...] = values

    def written(self) -> None:
        """Called after the memory has been written to."""

    def empty_on_gpu(self, form: Form) -> Foreign | None:
        """A dense tensor on the same GPU, where the library can have one filled in place."""
        return None

    def imitate(self, values: Any) -> Any:
        """A tensor of this one's library, kind and device, from an Array or `empty_on_gpu`."""
        return values
