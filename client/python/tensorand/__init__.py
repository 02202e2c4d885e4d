"""Random tensors that are the same on any device, shard layout or replica.

    import tensorand

    with tensorand.serve() as server, server.client() as client:
        client.seed(7)
        weights = client.normal((768, 768), std=0.02)

The generators are predictable: do not use them for secrets.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tensorand import _old_pickles
from tensorand._core._arrays import Array, TensorInfo
from tensorand._core._errors import (
    AlreadyExistsError,
    DataLossError,
    DeadlineExceededError,
    Error,
    FailedPreconditionError,
    HabitWarning,
    InvalidArgumentError,
    NotFoundError,
    OutOfRangeError,
    PermissionDeniedError,
    RepeatWarning,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)
from tensorand._core._selections import Coo, Csr, Shard
from tensorand._core._values import Recipe, State
from tensorand._local._draw import expand
from tensorand._local._generator import Generator
from tensorand._requests._draws import Specs as _Specs
from tensorand._requests._specs import DeliveryOptions, DrawOptions, Spec
from tensorand._version import __version__ as __version__

if TYPE_CHECKING:
    from tensorand._remote import (
        AsyncClient,
        AsyncHeldTensor,
        BlockGenerator,
        Client,
        ClientOptions,
        DeviceInfo,
        Explanation,
        HeldTensor,
        KernelInfo,
        MappedTensor,
        NamespaceInfo,
        RegisteredState,
        Server,
        serve,
    )

spec = _Specs()
_old_pickles.register()

__all__ = [
    "AlreadyExistsError",
    "Array",
    "AsyncClient",
    "AsyncHeldTensor",
    "BlockGenerator",
    "Client",
    "ClientOptions",
    "Coo",
    "Csr",
    "DataLossError",
    "DeadlineExceededError",
    "DeliveryOptions",
    "DeviceInfo",
    "DrawOptions",
    "Error",
    "Explanation",
    "FailedPreconditionError",
    "Generator",
    "HabitWarning",
    "HeldTensor",
    "InvalidArgumentError",
    "KernelInfo",
    "MappedTensor",
    "NamespaceInfo",
    "NotFoundError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "Recipe",
    "RegisteredState",
    "RepeatWarning",
    "ResourceExhaustedError",
    "Server",
    "Shard",
    "Spec",
    "State",
    "TensorInfo",
    "UnauthenticatedError",
    "UnavailableError",
    "expand",
    "serve",
    "spec",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("tensorand._remote"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
