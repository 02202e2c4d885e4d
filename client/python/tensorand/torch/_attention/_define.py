from collections.abc import Callable
from typing import Any

import torch

from tensorand.torch._compat.inductor import hide_from_dynamo


def define(
    name: str, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any], *, draws: bool
) -> Any:
    """Gives the operator tensorand::`name`. `fake` gives the shapes of its results."""
    qualified = f"tensorand::{name}"
    torch.library.define(qualified, schema, tags=[torch.Tag.nondeterministic_seeded] * draws)
    hide_from_dynamo(kernel)
    torch.library.impl(qualified, "default", kernel)
    torch.library.register_fake(qualified, fake)
    return getattr(torch.ops.tensorand, name).default
