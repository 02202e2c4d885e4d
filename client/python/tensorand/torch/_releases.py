"""PyTorch's releases, and which of them a stream's name stands for."""

from __future__ import annotations

import torch

from tensorand._core._errors import FailedPreconditionError
from tensorand._intercept._streams import torch_release

Release = tuple[int, int]

OLDEST = (2, 9)  # the first that lets a kernel be replaced and still be called
NEWEST = (2, 16)  # the last whose numbers the streams know


def _parsed(version: str) -> Release:
    major, minor, *_ = version.split(".")
    return int(major), int(minor)


def text_of(release: Release) -> str:
    return ".".join(map(str, release))


INSTALLED = _parsed(torch.__version__)


def require(oldest: Release, purpose: str) -> None:
    if oldest > INSTALLED:
        raise FailedPreconditionError(
            f"torch: {purpose} needs PyTorch {text_of(oldest)} or later, "
            f"and this is {torch.__version__}"
        )


of = torch_release  # of a pinned name, such as torch-cuda@2.11:108x2048


def is_bare(stream: str) -> bool:
    return stream.partition(":")[0] in ("torch-cpu", "torch-cuda")


def followed() -> Release:
    return min(INSTALLED, NEWEST)


def with_release(stream: str) -> str:
    """A bare name follows the installed PyTorch."""
    name, colon, card = stream.partition(":")
    return f"{name}@{text_of(followed())}{colon}{card}" if is_bare(stream) else stream
