"""Finds the native library and the programs."""

import os
import sys
from pathlib import Path

from tensorand._core._errors import FailedPreconditionError

_BUNDLE = Path(__file__).parents[1] / "_bundle"


def find(name: str, needed_by: str) -> Path:
    """In the folder that TENSORAND_BIN names or the lib folder beside it, or else in the wheel."""
    folder = Path(os.environ.get("TENSORAND_BIN") or _BUNDLE / "bin")
    for path in (folder / name, folder / "../lib" / name):
        if path.is_file():
            return path.resolve()
    raise FailedPreconditionError(
        f"{needed_by}: needs {name}, which is not in {folder}; install the Linux wheel, "
        "or install from git with micromamba, mamba or conda on PATH, or set TENSORAND_BIN"
    )


def become(name: str) -> None:
    """What the wheel's commands do."""
    os.environ.setdefault("TENSORAND_PYTHON", sys.executable)
    os.execv(_BUNDLE / "bin" / name, [name, *sys.argv[1:]])
