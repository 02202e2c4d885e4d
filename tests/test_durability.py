"""What survives crashes, full disks and restores."""

import os
import random
import resource

import numpy as np
import pytest

from tests.calls import Space, own_seed, uniform
from tests.harness import eventually, refusal_to_start, refused
from tests.history import Clients
from tests.proxy import Proxy

KILLS = int(os.environ.get("TENSORAND_TEST_KILLS", "15"))


def history_through_faults(server, kills):
    chance = random.Random(kills)
    with Proxy(server.address) as proxy, Clients([server.address, proxy.address]) as clients:
        for _ in range(kills):
            clients.let_run(chance.randint(1, 60))
            proxy.cut()
            clients.let_run(chance.randint(1, 60))
            server.restart()
        clients.let_run()
    assert clients.retries >= kills
    print(f"{len(clients.results)} draws and {clients.retries} retries through {kills} kills")
    return clients.violations(server.stub)


def test_no_position_is_lost_or_repeated_through_crashes(start_server, tmp_path):
    assert history_through_faults(start_server(state=tmp_path / "state.db"), KILLS) == []


def test_the_history_check_fails_without_persistence(start_server):
    kinds = {found.partition(":")[0] for found in history_through_faults(start_server(), 3)}
    assert {"two results", "lost", "wrong end"} <= kinds


def test_a_stream_is_recorded_before_its_first_chunk(start_server, tmp_path):
    server = start_server(state=tmp_path / "state.db")
    space = Space(server.stub)
    recipe = next(space.StreamDraw(tensor=uniform(2**30), request_id="a")).info.recipe
    server.restart()
    assert space.state().offset == 1
    assert space.Reserve(tensor=uniform(2**30), request_id="a") == recipe


def test_the_default_store_is_in_the_users_state_directory(start_server, tmp_path):
    server = start_server(state=None, environment={"XDG_STATE_HOME": str(tmp_path)})
    Space(server.stub).Seed(seed=7)
    server.restart()
    assert Space(server.stub).state().seed == 7
    path = tmp_path / "tensorand/state.db"
    assert "another" in refusal_to_start("--listen=127.0.0.1:0", f"--state={path}")


def test_with_a_full_disk_changes_fail_cleanly_until_there_is_room(start_server, tmp_path):
    server = start_server(state=tmp_path / "state.db")
    space = Space(server.stub)
    space.Seed(seed=7)
    space.draw()
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
    for _ in range(3):
        with refused("RESOURCE_EXHAUSTED", "state:"):
            space.draw()
    expected = space.draw(source=own_seed(7, offset=1))
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert np.array_equal(space.draw(), expected)
    server.restart()
    assert space.state().offset == 2


def test_a_request_id_is_forgotten_after_its_time_and_not_before(space):
    brief = {"tensor": uniform(4), "request_id": "a", "request_id_ttl": {"nanos": 1_000_000}}
    space.Reserve(**brief)
    space.Reserve(tensor=uniform(4), request_id="b")
    assert eventually(lambda: space.Reserve(**brief | {"tensor": uniform(5)})).offset == 2
    assert space.Reserve(tensor=uniform(4), request_id="b").offset == 1


@pytest.fixture
def backup(cli, space, tmp_path):
    """An export of several pages, and the draws that followed it."""
    space.Seed(seed=7, stream="torch-cpu", device="gpu:1")
    for number in range(1100):
        space.ForkState(label=str(number))
    cli("namespace", "export", f"--out={tmp_path}/backup.jsonl")
    return tmp_path / "backup.jsonl", following_draws(space)


def following_draws(space):
    old, new = (space.ForkState(label=label).indices[0] for label in ("1099", "new"))
    sources = [{}, {"index": old}, {"index": new}, {"device": "gpu:1"}, {"device": "gpu:2"}]
    return [space.draw(source=source, delivery={"run_on": "cpu"}).tobytes() for source in sources]


def test_a_restore_replays_or_skips_ahead_as_chosen(backup, start_server):
    path, draws = backup
    server = start_server()
    assert server.cli()("namespace", "import", path, "--replay") == "states imported: 1102\n"
    assert following_draws(Space(server.stub)) == draws
    edited = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip()
    server.cli()("namespace", "import", "-", "--skip-ahead", input=edited)
    assert set(following_draws(Space(server.stub))).isdisjoint(draws)


def test_a_damaged_export_is_refused_and_changes_nothing(backup, cli, space):
    lines = backup[0].read_bytes().splitlines(keepends=True)
    before = space.state()
    for damaged, message in (
        (lines[:-1], "entries: the export is cut off"),
        (lines[:600] + lines[601:], "entries[1104].end:"),
        ([*lines[:700], lines[700][:20]], "line 701:"),
        ([lines[0].replace(b'version":1', b'version":2', 1)], "entries[0].format_version: 2"),
        ([b"x" * 100_000], "line 1:"),
    ):
        error = cli.error("namespace", "import", "-", "--replay", input=b"".join(damaged))
        assert error.startswith(message)
    assert space.state() == before
