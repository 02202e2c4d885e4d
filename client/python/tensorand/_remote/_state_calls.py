"""A client's calls about states, namespaces and the server."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

from tensorand._core import _arguments, _seeds, _values
from tensorand._core._values import State
from tensorand._remote._call import Call
from tensorand._remote._connection import Connection
from tensorand._remote._listings import DeviceInfo, KernelInfo, NamespaceInfo, RegisteredState
from tensorand._remote._transports import operation
from tensorand.v1 import service_pb2, tensor_pb2

# For each client that is inside `using_index`, in this thread or task.
_indices: ContextVar[Mapping[object, int]] = ContextVar("indices", default=MappingProxyType({}))


def _device(device: object) -> str:
    return _arguments.device("device", device)


def _kind(kind: object) -> str:
    return _arguments.text("kind", kind)


def _states(states: Sequence[State]) -> list[tensor_pb2.State]:
    if not isinstance(states, Sequence):
        raise _arguments.refusal("states", states, "a list with one for each device")
    return [State._unwrap("states", state) for state in states]


class StateCalls:
    """`device` names a generator, and is the CPU if None. `index` is the current one if None.

    The plural calls take a `kind`, as in "gpu", and a list with an entry for each of the server's
    devices of that kind. They apply to all or none.
    """

    _connection: Connection
    namespace: str

    @contextlib.contextmanager
    def using_index(self, index: int) -> Iterator[None]:
        """Makes `index` the default of this client's calls, in this thread or task alone.

        It is sent with each request, so the generator's current index never changes.
        """
        token = _indices.set({**_indices.get(), self: _arguments.integer("index", index)})
        try:
            yield
        finally:
            _indices.reset(token)

    def _index(self, index: int | None = None) -> int | None:
        return _indices.get().get(self) if index is None else _arguments.integer("index", index)

    async def _read(self, method: str, **fields: Any) -> Any:
        request = getattr(service_pb2, f"{method}Request")(namespace=self.namespace, **fields)
        return await Call(self._connection).ask(method, request)

    async def _change(self, method: str, request_id: str | None, **fields: Any) -> Any:
        with self._connection.changing(self.namespace):
            reply = await self._once(method, request_id, **fields)
            self._connection.note_revision(self.namespace, getattr(reply, "revision", 0))
        return reply

    async def _once(self, method: str, request_id: str | None, **fields: Any) -> Any:
        request = getattr(service_pb2, f"{method}Request")(
            namespace=self.namespace, request_id=_arguments.text("request_id", request_id), **fields
        )
        call = Call(self._connection)
        call.identify(request)
        return await call.ask(method, request)

    async def _list(self, method: str, field: str, **fields: Any) -> list[Any]:
        request = getattr(service_pb2, f"{method}Request")(**fields)
        call, entries = Call(self._connection), []
        while True:
            page = await call.ask(method, request)
            entries += getattr(page, field)
            if not page.next_page_token:
                return entries
            request.page_token = page.next_page_token

    @operation
    async def seed(
        self,
        seed: int | Sequence[int],
        stream: str | None = None,
        *,
        device: Any = None,
        request_id: str | None = None,
    ) -> None:
        """Restarts the current state of one device's generator, or by default of them all."""
        await self._change(
            "Seed",
            request_id,
            device=None if device is None else _device(device),
            **_seeds.fields(seed, stream),
            stream=_arguments.text("stream", stream),
        )

    @operation
    async def get_state(self, *, device: Any = None, index: int | None = None) -> State:
        reply = await self._read("GetState", device=_device(device), index=self._index(index))
        return State.from_proto(reply.states[0].state)

    @operation
    async def set_state(
        self,
        state: State,
        *,
        device: Any = None,
        index: int | None = None,
        request_id: str | None = None,
    ) -> None:
        await self._change(
            "SetState",
            request_id,
            device=_device(device),
            index=self._index(index),
            states=[State._unwrap("state", state)],
        )

    @operation
    async def register_state(
        self, state: State | None = None, *, device: Any = None, request_id: str | None = None
    ) -> int:
        """Appends a state, or a copy of the current one, switches to it and returns its index."""
        states = [] if state is None else [State._unwrap("state", state)]
        reply = await self._change(
            "RegisterState", request_id, device=_device(device), states=states
        )
        return int(reply.indices[0])

    @operation
    async def get_state_index(self, *, device: Any = None) -> int:
        return int((await self._read("GetStateIndex", device=_device(device))).indices[0])

    @operation
    async def set_state_index(
        self, index: int, *, device: Any = None, request_id: str | None = None
    ) -> None:
        """Switches for every client of the namespace. `using_index` disturbs nobody."""
        indices = [_arguments.integer("index", index)]
        await self._change("SetStateIndex", request_id, device=_device(device), indices=indices)

    @operation
    async def fork_state(
        self,
        label: str | int,
        *,
        restart: bool = False,
        device: Any = None,
        index: int | None = None,
        request_id: str | None = None,
    ) -> int:
        """Registers, without switching, a child fixed by the parent's seed and the label.

        Returns its index. The same label finds the same child again, wherever it has got to;
        with `restart`, it is put back at its beginning, and gives its draws again. The label of a
        child that was dropped is refused without `restart`.
        """
        reply = await self._change(
            "ForkState",
            request_id,
            device=_device(device),
            index=self._index(index),
            label=_arguments.label(label),
            restart=bool(restart),
        )
        return int(reply.indices[0])

    @operation
    async def drop_state(
        self, index: int, *, device: Any = None, request_id: str | None = None
    ) -> None:
        """Removes a state other than the current one."""
        indices = [_arguments.integer("index", index)]
        await self._change("DropState", request_id, device=_device(device), indices=indices)

    @operation
    async def list_states(self, *, device: Any = None) -> list[RegisteredState]:
        entries = await self._list(
            "ListStates", "states", namespace=self.namespace, device=_device(device)
        )
        return [RegisteredState.from_proto(entry) for entry in entries]

    @operation
    async def get_states(self, kind: str) -> list[State]:
        reply = await self._read("GetState", kind=_kind(kind), index=self._index())
        return [State.from_proto(entry.state) for entry in reply.states]

    @operation
    async def set_states(
        self, kind: str, states: Sequence[State], *, request_id: str | None = None
    ) -> None:
        await self._change(
            "SetState", request_id, kind=_kind(kind), index=self._index(), states=_states(states)
        )

    @operation
    async def register_states(
        self, kind: str, states: Sequence[State] | None = None, *, request_id: str | None = None
    ) -> list[int]:
        listed = [] if states is None else _states(states)
        if states is not None and not listed:
            raise _arguments.refusal("states", states, "a list with one for each device")
        reply = await self._change("RegisterState", request_id, kind=_kind(kind), states=listed)
        return list(reply.indices)

    @operation
    async def get_state_indices(self, kind: str) -> list[int]:
        return list((await self._read("GetStateIndex", kind=_kind(kind))).indices)

    @operation
    async def set_state_indices(
        self, kind: str, indices: Sequence[int], *, request_id: str | None = None
    ) -> None:
        listed = _arguments.integers("indices", indices)
        await self._change("SetStateIndex", request_id, kind=_kind(kind), indices=listed)

    @operation
    async def decode_framework_state(self, data: Any, stream: str) -> State:
        """`State.from_framework`, done by the server."""
        request = _values.framework_state(data, stream)
        return State.from_proto(await Call(self._connection).ask("DecodeFrameworkState", request))

    @operation
    async def encode_framework_state(self, state: State) -> bytes:
        """`State.to_framework`, done by the server."""
        request = State._unwrap("state", state)
        return bytes((await Call(self._connection).ask("EncodeFrameworkState", request)).data)

    @operation
    async def list_namespaces(self) -> list[NamespaceInfo]:
        return list(map(NamespaceInfo.from_proto, await self._list("ListNamespaces", "namespaces")))

    @operation
    async def set_namespace_lifetime(
        self, lifetime: float | None, *, request_id: str | None = None
    ) -> NamespaceInfo:
        """Has the namespace deleted after this many seconds, or never if None."""
        duration = None if lifetime is None else _arguments.duration("lifetime", lifetime)
        reply = await self._once("SetNamespaceLifetime", request_id, lifetime=duration)
        return NamespaceInfo.from_proto(reply)

    @operation
    async def delete_namespace(self, *, request_id: str | None = None) -> None:
        await self._change("DeleteNamespace", request_id)

    @operation
    async def list_devices(self) -> list[DeviceInfo]:
        return list(map(DeviceInfo.from_proto, await self._list("ListDevices", "devices")))

    @operation
    async def list_unusable_devices(self) -> dict[str, str]:
        """The GPUs that the server has found but cannot run on, each with the reason."""
        reply = await Call(self._connection).ask("ListDevices", service_pb2.ListDevicesRequest())
        return {device.name: device.reason for device in reply.unusable}

    @operation
    async def list_kernels(self) -> list[KernelInfo]:
        return list(map(KernelInfo.from_proto, await self._list("ListKernels", "kernels")))
