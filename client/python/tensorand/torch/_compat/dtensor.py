"""The private names of torch.distributed.tensor."""

from typing import Any

from torch.distributed.tensor import DTensor, _random

from tensorand._intercept._patches import patched

handlers: dict[Any, Any] = DTensor._op_dispatcher._custom_op_handlers


def tracking(region: Any) -> Any:
    """Makes torch.distributed.tensor.rand and randn draw inside `region(spec)`."""

    class Tracker:
        distribute_region_enabled = True

        def _distribute_region(self, spec: Any, generator: Any = None) -> Any:
            return region(spec)

    return patched(_random, _rng_tracker=Tracker())
