"""The blocking client and the asyncio one, which share all of their code."""

from __future__ import annotations

import copy
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from tensorand._core import _arguments
from tensorand._core._arrays import Array, Form
from tensorand._core._errors import Error, InvalidArgumentError
from tensorand._core._native import kernels
from tensorand._core._values import Recipe
from tensorand._local._draw import LocalDraw, reservation
from tensorand._remote import _chunks, _credentials, _settings
from tensorand._remote._blocks import BlockGenerator, BlockSource
from tensorand._remote._call import Call
from tensorand._remote._connection import Connection
from tensorand._remote._held import AsyncHeldTensor, Held, HeldTensor
from tensorand._remote._listings import Explanation
from tensorand._remote._settings import ClientOptions
from tensorand._remote._state_calls import StateCalls
from tensorand._remote._transfer import Transfer
from tensorand._remote._transports import Asyncio, Blocking, Transport, operation
from tensorand._requests import _destination, _operands, _specs, _strided
from tensorand._requests._choices import Choices
from tensorand._requests._draws import Draws
from tensorand._requests._specs import DeliveryOptions, Spec
from tensorand.v1 import service_pb2, tensor_pb2

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_Held = TypeVar("_Held", bound=Held)


class _Calls(StateCalls):
    _transport: Transport

    def __init__(
        self,
        server: str | Sequence[str] | None = None,
        namespace: str | None = None,
        **options: Unpack[ClientOptions],
    ) -> None:
        """Checks the arguments and reads their files. The first call makes the connection.

        Args:
            server: HOST:PORT or unix:PATH; TENSORAND_SERVER, or else 127.0.0.1:50051, if None.
                The client fails over between several, which must share one store.
            namespace: TENSORAND_NAMESPACE, or else "default", if None.
        """
        self._connection = Connection(_settings.resolve(server, options), self._transport)
        if options.get("tune_process"):
            _chunks.keep_read_buffers()
        chosen = _credentials.from_environment("namespace") if namespace is None else namespace
        self.namespace = _arguments.text("namespace", chosen) or "default"

    def in_namespace(self, namespace: str) -> Self:
        """A client for another namespace, on the same connections."""
        other = copy.copy(self)
        other.namespace = _arguments.text("namespace", namespace) or "default"
        return other

    @operation
    async def close(self) -> None:
        """Closes the connections, and cancels the calls that are using them."""
        await self._connection.close()

    @operation
    async def draw(self, spec: Spec) -> Any:
        """Makes a draw from `tensorand.spec`."""
        return await self._make(_specs.checked(spec))

    @operation
    async def batch(self, specs: Iterable[Spec], *, request_id: str | None = None) -> list[Any]:
        """Makes up to 10,000 draws, of 4 MiB together, in order. All are reserved or none."""
        streams: dict[bytes, str] = {}
        listed = [await self._fitted(_specs.checked(spec), streams) for spec in specs]
        request = service_pb2.DrawBatchRequest(
            namespace=self.namespace, request_id=_arguments.text("request_id", request_id)
        )
        call = Call(self._connection)
        for spec in listed:
            spec.require_plain("batch")
            spec.check_not_captured()
            if spec.request.request_id:
                raise InvalidArgumentError("request_id: belongs to the batch, not to its draws")
            draw = spec.request
            item = request.draws.add(
                tensor=draw.tensor, source=draw.source, delivery=draw.delivery, like=draw.like
            )
            _operands.cut(item.tensor, spec.selection)
            call.spare(item.tensor, draw.tensor)
            self._default_index(item.source)
        call.identify(request)
        reply = await call.ask("DrawBatch", request)
        pairs = zip(listed, reply.tensors, strict=True)
        return [await Transfer(call, spec).finish(tensor) for spec, tensor in pairs]

    @operation
    async def reserve(self, spec: Spec) -> Recipe:
        """Moves the state as the draw would, and returns only its recipe."""
        _specs.checked(spec).require_plain("reserve")
        spec = await self._fitted(spec, {})
        request = reservation(spec.request)
        _operands.pin(request.tensor)
        call = Call(self._connection)
        call.spare(request.tensor, spec.request.tensor)
        self._address(request, call)
        return Recipe.from_proto(await call.ask("Reserve", request))

    @operation
    async def expand(
        self,
        recipe: Recipe,
        *,
        operands: Mapping[str, Any] | None = None,
        **options: Unpack[DeliveryOptions],
    ) -> Array:
        """Has the server turn a recipe into values. `tensorand.expand` needs no server."""
        spec = _strided.for_recipe(recipe, operands, options)
        if spec.local:
            raise InvalidArgumentError("out: is on a GPU, which only tensorand.expand can fill")
        request = service_pb2.ExpandRequest(
            recipe=recipe.to_proto(), delivery=spec.request.delivery
        )
        _operands.restore(spec.request.tensor, request.recipe.tensor)
        _operands.cut(request.recipe.tensor, spec.selection)
        call = Call(self._connection)
        call.spare(request.recipe.tensor, spec.request.tensor)
        result: Array = await Transfer(call, spec).fetch("Expand", request)
        return result

    @operation
    async def explain(self, spec: Spec) -> Explanation:
        """Says which of the server's kernels would run a draw, and why. Draws nothing."""
        request = (await self._fitted(_specs.checked(spec), {})).copy_request()
        request.namespace = self.namespace
        self._default_index(request.source)
        return Explanation.from_proto(await Call(self._connection).ask("Explain", request))

    def _draw(self, spec: Spec) -> Any:
        return self._transport.run(self._make(spec))

    def _default_index(self, source: service_pb2.Source) -> None:
        if source.WhichOneof("state") is None and (index := self._index()) is not None:
            source.index = index

    def _address(
        self, request: service_pb2.DrawRequest | service_pb2.ReserveRequest, call: Call
    ) -> None:
        request.namespace = self.namespace
        self._default_index(request.source)
        if not request.source.HasField("own_seed"):
            call.identify(request)

    async def _stream_of(self, source: service_pb2.Source) -> str:
        if source.HasField("own_seed"):
            return source.own_seed.stream
        index = source.index if source.HasField("index") else self._index()
        reply = await self._read("GetState", device=source.device, index=index)
        return str(reply.states[0].state.stream)

    async def _fitted(self, spec: Spec, known_streams: dict[bytes, str]) -> Spec:
        if spec.strided is None:
            return spec
        source = service_pb2.Source()
        source.CopyFrom(spec.request.source)
        source.device = source.device or (spec.template.device if spec.template else "")
        if (name := source.SerializeToString()) not in known_streams:
            known_streams[name] = await self._stream_of(source)
        return _strided.for_stream(spec, known_streams[name])

    async def _make(self, spec: Spec) -> Any:
        spec.check_not_captured()
        spec = await self._fitted(spec, {})
        call = Call(self._connection)
        if spec.local:
            return await self._make_locally(spec, call)
        request = spec.copy_request()
        _operands.cut(request.tensor, spec.selection)
        call.spare(request.tensor, spec.request.tensor)
        self._address(request, call)
        if spec.out is not None and not request.source.HasField("own_seed"):
            # An unfit `out` must be refused before the state moves.
            measured = (await call.ask("Explain", request)).info
            _destination.check_out(spec.out, Form.of(measured, spec.dropped))
        return await Transfer(call, spec).fetch("Draw", request)

    async def _make_locally(self, spec: Spec, call: Call) -> Any:
        draw = LocalDraw(spec)
        request = draw.reservation()
        call.spare(request.tensor, spec.request.tensor)
        self._address(request, call)
        recipe: tensor_pb2.Recipe
        if request.source.HasField("own_seed"):
            recipe = kernels.plan(request.tensor, request.source)
        else:
            if draw.needs_rehearsal:
                draw.rehearse(await self._stream_of(request.source))
            recipe = await call.ask("Reserve", request)
        try:
            return draw.result(await self._transport.compute(lambda: draw.fill(recipe)))
        except Error as error:
            error.request_id = call.request_id
            raise

    async def _hold(self, kind: type[_Held], spec: Spec, lease: float | None) -> _Held:
        _specs.checked(spec).require_plain("hold")
        spec = await self._fitted(spec, {})
        if spec.finish is not None:
            raise InvalidArgumentError("like: on this stream a held tensor must be row-major")
        duration = None if lease is None else _arguments.duration("lease", lease)
        request = service_pb2.HoldRequest(draw=spec.request, lease=duration)
        _operands.cut(request.draw.tensor, spec.selection)
        call = Call(self._connection)
        call.spare(request.draw.tensor, spec.request.tensor)
        self._address(request.draw, call)
        call.identify(request.draw)  # Even with its own seed, a retry must not hold a second copy.
        reply = await call.ask("Hold", request)
        return kind(self._connection, call.server, self.namespace, reply, spec)

    def __repr__(self) -> str:
        servers = ",".join(self._connection.settings.addresses)
        return f"{type(self).__name__}({servers!r}, {self.namespace!r})"


class Client(_Calls, Choices, Blocking):
    """Draws tensors from a server. Thread-safe. A pickle of it holds no token or key.

    Every call that changes something carries a request id, is retried while no server answers, and
    takes effect once. A broken stream resumes at the byte where it stopped.
    """

    def hold(self, spec: Spec, *, lease: float | None = None) -> HeldTensor:
        """Makes a draw that stays in the server's memory for `lease` seconds; a minute if None."""
        held: HeldTensor = self._transport.run(self._hold(HeldTensor, spec, lease))
        return held

    def generator(
        self, *, device: Any = None, index: int | None = None, block_size: int = 2**20
    ) -> BlockGenerator:
        """Draws in this process from a state of the server's, with one call for many draws.

        Args:
            device: Whose generator; the CPU's if None. It must be on native, jax or torch-cuda.
            index: Which of its states; the current one if None.
            block_size: How many offsets each call reserves.
        """
        size = _arguments.integer("block_size", block_size, range(1, 2**32 + 1))
        source = BlockSource(self, _arguments.device("device", device), self._index(index))
        return BlockGenerator(source, size)

    def _reserve_block(self, device: str, index: int | None, size: int) -> service_pb2.Block:
        work = self._once("ReserveBlock", None, device=device, index=index, size=size)
        block: service_pb2.Block = self._transport.run(work)
        return block

    def _stamps(self, device: str, index: int | None) -> Sequence[str]:
        reply = self._transport.run(self._read("GetState", device=device, index=index))
        return list(reply.stamps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Calls, Draws[Coroutine[Any, Any, Array]], Asyncio):
    """Client for asyncio: the same methods, to be awaited."""

    async def hold(self, spec: Spec, *, lease: float | None = None) -> AsyncHeldTensor:
        """As Client.hold."""
        return await self._hold(AsyncHeldTensor, spec, lease)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
