"""The writes that made each meta tensor's memory, and how to replay them for a range of it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from tensorand._core._native import kernels
from tensorand.torch._compat import pytree
from tensorand.torch._fill import expand

_MAKES_NOTHING = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_CONSTANTS = {"zeros", "ones", "full"}
_OVERWRITES = {"fill_", "zero_", "copy_"}
# Their vector and scalar loops round alike, so a range of the result is the result of the range.
_EXACT_ELEMENTWISE = _OVERWRITES | {
    f"{name}{suffix}"
    for name in (
        "add",
        "sub",
        "mul",
        "div",
        "neg",
        "abs",
        "clamp",
        "erfinv",
        "where",
        "clone",
        "_to_copy",
        "zeros_like",
        "ones_like",
        "full_like",
    )
    for suffix in ("", "_")
}


@dataclass(eq=False)
class Memory:
    size: int  # in bytes
    device: torch.device  # where it would have been
    writes: list[Write] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class View:
    """A tensor as it was after the first `version` writes to its memory."""

    memory: Memory
    version: int
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    contiguous: bool

    @classmethod
    def of(cls, tensor: Tensor, memory: Memory) -> View:
        layout = tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset())
        return cls(memory, len(memory.writes), tensor.dtype, *layout, tensor.is_contiguous())

    def __deepcopy__(self, _: Any) -> View:
        return self

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def bytes_of(self, elements: range) -> range:
        """For a contiguous view."""
        width = self.dtype.itemsize
        return range((self.offset + elements.start) * width, (self.offset + elements.stop) * width)

    def elements_in(self, span: range) -> range:
        start, stop = (end // self.dtype.itemsize - self.offset for end in (span.start, span.stop))
        return range(max(start, 0), max(min(stop, self.size), start, 0))

    def over(self, data: Tensor) -> Tensor:
        """`data` has all the memory's bytes."""
        return data.view(self.dtype).as_strided(self.shape, self.strides, self.offset)


@dataclass(frozen=True)
class Draw:
    target: View
    recipe: kernels.Recipe
    order: tuple[int, ...]

    overwrites = True

    @property
    def goes_by_range(self) -> bool:
        return self.target.contiguous

    def apply(self, _: Replay, out: Tensor, elements: range | None) -> None:
        if elements is None:
            expand(self.recipe, out.permute(self.order))
        else:
            expand(self.recipe.flattened(), out, [elements])


@dataclass(frozen=True)
class Operation:
    """`target` is one of the arguments, or else the operator's result number `result`."""

    target: View
    operator: Any
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    result: int | None = None

    @property
    def name(self) -> str:
        return str(self.operator.overloadpacket.__name__)

    @property
    def overwrites(self) -> bool:
        return self.result is not None or self.name in _OVERWRITES

    @property
    def goes_by_range(self) -> bool:
        if self.name in _MAKES_NOTHING | _CONSTANTS:
            return self.target.contiguous
        operands = [o for o in pytree.tree_leaves(self.arguments) if isinstance(o, View | Tensor)]
        alike = all(
            not one.shape
            or (isinstance(one, View) and one.contiguous and one.shape == self.target.shape)
            for one in operands
        )
        plain = self.name in _EXACT_ELEMENTWISE and self.arguments[1].get("alpha", 1) == 1
        return plain and alike and self.target.contiguous

    def apply(self, replay: Replay, out: Tensor, elements: range | None) -> None:
        if self.name in _MAKES_NOTHING:
            return

        def operand(view: View) -> Tensor:
            if view is self.target:
                return out
            whole = elements is None or not view.shape
            return replay.whole(view) if whole or elements is None else replay.part(view, elements)

        args, kwargs = pytree.tree_map_only(View, operand, self.arguments)
        if elements is not None and self.name in _CONSTANTS:
            args = (out.shape, *args[1:])
        results = self.operator(*args, **kwargs)
        if self.result is not None:
            out.copy_(pytree.tree_leaves(results)[self.result])


Write = Draw | Operation


class Replay:
    """Keeps what it has made, so it should last for one tensor."""

    def __init__(self) -> None:
        self._made: dict[tuple[Memory, int, range], Tensor] = {}

    def whole(self, view: View) -> Tensor:
        return view.over(self._bytes(view.memory, view.version, range(view.memory.size)))

    def part(self, view: View, elements: range) -> Tensor:
        """Consecutive elements of a contiguous view."""
        return self._bytes(view.memory, view.version, view.bytes_of(elements)).view(view.dtype)

    def _bytes(self, memory: Memory, version: int, span: range) -> Tensor:
        if (memory, version, span) not in self._made:
            self._made[memory, version, span] = self._make(memory, version, span)
        return self._made[memory, version, span]

    def _make(self, memory: Memory, version: int, span: range) -> Tensor:
        writes = _still_visible(memory, version)
        is_whole = len(span) == memory.size
        widths = {write.target.dtype.itemsize for write in writes}
        aligned = all(end % width == 0 for width in widths for end in (span.start, span.stop))
        if not is_whole and not (aligned and all(write.goes_by_range for write in writes)):
            return self._bytes(memory, version, range(memory.size))[span.start : span.stop].clone()
        data = torch.empty(len(span), dtype=torch.uint8, device=memory.device)
        for write in writes:
            if is_whole:
                write.apply(self, write.target.over(data), None)
            elif elements := write.target.elements_in(span):
                where = write.target.bytes_of(elements)
                out = data[where.start - span.start : where.stop - span.start]
                write.apply(self, out.view(write.target.dtype), elements)
        return data


def _still_visible(memory: Memory, version: int) -> list[Write]:
    """Models often initialise a weight twice, and the first draw need not be made."""
    writes = memory.writes[:version]
    for i, write in reversed(list(enumerate(writes))):
        target = write.target
        covers = target.contiguous and target.size * target.dtype.itemsize == memory.size
        if write.overwrites and covers:
            return writes[i:]
    return writes
