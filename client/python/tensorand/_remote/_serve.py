"""A private server for a script or a test."""

from __future__ import annotations

import atexit
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tensorand._core import _programs
from tensorand._core._errors import FailedPreconditionError, InvalidArgumentError
from tensorand._remote._client import AsyncClient, Client

# Waits for its input to close, which happens however this process ends.
_WATCHER = 'read -r _; kill "$1"; rm -r "$2"'

_LONGEST_PARENT = 80  # A socket's whole path may have 107 bytes.

# The environment's settings are for some other server.
_PLAIN: dict[str, Any] = dict.fromkeys(
    ["token", "token_file", "tls", "tls_ca", "tls_cert", "tls_key"], ""
)


class Server:
    """A tensorand-server that ends with `stop`, with its `with` block, or with this process.

    Attributes:
        address: For the clients of this or any other process.
    """

    def __init__(self, state: str, flags: list[str]) -> None:
        program = _programs.find("tensorand-server", needed_by="serve")
        self._owner = os.getpid()
        # Only this user can enter the folder, and so reach the socket in it.
        has_room = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_PARENT
        self._folder = Path(tempfile.mkdtemp(prefix="tensorand-", dir=None if has_room else "/tmp"))
        if not any(flag.startswith("--listen=") for flag in flags):
            flags = [*flags, f"--listen=unix:{self._folder}/socket"]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TENSORAND_SERVER_")}
        log = self._folder / "log"
        # In sessions of their own, so that Ctrl-C at a prompt does not end them.
        with log.open("wb") as errors:
            self._process = subprocess.Popen(
                [program, *flags],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                # Not as a flag: other users can read those, and it may hold a password.
                env=inherited | {"TENSORAND_SERVER_STATE": state},
                text=True,
                start_new_session=True,
            )
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER, "sh", str(self._process.pid), self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        atexit.register(self.stop)

        assert self._process.stdout is not None
        with self._process.stdout as output:
            line = output.readline()
        if not line.startswith("listening on "):
            cause = log.read_text(errors="replace").strip().removeprefix("tensorand-server: ")
            self.stop()
            raise FailedPreconditionError(f"serve: the server did not start: {cause or line}")
        self.address: str = line.removeprefix("listening on ").strip()

    def __getstate__(self) -> dict[str, Any]:
        """A copy can make clients, and does not own the server."""
        return {"address": self.address, "_owner": None}

    def client(self, namespace: str = "default", **options: Any) -> Client:
        return Client(self.address, namespace, **_PLAIN | options)

    def async_client(self, namespace: str = "default", **options: Any) -> AsyncClient:
        return AsyncClient(self.address, namespace, **_PLAIN | options)

    def stop(self) -> None:
        if os.getpid() != self._owner or self._watcher.returncode is not None:
            return
        atexit.unregister(self.stop)
        self._watcher.kill()
        self._watcher.communicate()
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def serve(*, state: str | os.PathLike[str] = "memory", **flags: object) -> Server:
    """Starts a server that listens on a socket of its own, and waits until it is ready.

    Args:
        state: "memory", an SQLite file or a PostgreSQL address.
        flags: The server's other flags, as in `cuda_ipc=True` or `listen="127.0.0.1:0"`. A list
            repeats its flag.
    """
    if not os.fspath(state):
        raise InvalidArgumentError("state: is empty")
    words = []
    for name, values in flags.items():
        for value in values if isinstance(values, list | tuple) else [values]:
            flag = "--" + name.replace("_", "-")
            if value is not None and value is not False:
                words.append(flag if value is True else f"{flag}={value}")
    return Server(os.fspath(state), words)
