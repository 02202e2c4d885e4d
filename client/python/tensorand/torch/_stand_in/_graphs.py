"""CUDA graphs. Capturing lists the card's operators and undoes their work. A replay runs them."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._intercept._patches import patched
from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._errors import UnservedError
from tensorand.torch._stand_in import _cards
from tensorand.torch._stand_in._calls import call_on
from tensorand.torch._stand_in._generator import CardGenerator, card_generator
from tensorand.torch._stand_in._marks import mark_of, running, storages_of
from tensorand.torch._stand_in._mode import seeing_the_card

_captures: list[_Capture] = []
_pools = itertools.count(1)


def _tensors(values: Any) -> list[Tensor]:
    return [one for one in _compat.pytree.tree_leaves(values) if isinstance(one, Tensor)]


class _Capture(private.DispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.card = _cards.card_at(None)
        self.steps: list[tuple[Any, Any, Any, Any]] = []
        self._contents: dict[Any, Any] = {}  # of each storage before the capture, if it had any
        self._generator = card_generator(self.card, None)
        self._offset = self._generator.get_offset()
        self._offsets: dict[CardGenerator, int] = {self._generator: self._offset}

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        with _compat.DisableTorchFunction():
            return self._record(operator, args, kwargs or {})

    def _record(self, operator: Any, args: Any, kwargs: Any) -> Any:
        operands = _tensors((args, kwargs))
        is_on_card = running.card or private.is_in_backward() or any(map(mark_of, operands))
        if not is_on_card or operator.is_view or torch.Tag.inplace_view in operator.tags:
            return operator(*args, **kwargs)
        if torch.Tag.data_dependent_output in operator.tags and any(map(mark_of, operands)):
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        self.check_draws()
        for storage in itertools.chain.from_iterable(map(storages_of, operands)):
            if storage not in self._contents:
                self._contents[storage] = storage.clone()
        for given in (*args, *kwargs.values()):
            if isinstance(given, torch.Generator):
                generator = card_generator(self.card, given)
                self._offsets.setdefault(generator, generator.get_offset())
        result = operator(*args, **kwargs)
        self._offset = self._generator.get_offset()
        for storage in itertools.chain.from_iterable(map(storages_of, _tensors(result))):
            self._contents.setdefault(storage, None)
        # A graph keeps addresses, whatever becomes of the tensors that had them.
        step = _compat.pytree.tree_map_only(Tensor, Tensor.detach, (args, kwargs, result))
        self.steps.append((operator, *step))
        return result

    def check_draws(self) -> None:
        if self._generator.get_offset() != self._offset:
            self._offset = self._generator.get_offset()
            raise UnservedError(
                "a stand-in cannot capture a change of the generator's state in a CUDA graph"
            )

    def undo(self) -> None:
        for storage, content in self._contents.items():
            if content is not None and content.nbytes() == storage.nbytes():
                storage.copy_(content)
        self._contents.clear()
        for generator, offset in self._offsets.items():
            generator.set_offset(offset)


class CUDAGraph:
    def __init__(self, keep_graph: bool = False) -> None:
        self._capture: _Capture | None = None
        self._pool = _new_pool()

    def capture_begin(self, pool: Any = None, **options: Any) -> None:
        self._capture, self._pool = _Capture(), pool or self._pool
        _captures.append(self._capture.__enter__())

    def capture_end(self) -> None:
        capture = _captures.pop()
        capture.__exit__(None, None, None)
        try:
            capture.check_draws()
        finally:
            capture.undo()

    def replay(self) -> None:
        if self._capture is None:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        with seeing_the_card(False), torch.inference_mode(), torch.autocast("cuda", enabled=False):
            call_on(self._capture.card, _run, (self._capture.steps,), {})

    def reset(self) -> None:
        self._capture = None

    def pool(self) -> Any:
        return self._pool

    def instantiate(self) -> None: ...
    def register_generator_state(self, generator: torch.Generator) -> None: ...


def _run(steps: list[tuple[Any, Any, Any, Any]]) -> None:
    for operator, args, kwargs, result in steps:
        for old, new in zip(_tensors(result), _tensors(operator(*args, **kwargs)), strict=True):
            old.copy_(new)


def _new_pool() -> tuple[int, int]:
    return 0, next(_pools)


@contextlib.contextmanager
def _graph(cuda_graph: CUDAGraph, pool: Any = None, *args: Any, **options: Any) -> Iterator[None]:
    cuda_graph.capture_begin(pool)
    try:
        yield
    finally:
        cuda_graph.capture_end()


@contextlib.contextmanager
def graphs() -> Iterator[None]:
    ours = {"CUDAGraph": CUDAGraph, "graph": _graph, "graph_pool_handle": _new_pool}
    with (
        patched(torch.cuda, **ours),
        patched(torch.cuda.graphs, **ours),
        private.replaced(is_capturing=lambda: bool(_captures)),
    ):
        yield
