"""tensorand.serve()."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
import tensorand

from client.python.tests.checks import assert_same, refused


def test_it_is_private_and_leaves_nothing(monkeypatch):
    monkeypatch.setenv("TENSORAND_SERVER_TOKENS", "meant-for-another-server.json")
    monkeypatch.setenv("TENSORAND_TLS", "1")
    with tensorand.serve() as server, server.client(retry_for=0) as client:
        folder = Path(server.address.removeprefix("unix:")).parent
        assert folder.stat().st_mode & 0o077 == 0
        assert_same(client.normal(3, seed=1), tensorand.Generator(1).normal(3))
        server.stop()
        with refused("server: ", tensorand.UnavailableError):
            client.normal(3)
    assert not folder.exists()
    with (
        tensorand.Client(server.address, retry_for=0, tls=False) as client,
        pytest.raises(tensorand.UnavailableError, match=r"is tensorand-server running there\?$"),
    ):
        client.normal(3)


def test_flags_reach_it(tmp_path):
    generator = tensorand.Generator(1)
    for run in range(2):
        with tensorand.serve(state=tmp_path / "s.db", listen="127.0.0.1:0", max_rank=1) as server:
            client = server.client()
            if run == 0:
                client.seed(1)
            assert server.address.startswith("127.0.0.1:")
            assert_same(client.normal(3), generator.normal(3))
            with refused("shape: rank 2"):
                client.normal((1, 1))


def test_a_failure_to_start_gives_the_servers_words():
    with refused("serve: the server did not start: ", tensorand.Error) as caught:
        tensorand.serve(threads="many")
    assert "--threads" in str(caught.value)


def test_without_the_programs_it_says_where_to_get_them(monkeypatch, tmp_path):
    monkeypatch.setenv("TENSORAND_BIN", str(tmp_path))
    with refused("serve: needs tensorand-server", tensorand.FailedPreconditionError):
        tensorand.serve()


def test_it_ends_when_its_owner_is_killed():
    script = "import tensorand; print(tensorand.serve().address, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as owner:
        address = owner.stdout.readline().strip()
        client = tensorand.Client(address, retry_for=0)
        client.list_devices()
        owner.kill()
    with refused("server: ", tensorand.UnavailableError):
        for _ in range(3000):
            client.list_devices()
            time.sleep(0.01)


def test_its_state_which_may_hold_a_password_is_not_among_its_arguments(tmp_path):
    with tensorand.serve(state=tmp_path / "secret.db") as server:
        assert (tmp_path / "secret.db").exists()
        assert b"secret" not in Path(f"/proc/{server._process.pid}/cmdline").read_bytes()
