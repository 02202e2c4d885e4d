"""Marks the gradients, which PyTorch makes where no mode sees them, as they reach the program."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tensorand._intercept._patches import patched, patched_entries
from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._calls import Args, Function, Kwargs
from tensorand.torch._stand_in._marks import Card, mark, mark_of
from tensorand.torch._stand_in._mode import not_seeing, seeing
from tensorand.torch._stand_in._rules import getter, rule, unchanged

rule(Tensor.backward, torch.autograd.backward)(unchanged)


@rule(torch.autograd.grad)
def _gradients(func: Function, args: Args, kwargs: Kwargs) -> Any:
    results = func(*args, **kwargs)
    leaves = _compat.pytree.tree_leaves
    for tensor, gradient in zip(leaves(args[1]), leaves(results), strict=True):
        if isinstance(tensor, Tensor):
            mark(gradient, mark_of(tensor))
    return results


def _mark(gradients: Any, card: Card) -> None:
    with _compat.DisableTorchFunction():
        mark(gradients, card)


@rule(getter("grad"))
def _gradient(func: Function, args: Args, kwargs: Kwargs) -> Any:
    gradient = func(*args)
    if gradient is not None:
        mark(gradient, mark_of(args[0]))
    return gradient


@rule(Tensor.register_hook)
def _register_hook(func: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor, hook = *args, *kwargs.values()
    # A parameter may be moved after it has been hooked.
    card, leaf = mark_of(tensor), tensor if tensor.is_leaf else None

    def with_mark(gradient: Tensor) -> Any:
        with _compat.DisableTorchFunction():
            mark(gradient, card if leaf is None else mark_of(leaf))
        return hook(gradient)

    return func(tensor, with_mark)


@rule(getter("grad_fn"))
def _node(func: Function, args: Args, kwargs: Kwargs) -> Any:
    """Whoever has a node may hook it, and that of a custom function runs the program's code."""
    node, card = func(*args), mark_of(args[0])
    if node is not None and card is not None and "tensorand" not in node.metadata:
        node.metadata["tensorand"] = card
        node.register_prehook(lambda outputs: _mark(outputs, card))
        node.register_hook(lambda inputs, outputs: _mark(inputs, card))
    return node


_usual_apply = vars(torch.autograd.Function)["apply"]


def apply(cls: type, *args: Any, **kwargs: Any) -> Any:
    results = _usual_apply.__get__(None, cls)(*args, **kwargs)
    for one in results if isinstance(results, tuple) else (results,):
        if isinstance(one, Tensor):
            one.grad_fn  # noqa: B018 (its rule does the work)
    return results


@contextlib.contextmanager
def gradients() -> Iterator[None]:
    hook_saved_tensors = private.original("hook_saved_tensors")
    checks = private.checkpoint_checks()
    with (
        private.replaced(
            run_backward=seeing(private.original("run_backward")),
            hook_saved_tensors=lambda pack, unpack: hook_saved_tensors(seeing(pack), unpack),
        ),
        patched(torch.autograd.Function, apply=classmethod(apply)),
        # A result is saved before it is marked, and compared with its recomputation after.
        patched_entries(checks, {"default": not_seeing(checks["default"])}),
    ):
        yield
