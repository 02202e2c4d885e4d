"""Exceptions. A message about bad input starts with the argument's name and a colon."""

from __future__ import annotations

import re
from typing import Any


class Error(Exception):
    """The base of Tensorand's exceptions.

    Attributes:
        code: The name of the canonical gRPC code.
        reason: A narrower cause that does not change between releases; the code if there is none.
        field: The argument at fault, or empty.
        recipe: A Recipe, if the draw had been reserved. Expanding it gives the tensor.
        request_id: Sending the call again with this id gives its first result, if it had one.
    """

    code = "UNKNOWN"
    recipe: Any = None
    request_id: str | None = None

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        named = re.match(r"([\w.\[\]-]+): ", str(self))
        self.field = named[1] if named else ""
        self.reason = self.code


class InvalidArgumentError(Error, ValueError):
    """An argument is wrong, or past a limit. Nothing has changed."""

    code = "INVALID_ARGUMENT"


class OutOfRangeError(InvalidArgumentError, IndexError):
    """A selection reaches outside the tensor."""

    code = "OUT_OF_RANGE"


class NotFoundError(Error, LookupError):
    """There is no such state, namespace, held tensor or device."""

    code = "NOT_FOUND"


class AlreadyExistsError(Error):
    """The request id has been used with other arguments."""

    code = "ALREADY_EXISTS"


class FailedPreconditionError(Error):
    """The call is well formed, but this server, machine or state cannot serve it."""

    code = "FAILED_PRECONDITION"


class UnauthenticatedError(Error, PermissionError):
    """The token is missing or unknown."""

    code = "UNAUTHENTICATED"


class PermissionDeniedError(Error, PermissionError):
    """The token may not use the namespace."""

    code = "PERMISSION_DENIED"


class ResourceExhaustedError(Error):
    """A quota or a memory budget is used up."""

    code = "RESOURCE_EXHAUSTED"


class UnavailableError(Error, ConnectionError):
    """No server answered within `retry_for`."""

    code = "UNAVAILABLE"


class DeadlineExceededError(Error, TimeoutError):
    """The call took longer than its `timeout`."""

    code = "DEADLINE_EXCEEDED"


class DataLossError(Error):
    """Bytes were damaged."""

    code = "DATA_LOSS"


class HabitWarning(InvalidArgumentError, UserWarning):
    """Raised where an argument would mean something else here than in NumPy or PyTorch."""


class RepeatWarning(FailedPreconditionError, UserWarning):
    """Raised where a draw would give numbers that are also given elsewhere."""


_CLASSES = {kind.code: kind for kind in Error.__subclasses__()} | {"OUT_OF_RANGE": OutOfRangeError}


def from_status(code: str, message: str) -> Error:
    error = _CLASSES.get(code, Error)(message)
    error.code = error.reason = code
    return error
