"""Writes each draw's recipe and calling line, as one line of JSON."""

from __future__ import annotations

import json
import multiprocessing
import os
import sys
from pathlib import Path
from types import FrameType

import torch
from google.protobuf.json_format import MessageToDict

from tensorand.v1 import tensor_pb2

_LIBRARIES = (str(Path(torch.__file__).parent) + os.sep, str(Path(__file__).parents[1]) + os.sep)


def _calling_line() -> str:
    frame: FrameType = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Trace:
    """Worker processes append to their parent's file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        name, rank = os.fspath(path), os.environ.get("RANK", "0")
        if "{rank}" not in name and rank != "0":
            name += ".{rank}"
        self._path = Path(name.replace("{rank}", rank)).absolute()
        self._path.write_bytes(b"")

    def write(self, operator: str, recipe: tensor_pb2.Recipe | None) -> None:
        """There is no recipe where PyTorch's own kernel draws."""
        entry = {
            "process": multiprocessing.current_process().name,
            "operator": operator,
            "line": _calling_line(),
            "recipe": recipe and MessageToDict(recipe, preserving_proto_field_name=True),
        }
        with self._path.open("ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")
