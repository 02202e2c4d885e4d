"""Choosing and shuffling the caller's own items, for whatever draws at once."""

from __future__ import annotations

import math
from collections.abc import MutableSequence
from typing import Any

import numpy as np

from tensorand._core import _arguments
from tensorand._core._arguments import ShapeLike
from tensorand._core._arrays import Array
from tensorand._core._errors import InvalidArgumentError
from tensorand._requests._draws import Draws, Reals
from tensorand._requests._parameters import on_host


def _length_along(items: np.ndarray[Any, Any], axis: Any) -> int:
    return int(items.shape[_arguments.integer("axis", axis, range(-items.ndim, items.ndim))])


class Choices(Draws[Array]):
    """These two take NumPy's arguments, and make one draw of indices."""

    def choice(
        self,
        a: Any,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: Reals | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """Items of `a` along `axis`, or integers below it if it is one.

        Args:
            a: An array, what NumPy makes one of, or an integer.
            size: The shape of the choice; one item alone if None.
            replace: Whether an item may be chosen twice.
            p: A weight for each item; equal if None. They need not sum to 1.
            axis: Along which the items lie.
            shuffle: Whether a sample without replacement must be in random order.
        """
        items = on_host("a", a)
        if items.ndim == 0:
            count = _arguments.integer("a", items.item(), range(2**63))
        else:
            count = _length_along(items, axis)
        sizes = () if size is None else _arguments.shape(size)
        shape = tuple(_arguments.integer("size", one, range(2**63)) for one in sizes)
        chosen = math.prod(shape)
        if chosen > count and (count == 0 or not replace):
            raise InvalidArgumentError(f"size: cannot choose {chosen} of {count} items")
        if p is None and replace:
            indices = self.randint(shape, high=max(count, 1))
        elif p is None:
            indices = self.sample(shape, count, shuffle)
        elif (weights := on_host("p", p)).shape == (count,):
            indices = self.categorical((chosen,), weights, bool(replace))
        else:
            raise InvalidArgumentError(f"p: must have the shape {(count,)}, not {weights.shape}")
        places = np.asarray(indices).reshape(shape)
        if items.ndim == 0:
            return places.item() if size is None else places
        return items.take(places, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Shuffles a NumPy array along `axis`, or a list, in place."""
        if isinstance(x, np.ndarray) and x.ndim > 0 and x.flags.writeable:
            count = _length_along(x, axis)
            if x.size > 0:
                x[...] = x.take(self.permutation(count), axis)
        elif isinstance(x, MutableSequence):
            _arguments.integer("axis", axis, range(1))
            items = list(x)
            for place, source in enumerate(self.permutation(len(items)).tolist()):
                x[place] = items[source]
        else:
            raise InvalidArgumentError(
                f"x: must be a list or a writable NumPy array, not this {type(x).__name__}; for a "
                "shuffled copy, write x[permutation(len(x))]"
            )
