"""The private names that tell a trace of modules and of a loader's workers."""

import sys
from typing import Any

from torch.utils.data import _utils, dataloader

Loader = dataloader._MultiProcessingDataLoaderIter
RESTART = "_reset"
worker_loop = _utils.worker._worker_loop


def children_of(module: Any) -> dict[str, Any]:
    return dict(vars(module).get("_modules", {}))


def forget_functions() -> None:
    """Dynamo knows the functions of NumPy and of `random` by lists that it makes once."""
    if (objects := sys.modules.get("torch._dynamo.variables.user_defined")) is not None:
        objects.UserDefinedObjectVariable._supported_random_functions.cache_clear()
    if (rules := sys.modules.get("torch._dynamo.trace_rules")) is not None:
        rules._numpy_function_ids.function_ids = None
