"""Runs unmodified PyTorch programs on a Tensorand stream.

with tensorand.torch.stand_in("a100"):
    torch.manual_seed(0)
    train()
"""

import importlib
from typing import TYPE_CHECKING, Any

import torch as _torch  # noqa: F401 - First, because under `run` its import loads this package.

from tensorand.torch._errors import UnservedError, UnservedWarning

if TYPE_CHECKING:
    from tensorand.torch._materialize import defer, materialize
    from tensorand.torch._steps import declare, step, use_steps
    from tensorand.torch._use import stand_in, stop, use

__all__ = [
    "UnservedError",
    "UnservedWarning",
    "declare",
    "defer",
    "materialize",
    "stand_in",
    "step",
    "stop",
    "use",
    "use_steps",
]

# Loaded at first use, because a plain draw into a tensor needs only `_compat`.
_MODULES = {
    **dict.fromkeys(["defer", "materialize"], "_materialize"),
    **dict.fromkeys(["declare", "step", "use_steps"], "_steps"),
    **dict.fromkeys(["stand_in", "stop", "use"], "_use"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
