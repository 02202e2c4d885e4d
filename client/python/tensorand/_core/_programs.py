"""Finds the native library and the programs."""

import os
import platform
import runpy
import sys
from pathlib import Path

from tensorand._core._errors import FailedPreconditionError

_BUNDLE = Path(__file__).parents[1] / "_bundle"


def _how_to_get(name: str) -> str:
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
        return (
            "install the Linux wheel, or install from git with micromamba, mamba or conda on PATH, "
            "or set TENSORAND_BIN"
        )
    if name.endswith(".so"):
        return (
            "an install from git has only the remote client on this machine; "
            "for arm64 Linux, `./dev arm64` builds a wheel with local draws"
        )
    return "the programs are built only for x86-64 Linux, and a Client here can use a server there"


def find(name: str, needed_by: str) -> Path:
    """In the folder that TENSORAND_BIN names or the lib folder beside it, or else in the wheel."""
    folder = Path(os.environ.get("TENSORAND_BIN") or _BUNDLE / "bin")
    for path in (folder / name, folder.resolve().parent / "lib" / name):
        if path.is_file():
            return path.resolve()
    raise FailedPreconditionError(
        f"{needed_by}: needs {name}, which is not in {folder}; {_how_to_get(name)}"
    )


def become(name: str) -> None:
    """What the wheel's commands do."""
    program = _BUNDLE / "bin" / name
    if program.exists():
        os.environ.setdefault("TENSORAND_PYTHON", sys.executable)
        os.execv(program, [name, *sys.argv[1:]])
    if name != "tensorand" or sys.argv[1:2] not in (["run"], ["diff"]):
        sys.exit(f"{name}: this wheel has only `tensorand run` and `diff`; {_how_to_get(name)}")
    runpy.run_module("tensorand", run_name="__main__", alter_sys=True)
