"""The public names that need gRPC, which is imported only once one of them is used."""

from tensorand._remote._blocks import BlockGenerator
from tensorand._remote._client import AsyncClient, Client
from tensorand._remote._held import AsyncHeldTensor, HeldTensor, MappedTensor
from tensorand._remote._listings import (
    DeviceInfo,
    Explanation,
    KernelInfo,
    NamespaceInfo,
    RegisteredState,
)
from tensorand._remote._serve import Server, serve
from tensorand._remote._settings import ClientOptions

__all__ = [
    "AsyncClient",
    "AsyncHeldTensor",
    "BlockGenerator",
    "Client",
    "ClientOptions",
    "DeviceInfo",
    "Explanation",
    "HeldTensor",
    "KernelInfo",
    "MappedTensor",
    "NamespaceInfo",
    "RegisteredState",
    "Server",
    "serve",
]
