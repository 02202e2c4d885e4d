import asyncio
import inspect
import os
import subprocess
import sys
import textwrap

import pytest
import tensorand

from tests.harness import BIN


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("TENSORAND_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TENSORAND_BIN", str(BIN))


@pytest.fixture
def client(server, namespace):
    """Seeded with 7."""
    with tensorand.Client(server.address, namespace) as connected:
        connected.seed(7)
        yield connected


class Awaited:
    """Lets a blocking test drive an asyncio object."""

    def __init__(self, inner, loop):
        self.inner, self.loop = inner, loop

    def __getattr__(self, name):
        member = getattr(self.inner, name)
        if not inspect.ismethod(member) or name == "using_index":
            return member

        def call(*args, **kwargs):
            result = self.loop.run_until_complete(member(*args, **kwargs))
            held = isinstance(result, tensorand.AsyncHeldTensor)
            return Awaited(result, self.loop) if held else result

        return call


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, namespace):
    """Makes clients of each kind in turn."""
    loop, made = asyncio.new_event_loop(), []

    def make(address, **options):
        if request.param == "blocking":
            made.append(tensorand.Client(address, namespace, **options))
        else:
            made.append(Awaited(tensorand.AsyncClient(address, namespace, **options), loop))
        return made[-1]

    yield make
    for connected in made:
        connected.close()
    loop.close()


@pytest.fixture
def either(connect, server):
    """Each kind of client in turn, seeded with 7."""
    connected = connect(server.address)
    connected.seed(7)
    return connected


@pytest.fixture(params=[False, True], ids=["wire", "local"])
def local(request):
    return request.param


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a process of its own, which must succeed."""

    def run(script, **variables):
        path = tmp_path / "script.py"
        path.write_text(textwrap.dedent(script))
        environment = os.environ | variables
        done = subprocess.run(
            [sys.executable, path], env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done

    return run
