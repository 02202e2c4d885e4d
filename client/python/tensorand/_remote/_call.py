"""One public call, and the rules for trying it again."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from tensorand._core import _errors
from tensorand._core._errors import DataLossError, DeadlineExceededError, Error, UnavailableError
from tensorand._core._values import Recipe
from tensorand._remote import _error_details, _settings
from tensorand._remote._connection import LARGEST_REPLY, Connection, calling
from tensorand._remote._transports import Accept
from tensorand._requests import _operands
from tensorand.v1 import tensor_pb2

_T = TypeVar("_T")

# Twice the longest retry period, so that the id outlives the last attempt.
_REQUEST_ID_TTL_SECONDS = 120
# A wrong address should not take a minute to show.
_RETRY_BEFORE_FIRST_ANSWER = 1.0
_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 1.0
_LONGEST_OVERSLEEP = 0.5

# Not the module's own generator, whose numbers a user may have seeded.
_jitter = random.SystemRandom()


class DamagedError(DataLossError):
    """What arrived is not what the server sent. Worth another attempt."""


class Call:
    """One public call: its deadline, its request id, and its attempts.

    With `only`, it keeps to that server. Otherwise each failure moves it on to the next.
    """

    def __init__(self, connection: Connection, only: int | None = None) -> None:
        self._connection = connection
        self._transport = connection.transport
        self._only = only
        self.server = connection.preferred if only is None else only
        self.request_id: str | None = None
        timeout = connection.settings.timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._since = 0.0
        self._failures = 0
        self._revision: int | None = None
        self._spared: list[tuple[tensor_pb2.TensorSpec, tensor_pb2.TensorSpec]] = []
        self._sends_every_value = False

    def identify(self, request: Any) -> None:
        """Gives a request that changes something an id, unless it has the user's."""
        # Read once, so that a retry is served even if another thread seeds meanwhile.
        self._revision = self._connection.revision(request.namespace)
        if not request.request_id:
            # In order of time, so that a store appends rather than inserts.
            request.request_id = f"{time.time_ns():016x}{os.urandom(10).hex()}"
            request.request_id_ttl.seconds = _REQUEST_ID_TTL_SECONDS
        self.request_id = request.request_id

    def spare(self, tensor: tensor_pb2.TensorSpec, whole: tensor_pb2.TensorSpec) -> None:
        """Notes that a request's `tensor` may lack some of the parameter values of `whole`.

        Only the server knows whether its stream needs them all. If it does, they are put back.
        """
        if self._sends_every_value:
            _operands.restore(whole, tensor)
        elif tensor.operands:
            self._spared.append((tensor, whole))

    def note_progress(self) -> None:
        """Starts the retry period again. Only for what no longer depends on the request id."""
        self._connection.answered = True
        self._since = time.monotonic()
        self._failures = 0

    async def ask(self, method: str, request: Message) -> Any:
        """A unary call, retried."""
        return await self.retry(lambda: self.unary(method, request))

    async def unary(self, method: str, request: Message) -> Any:
        """One attempt."""
        try:
            with calling():
                start, options = self._prepare(method)
                return await self._transport.wait(start(request, **options))
        except grpc.RpcError as error:
            raise self._translate(error) from None

    async def stream(self, method: str, request: Message, accept: Accept) -> None:
        """One attempt."""
        with calling():
            start, options = self._prepare(method)
            call = start(request, **options)
            try:
                await self._transport.read(call, accept)
            except grpc.RpcError as error:
                raise self._translate(error) from None
            finally:
                call.cancel()

    async def retry(self, attempt: Callable[[], Awaitable[_T]]) -> _T:
        self._since, self._failures = time.monotonic(), 0
        while True:
            try:
                result = await attempt()
            except Error as error:
                if error.reason == "OPERAND_VALUES_NEEDED" and self._spared:
                    self._sends_every_value = True
                    while self._spared:
                        self.spare(*self._spared.pop())
                    continue
                pause = self._pause_after(error)
                if pause is None or not await self._sleep(pause):
                    error.request_id = self.request_id
                    raise
            else:
                self._connection.answered = True
                return result

    async def _sleep(self, pause: float) -> bool:
        """False if the process was stopped meanwhile, perhaps for longer than its id lives."""
        left = self._connection.settings.retry_for - (time.monotonic() - self._since)
        start = time.time()  # Unlike the monotonic clock, this runs while the machine sleeps.
        await self._transport.sleep(pause)
        return time.time() - start <= max(left, 0) + _LONGEST_OVERSLEEP

    def _prepare(self, method: str) -> tuple[Any, dict[str, Any]]:
        timeout = None if self._deadline is None else self._deadline - time.monotonic()
        if timeout is not None and timeout <= 0:
            raise _out_of_time()
        start = getattr(self._connection.stub(self.server), method)
        metadata = []
        if token := self._connection.settings.credentials.secrets.token:
            metadata.append(("authorization", f"Bearer {token}"))
        if self._revision is not None:
            metadata.append(("tensorand-revision", str(self._revision)))
        if method == "DrawBatch":
            metadata.append(("tensorand-max-reply-bytes", str(LARGEST_REPLY)))
        return start, {"timeout": timeout, "metadata": metadata}

    def _translate(self, failure: Any) -> Error:
        code, details = failure.code().name, failure.details() or ""
        if code == "DEADLINE_EXCEEDED":
            error = _out_of_time()
        elif code in ("UNAVAILABLE", "CANCELLED") and not self._connection.closed:
            # A server that is stopping cancels its calls.
            address = self._connection.settings.addresses[self.server]
            hint = "; is tensorand-server running there?" if "failed to connect" in details else ""
            error = UnavailableError(f"server: {address}: {details}{hint}")
        else:
            error = _errors.from_status(code, details)
        for key, value in failure.trailing_metadata() or ():
            if key == "tensorand-recipe-bin":
                error.recipe = Recipe.from_proto(tensor_pb2.Recipe.FromString(value))
            elif key == "grpc-status-details-bin":
                _error_details.apply(value, error)
        return error

    def _pause_after(self, error: Error) -> float | None:
        """None if the call should fail."""
        connection = self._connection
        lost = isinstance(error, UnavailableError)
        connection.answered |= not lost and error.code != "DEADLINE_EXCEEDED"
        if connection.closed or not (lost or isinstance(error, DamagedError)):
            return None
        servers = len(connection.settings.addresses) if self._only is None else 1
        if self._only is None:
            self.server = connection.preferred = (self.server + 1) % servers

        self._failures += 1
        rounds, within_round = divmod(self._failures, servers)
        waited, period = time.monotonic() - self._since, connection.settings.retry_for
        if rounds == 0 and waited < _settings.LONGEST_RETRY:
            return 0.0  # Every server gets one attempt, however short the period.
        if not connection.answered:
            period = min(period, _RETRY_BEFORE_FIRST_ANSWER)
        if waited >= period:
            return None
        if within_round:
            return 0.0
        longest = min(_FIRST_PAUSE * 2 ** min(rounds, 10), _LONGEST_PAUSE)
        pause = min(_jitter.uniform(longest / 2, longest), period - waited)
        if self._deadline is not None:
            pause = min(pause, max(self._deadline - time.monotonic(), 0))
        return pause


def _out_of_time() -> Error:
    return DeadlineExceededError("timeout: the call did not finish in time")
