from tensorand._core._errors import FailedPreconditionError


class UnservedError(FailedPreconditionError, RuntimeError):
    """An operator would have drawn from its framework's own generator, and not from the stream."""


class UnservedWarning(UserWarning):
    """An operator's numbers are not those that the stream stands for."""


class CannotServeError(Exception):
    """Inside an operator, before any state has moved. The text is the cause."""
