"""Writes each draw's recipe and calling line, as one line of JSON."""

from __future__ import annotations

import json
import multiprocessing
import os
import sys
from pathlib import Path
from types import FrameType

from google.protobuf.json_format import MessageToDict

from tensorand._intercept._frameworks import FRAMEWORKS
from tensorand.v1 import tensor_pb2

_LIBRARIES = frozenset({"tensorand", *FRAMEWORKS})


def _calling_line() -> str:
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _rank() -> str | None:
    return os.environ.get("RANK") or os.environ.get("LOCAL_RANK")


class Trace:
    """Each rank has a file of its own. Other child processes append to their parent's."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._pattern, self._rank = os.path.abspath(path), _rank()
        self._program = "MainProcess"
        self._path.write_bytes(b"")

    @property
    def _path(self) -> Path:
        name, rank = self._pattern, self._rank or "0"
        if "{rank}" not in name and rank != "0":
            name += ".{rank}"
        return Path(name.replace("{rank}", rank))

    def continue_in_subprocess(self) -> None:
        """One that a launcher has given a rank is a main process, with a file of its own."""
        parents_rank, parents_path, self._rank = self._rank, self._path, _rank()
        if self._rank == parents_rank:
            self._program = f"Subprocess {os.path.basename(sys.argv[0])}"
        else:
            self._program = "MainProcess"
            if self._path != parents_path:
                self._path.write_bytes(b"")

    def write(self, operator: str, recipe: tensor_pb2.Recipe | None) -> None:
        """There is no recipe where the framework's own kernel draws."""
        process = multiprocessing.current_process().name
        entry = {
            "process": self._program if process == "MainProcess" else process,
            "operator": operator,
            "line": _calling_line(),
            "recipe": recipe and MessageToDict(recipe, preserving_proto_field_name=True),
        }
        with self._path.open("ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")
