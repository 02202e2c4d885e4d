"""Lets a CUDA graph capture draws, so that each replay has new values.

The graph copies each draw from a buffer, which its `replay` fills first in the ordinary way. So a
replay gives what the same calls would give eagerly, on any stream.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._intercept._patches import patched
from tensorand.torch._errors import CannotServeError

_captures: list[list[Callable[[], Any]]] = []  # the draws of each graph that is being captured


def fill_at_replay(tensor: Tensor, fill: Callable[[Tensor], Any]) -> Tensor:
    if not _captures:
        raise CannotServeError("only a torch.cuda.CUDAGraph can capture it")
    # On the capturing stream, it would share memory with what the graph has freed so far.
    with torch.cuda.stream(torch.cuda.default_stream(tensor.device)):
        buffer = tensor.new_empty_strided(tensor.shape, tensor.stride())
    _captures[-1].append(lambda: fill(buffer))
    return tensor.copy_(buffer)


def _replay(graph: torch.cuda.CUDAGraph, draws: list[Callable[[], Any]]) -> None:
    for draw in draws:
        draw()
    type(graph).replay(graph)


@contextlib.contextmanager
def capturable() -> Iterator[None]:
    begin, end = torch.cuda.CUDAGraph.capture_begin, torch.cuda.CUDAGraph.capture_end

    def capture_begin(
        graph: torch.cuda.CUDAGraph, pool: Any = None, *_: Any, **options: Any
    ) -> None:
        # In any other mode, CUDA would not let a buffer be allocated.
        options["capture_error_mode"] = "relaxed"
        begin(graph, pool, **options)
        vars(graph).pop("replay", None)
        _captures.append([])

    def capture_end(graph: torch.cuda.CUDAGraph) -> None:
        if draws := _captures.pop():
            # On the graph itself, which may outlive the block. The cycle is left to the collector.
            vars(graph)["replay"] = functools.partial(_replay, graph, draws)
        end(graph)

    with patched(torch.cuda.CUDAGraph, capture_begin=capture_begin, capture_end=capture_end):
        yield
