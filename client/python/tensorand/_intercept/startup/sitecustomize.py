"""Runs as a child Python starts, because PYTHONPATH or tensorand.pth has named this folder.

A child that imports no framework must not notice, and it may be a Python without Tensorand.
"""

import contextlib
import os
import sys
from typing import Any

_FOLDER = os.path.dirname(__file__)
_PREFIX = "TENSORAND_INHERITED_"
_FOR_NUMPY = f"{_PREFIX}NUMPY"


def _wait_for(variable: str) -> None:
    framework, text = variable[len(_PREFIX) :].lower(), os.environ[variable]

    def inherit() -> None:
        try:
            from tensorand._intercept._children import inherit_text
        except ImportError as error:
            raise SystemExit(
                f"tensorand: {sys.executable} cannot draw from its parent's stream: {error}. "
                f"Install tensorand there, or start it with {variable}=off"
            ) from None
        inherit_text(framework, text)

    def inherit_for_numpy() -> None:
        """A framework that is half imported cannot be attached, and `inherit` follows anyway."""
        is_being_told = "--multiprocessing-fork" in sys.argv and "tensorand" in sys.modules
        if not is_being_told and not {"torch", "paddle"} & sys.modules.keys():
            vars(sys.modules["numpy"])["random"] = sys.modules["numpy.random"]  # Python's next step
            with contextlib.suppress(SystemExit):  # Without Tensorand it runs as it would untraced.
                inherit()

    path = os.path.join(os.path.dirname(_FOLDER), "_imports.py")
    imports: dict[str, Any] = {}
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec"), imports)
    imports["when_imported"](framework, inherit)
    if os.environ.get(_FOR_NUMPY) == variable:
        imports["when_imported"]("numpy.random", inherit_for_numpy)


sys.path[:] = [one for one in sys.path if one != _FOLDER]
# A fork server outlives the block that started it. Its children are told by multiprocessing.
_is_fork_server = any("multiprocessing.forkserver" in one for one in getattr(sys, "orig_argv", ()))
for _variable in [one for one in os.environ if one.startswith(_PREFIX)]:
    if _is_fork_server:
        del os.environ[_variable]
    elif os.environ[_variable] != "off" and _variable != _FOR_NUMPY:
        _wait_for(_variable)

# The one that this file hides. Where there is none, Python ignores the error.
del sys.modules["sitecustomize"]
__import__("sitecustomize")
