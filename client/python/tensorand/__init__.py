"""Random tensors that are the same on any device, shard layout or replica.

    import tensorand

    with tensorand.serve() as server, server.client() as client:
        client.seed(7)
        weights = client.normal((768, 768), std=0.02)

The generators are predictable: do not use them for secrets.
"""

from tensorand._arrays import Array, TensorInfo
from tensorand._client import AsyncClient, Client
from tensorand._draws import Specs as _Specs
from tensorand._errors import (
    AlreadyExistsError,
    DataLossError,
    DeadlineExceededError,
    Error,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    OutOfRangeError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)
from tensorand._held import AsyncHeldTensor, HeldTensor, MappedTensor
from tensorand._listings import DeviceInfo, Explanation, KernelInfo, NamespaceInfo, RegisteredState
from tensorand._local import Generator, expand
from tensorand._selections import Coo, Csr, Shard
from tensorand._serve import Server, serve
from tensorand._settings import ClientOptions
from tensorand._specs import DeliveryOptions, DrawOptions, Spec
from tensorand._values import Recipe, State
from tensorand._warnings import HabitWarning, RepeatWarning

spec = _Specs()

__all__ = [
    "AlreadyExistsError",
    "Array",
    "AsyncClient",
    "AsyncHeldTensor",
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
