"""Code that was written for a GPU. Libraries are steered away from it, and the rest is refused."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator

from tensorand._intercept._errors import UnservedError
from tensorand._intercept._imports import while_imported
from tensorand._intercept._patches import patched, patched_entries
from tensorand._intercept._sessions import Context
from tensorand.torch._stand_in._runtime import in_the_block

_TRITONS_DRIVER = "triton.runtime.driver"
# TRL asks these, and has its losses in plain PyTorch too. Neither form draws.
_ASKED_FOR_TRITON = ("transformers.utils.import_utils", "transformers.utils")


def _refuse_triton(_: object) -> None:
    raise UnservedError(
        "triton: a stand-in cannot run Triton's kernels; "
        "have the library that launches this one use plain PyTorch"
    )


def _without_driver() -> Context:
    return patched(type(sys.modules[_TRITONS_DRIVER].driver), active=property(_refuse_triton))


def _denying_triton(name: str) -> Context:
    if not hasattr(module := sys.modules[name], "is_triton_available"):
        return contextlib.nullcontext()  # It is half imported, and will take ours from the other.
    return in_the_block(module, is_triton_available=lambda *args, **kwargs: False)


@contextlib.contextmanager
def without_gpu_code() -> Iterator[None]:
    # Transformers would download CUDA kernels for a model that it loads onto a card.
    hub_kernels = {"USE_HUB_KERNELS": os.environ.get("USE_HUB_KERNELS", "NO")}
    with contextlib.ExitStack() as stack:
        stack.enter_context(patched_entries(os.environ, hub_kernels))
        stack.enter_context(while_imported(_TRITONS_DRIVER, _without_driver))
        for name in _ASKED_FOR_TRITON:
            stack.enter_context(while_imported(name, functools.partial(_denying_triton, name)))
        yield
