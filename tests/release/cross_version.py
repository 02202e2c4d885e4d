"""The release's clients with today's server, and the other way round. `./dev release` runs it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import harness
from tests.calls import Space, uniform
from tests.harness import ROOT, Server, clean_environment, refusal_to_start, refused
from tests.postgres import Postgres

RELEASE = Path(os.environ["TENSORAND_RELEASE"])
PROGRAMS = {"old": RELEASE / "dist/bin", "new": harness.BIN}
PACKAGES = {"old": RELEASE / "site", "new": ROOT / "client/python"}
PAIRS = [("old", "new"), ("new", "old")]

SCRIPT = """
import hashlib, numpy as np, tensorand
client = tensorand.Client()
for stream in ("native", "torch-cpu", "torch-cuda:a100"):
    client.seed(7, stream)
    child = 0 if stream == "torch-cpu" else client.fork_state("child")
    results = [
        client.normal((3, 40), request_id=stream, arithmetic="portable"),
        client.normal((3, 40), request_id=stream, arithmetic="portable", select=np.s_[1:]),
        client.uniform(3_000_000, index=child),
        client.uniform(out=np.empty((2, 3), np.float32)),
        client.uniform(9, local=True),
        client.expand(client.reserve(tensorand.spec.randint(5, 0, 9))),
        *client.batch([tensorand.spec.uniform(4)] * 50),
        client.hold(tensorand.spec.uniform(8)).read(),
    ]
    print([hashlib.sha256(result.tobytes()).hexdigest() for result in results])
    print(client.get_state().to_json(), len(client.list_devices()))
try:
    client.normal(-1)
except tensorand.InvalidArgumentError as error:
    print(error)
"""
COMMANDS = [
    "seed 7",
    "draw normal --shape=3,4",
    "draw uniform --shape=2000000 --out=-",
    "draw randint --shape=9 --high=5 --seed=1 --stream=torch-cpu",
    "namespace export",
    "devices",
]


@pytest.fixture
def start(start_server, monkeypatch):
    def start_version(version, **options):
        monkeypatch.setattr(harness, "BIN", PROGRAMS[version])
        return start_server(**options)

    return start_version


def python_output(version, server):
    settings = {"TENSORAND_SERVER": server.address, "PYTHONPATH": str(PACKAGES[version])}
    if version == "new":
        settings["TENSORAND_BIN"] = str(PROGRAMS["new"])
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.check_output(command, env=clean_environment(**settings), cwd="/")


def cli_output(version, server):
    program = [PROGRAMS[version] / "tensorand", f"--server={server.address}"]
    return [subprocess.check_output([*program, *command.split()]) for command in COMMANDS]


@pytest.mark.parametrize("output", [python_output, cli_output])
@pytest.mark.parametrize(("client", "server"), PAIRS)
def test_a_mixed_pair_gives_what_the_release_gave(start, output, client, server):
    assert output(client, start(server)) == output("old", start("old"))


def test_a_crashed_servers_file_is_taken_over_with_its_request_ids(start, tmp_path):
    old = start("old", state=tmp_path / "state.db")
    Space(old.stub).Seed(seed=7, stream="torch-cpu")
    batch = {"draws": [{"tensor": uniform(4)}] * 3, "request_id": "batch"}
    first, state = Space(old.stub).DrawBatch(**batch), Space(old.stub).state()
    old.kill()
    new = Space(start("new", state=tmp_path / "state.db").stub)
    assert (new.DrawBatch(**batch), new.state()) == (first, state)


@pytest.mark.skipif("dae088c" not in RELEASE.name, reason="it has today's schema")
def test_an_old_replica_among_new_ones_is_refused(start, monkeypatch):
    with Postgres() as postgres:
        old = start("old", state=postgres.url())
        first = Space(old.stub).Reserve(tensor=uniform(4), request_id="a")
        monkeypatch.setattr(harness, "BIN", PROGRAMS["new"])
        with Server(state=postgres.url()) as new:
            with refused("UNAVAILABLE", "state: schema version 2 is from a newer release"):
                Space(old.stub).Reserve(tensor=uniform(4))
            assert Space(new.stub).Reserve(tensor=uniform(4), request_id="a") == first
            assert Space(new.stub).Reserve(tensor=uniform(4)).offset == 1
        old.stop()
        monkeypatch.setattr(harness, "BIN", PROGRAMS["old"])
        assert "newer release" in refusal_to_start(f"--state={postgres.url()}")
