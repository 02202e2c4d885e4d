"""PyTorch's releases, and which of them a stream's name stands for."""

from __future__ import annotations

import torch

Release = tuple[int, int]


def _parsed(version: str) -> Release:
    major, minor, *_ = version.split(".")
    return int(major), int(minor)


INSTALLED = _parsed(torch.__version__)
