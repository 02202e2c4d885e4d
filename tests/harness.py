"""Runs the real programs. TENSORAND_BIN names their folder."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import grpc
import pytest
from tensorand.v1 import service_pb2, service_pb2_grpc

ROOT = Path(__file__).parent.parent
BIN = Path(os.environ.get("TENSORAND_BIN", ROOT / "out/bin")).resolve()
SANITIZED = bool(os.environ.get("TENSORAND_SANITIZED"))
needs_libraries = pytest.mark.skipif(SANITIZED, reason="a sanitized build has only the programs")


def clean_environment(**settings):
    """The environment, less whatever the developer has set for their own use of Tensorand."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TENSORAND_")}
    return kept | settings


class Cli:
    """Calls `tensorand` and returns its standard output."""

    def __init__(self, **environment):
        self.environment = clean_environment(**environment)

    def command(self, *words):
        return [BIN / "tensorand", *map(str, words)]

    def run(self, *words, under=(), **options):
        command = [*under, *self.command(*words)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, timeout=300, **options
        )

    def raw(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def __call__(self, *words, **options):
        return self.raw(*words, **options).decode()

    def error(self, *words, **options):
        """The one line that a refused command prints."""
        done = self.run(*words, **options)
        assert done.returncode == 1, done
        (line,) = done.stderr.decode().splitlines()
        return line.removeprefix("tensorand: ")


class Server:
    """A tensorand-server process, in memory and on a free port unless told otherwise."""

    def __init__(self, *flags, state="memory", listen="127.0.0.1:0", environment=None, under=()):
        self.under = under
        self.flags = [*map(str, flags), *([f"--state={state}"] if state else [])]
        self.environment = clean_environment(**(environment or {}))
        self.address = listen
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.start()
        self.channel = grpc.insecure_channel(
            self.address,
            [("grpc.initial_reconnect_backoff_ms", 20), ("grpc.max_reconnect_backoff_ms", 100)],
        )
        self.stub = service_pb2_grpc.TensorandStub(self.channel)

    def start(self):
        """Also starts it again after kill or stop, on the same address."""
        self.process = subprocess.Popen(
            [*self.under, BIN / "tensorand-server", f"--listen={self.address}", *self.flags],
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=self.environment,
            text=True,
        )
        with self.process.stdout:
            line = self.process.stdout.readline()
        assert line.startswith("listening on "), f"exit {self.process.wait()}: {self.log()}"
        self.address = line.removeprefix("listening on ").strip()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(timeout=60) == 0, self.log()

    def restart(self):
        self.kill()
        self.start()
        self.stub.ListDevices(service_pb2.ListDevicesRequest(), wait_for_ready=True, timeout=30)

    def close(self):
        """Fails if the server has crashed, or does not end cleanly."""
        self.channel.close()
        if self.process.poll() is None:
            self.stop()
        assert self.process.returncode in (0, -signal.SIGKILL), self.log()
        self._log.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def devices(self):
        return [d.name for d in self.stub.ListDevices(service_pb2.ListDevicesRequest()).devices]

    def cli(self, namespace="default", **environment):
        return Cli(TENSORAND_SERVER=self.address, TENSORAND_NAMESPACE=namespace, **environment)


def skip_ahead(state):
    """Repairs a store, and returns the report."""
    command = [BIN / "tensorand-server", "--skip-ahead", f"--state={state}"]
    return subprocess.check_output(command, text=True, timeout=60, env=clean_environment())


def refusal_to_start(*flags, **environment):
    """The one line that a server prints when it will not start."""
    done = subprocess.run(
        [BIN / "tensorand-server", *map(str, flags)],
        capture_output=True,
        text=True,
        timeout=60,
        env=clean_environment(**environment),
    )
    assert done.returncode == 1, done
    (line,) = done.stderr.splitlines()
    return line.removeprefix("tensorand-server: ")


@contextlib.contextmanager
def refused(code, message):
    """Expects a call to fail with this code's name, and a message that starts as given."""
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    error = caught.value
    assert f"{error.code().name} {error.details()}".startswith(f"{code} {message}")


def eventually(attempt):
    """Repeats a call until it is no longer refused."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return attempt()
        except grpc.RpcError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
