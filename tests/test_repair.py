"""A repair finishes, whatever is stored and wherever it is killed, and keeps all that is sound."""

import contextlib
import itertools
import json
import queue
import random
import shutil
import signal
import sqlite3
import subprocess

import grpc
import pytest
from tensorand.v1 import service_pb2 as api

from tests.calls import Space, uniform
from tests.harness import (
    BIN,
    Server,
    clean_environment,
    eventually,
    refusal_to_start,
    refused,
    skip_ahead,
)
from tests.postgres import Postgres, wait_until
from tests.stored_records import insert_into_postgres, records_in, sealed

NAMES = ["first", "second", "third"]
PAGE = 4096
# Each has room for draws, but not for a skip.
NEAR_THE_END = {
    "native": 2**48 - 2**39,
    "jax": 2**48 - 2**39,
    "torch-cuda:a100": 2**63 - 2**51,
    "paddle-gpu:a100": 2**63 - 2**51,
}


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "state.db"
    postgres = request.getfixturevalue("postgres")
    return postgres.url(postgres.new_database())


def reserve(space, **more):
    recipe = space.Reserve(tensor=uniform(4), **more)
    return recipe.seed, recipe.offset, recipe.engine


def state_at(stream, offset):
    return {"format_version": 1, "stream": stream, "seed": 7, "offset": offset}


def entries_near_the_end():
    """An export in which new devices, and gpu:0 to gpu:3, cannot skip ahead. The CPU can."""
    states = {f"gpu:{i}": state_at(*pair) for i, pair in enumerate(NEAR_THE_END.items())}
    states["cpu"] = state_at("native", 0)
    entries = [
        {"header": {"format_version": 1, "initial_state": states["gpu:0"]}},
        *({"generator": {"device": device, "next_index": 1}} for device in states),
        *({"slot": {"device": device, "state": state}} for device, state in states.items()),
    ]
    return [*entries, {"end": {"entries": len(entries)}}]


def import_into(space, mode, entries):
    page = api.ImportNamespaceRequest(namespace=space.namespace, mode=mode, entries=entries)
    space.stub.ImportNamespace(iter([page]))


def check_that_only_the_used_up_refuse(space):
    assert reserve(space)[1] >= 2**40
    for number in range(len(NEAR_THE_END) + 1):
        device = f"gpu:{number}"
        with refused("OUT_OF_RANGE", "offset: the state has used up"):
            reserve(space, source={"device": device})
        with pytest.raises(grpc.RpcError):
            space.ReserveBlock(device=device, size=4)
        child = space.ForkState(device=device, label="child").indices[0]
        assert reserve(space, source={"device": device, "index": child})[1] >= 2**40
        space.Seed(device=device, seed=8)
        assert reserve(space, source={"device": device})[:2] == (8, 0)


def test_states_that_cannot_skip_are_reported_and_refuse_draws(start_server, location):
    server = start_server(state=location)
    space, bystander = Space(server.stub, "far"), Space(server.stub)
    bystander.Seed(seed=7)
    import_into(space, "IMPORT_MODE_REPLAY", entries_near_the_end())
    for number in range(len(NEAR_THE_END)):
        reserve(space, source={"device": f"gpu:{number}"})
    server.stop()
    for _ in range(2):
        report = skip_ahead(location)
        assert "namespaces kept: 2\nstates moved ahead: 1\n" in report
        assert "until seeded or set: 5\n" in report
        assert '  namespace "far", device gpu:2, index 0\n' in report
        assert '  namespace "far", devices not yet used\n' in report
    server.restart()
    assert reserve(bystander)[1] >= 2**40
    check_that_only_the_used_up_refuse(space)


def test_an_import_skips_ahead_what_can_and_uses_up_the_rest(start_server):
    server = start_server()
    space = Space(server.stub)
    import_into(space, "IMPORT_MODE_SKIP_AHEAD", entries_near_the_end())
    wait_until(lambda: "until seeded or set: 5" in server.log())
    exported = [entry for page in space.ExportNamespace() for entry in page.entries]
    copy = Space(server.stub, "copy")
    import_into(copy, "IMPORT_MODE_REPLAY", exported)
    check_that_only_the_used_up_refuse(space)
    check_that_only_the_used_up_refuse(copy)


def test_every_stream_goes_on_without_repeats(start_server, tmp_path):
    server = start_server(state=tmp_path / "state.db")
    streams = ["torch-cpu", "numpy", "numpy-legacy", "paddle-cpu", "paddle-xpu", *NEAR_THE_END]
    spaces = [Space(server.stub, str(number)) for number in range(len(streams))]
    for space, stream in zip(spaces, streams, strict=True):
        space.Seed(seed=7, stream=stream)
    server.stop()
    skip_ahead(tmp_path / "state.db")
    server.restart()
    for space, stream in zip(spaces, streams, strict=True):
        after = space.draw().tobytes()
        space.Seed(seed=7, stream=stream)
        assert after != space.draw().tobytes(), stream


def test_a_state_of_a_newer_releases_stream_is_reseeded(start_server, postgres):
    database = postgres.new_database()
    server = start_server(state=postgres.url(database))
    space = Space(server.stub)
    space.Seed(seed=7, device="cpu")
    hexes = postgres.sql(
        "SELECT encode(key, 'hex'), encode(value, 'hex') FROM tensorand_records"
        " WHERE position('scpu'::bytea IN key) > 0",
        database,
    )
    key, value = map(bytes.fromhex, hexes.split("|"))

    def rename_stream(value, old, new):
        insert_into_postgres(postgres, database, {key: sealed(key, value[:-4].replace(old, new))})

    rename_stream(value, b"native", b"future")
    assert 'from entropy: 1\n  namespace "default", device cpu' in skip_ahead(
        postgres.url(database)
    )
    query = f"SELECT encode(value, 'hex') FROM tensorand_records WHERE key = '\\x{key.hex()}'"
    rename_stream(bytes.fromhex(postgres.sql(query, database)), b"future", b"native")
    assert eventually(space.state).seed != 7


def test_no_limit_or_quota_stops_a_repair(start_server, location):
    server = start_server(state=location)
    space = Space(server.stub)
    devices = [f"gpu:{number}" for number in range(600)]  # more than one transaction's worth
    for device in devices:
        space.state(device=device)
    space.RegisterState()
    Space(server.stub, "other").Seed(seed=7)
    server.stop()
    limits = ["--max-namespaces=1", "--max-states=1", "--token-stored-bytes=1"]
    command = [BIN / "tensorand-server", "--skip-ahead", f"--state={location}", *limits]
    report = subprocess.check_output(command, text=True, env=clean_environment())
    assert "namespaces kept: 2\nstates moved ahead: 602\n" in report
    server.restart()
    assert space.RegisterState(device=devices[-1]).indices[0] > 10**6


def test_an_import_that_a_repair_overtakes_is_refused(start_server, postgres):
    database = postgres.new_database()
    server = start_server(state=postgres.url(database))
    *entries, end = entries_near_the_end()
    pages = queue.Queue()
    pages.put(api.ImportNamespaceRequest(mode="IMPORT_MODE_REPLAY", entries=entries))
    importing = server.stub.ImportNamespace.future(iter(pages.get, None))
    staged = "SELECT 1 FROM tensorand_records WHERE position('scpu'::bytea IN key) > 0"
    wait_until(lambda: postgres.sql(staged, database))
    skip_ahead(postgres.url(database))
    eventually(Space(server.stub).names)
    pages.put(api.ImportNamespaceRequest(entries=[end]))
    pages.put(None)
    with refused("ABORTED", "entries: the store was repaired"):
        importing.result()
    assert Space(server.stub).names() == []


def populate(stub, name, seed):
    """Returns what must survive: a request id's result and a fork."""
    space = Space(stub, name)
    space.Seed(seed=seed)
    return seed, reserve(space, request_id=str(seed)), space.ForkState(label="child").indices[0]


def check_survived(stub, name, populated):
    space, (seed, first, child) = Space(stub, name), populated
    assert eventually(space.state).seed == seed
    assert reserve(space, request_id=str(seed)) == first
    assert space.ForkState(label="child").indices[0] == child
    assert reserve(space)[1] >= 2**40


def is_killed(state, step, faulty_system):
    done = subprocess.run(
        [BIN / "tensorand-server", "--skip-ahead", f"--state={state}"],
        env=clean_environment(**faulty_system.environment, KILL_AT=str(step)),
        capture_output=True,
        timeout=60,
    )
    assert done.returncode in (0, -signal.SIGKILL), done
    return done.returncode != 0


def test_a_repair_of_files_that_is_killed_at_any_step_is_finished(faulty_system, tmp_path):
    with Server(state=tmp_path / "original/state.db") as server:
        populated = {name: populate(server.stub, name, seed) for seed, name in enumerate(NAMES)}
        server.kill()  # so that the records are in the log
    originals = {file.name: file.read_bytes() for file in (tmp_path / "original").iterdir()}
    refusals = 0
    for step in itertools.count(1):
        folder = shutil.copytree(tmp_path / "original", tmp_path / str(step))
        state = folder / "state.db"
        if not is_killed(state, step, faulty_system):
            break
        if (folder / "state.db.repair").exists():
            assert "did not finish" in refusal_to_start("--listen=127.0.0.1:0", f"--state={state}")
            refusals += 1
            is_killed(state, step % 7 + 1, faulty_system)  # The second attempt may die too.
        elif not (folder / "state.db.old-1").exists():
            assert {file.name: file.read_bytes() for file in folder.iterdir()} == originals
        assert "namespaces kept: 3\nstates moved ahead: 6\n" in skip_ahead(state), step
        assert {name: (folder / "state.db.old-1" / name).read_bytes() for name in originals} == (
            originals
        )
        with Server(state=state) as server:
            for name in NAMES:
                check_survived(server.stub, name, populated[name])
    assert refusals > 20


def test_a_repair_of_a_database_that_is_killed_at_any_step_is_finished(
    start_server, faulty_system, postgres
):
    database = postgres.new_database()
    url = postgres.url(database)
    replica = start_server(state=url)
    populated = populate(replica.stub, "a", 7)
    locked = "SELECT 1 FROM pg_locks WHERE classid = 1414680134"  # by a repair
    shut = "SELECT 1 FROM tensorand_records WHERE position('repair'::bytea IN value) > 0"
    refusals = 0
    # Each attempt starts from what the last one left, and gets one step further.
    for step in itertools.count(1):
        if not is_killed(url, step, faulty_system):
            break
        wait_until(lambda: not postgres.sql(locked))
        if postgres.sql(shut, database):
            assert "did not finish" in refusal_to_start("--listen=127.0.0.1:0", f"--state={url}")
            refusals += 1
        else:
            assert eventually(Space(replica.stub, "a").state).seed == 7
    check_survived(replica.stub, "a", populated)
    assert refusals > 20


@pytest.fixture(scope="module")
def large_store(tmp_path_factory):
    """A closed store with long records, several levels of pages, and deleted ones on free pages."""
    state = tmp_path_factory.mktemp("large") / "state.db"
    with Server(state=state) as server:
        for name in [*NAMES, "deleted"]:
            seeds = range(6000 if name == "deleted" else 3000)
            slots = [{"index": i, "state": state_at("native", 0) | {"seed": i}} for i in seeds]
            entries = [
                {"header": {"format_version": 1}},
                {"generator": {"device": "cpu", "next_index": len(slots)}},
                *({"slot": slot | {"device": "cpu"}} for slot in slots),
                {"end": {"entries": len(slots) + 2}},
            ]
            lines = "".join(json.dumps(entry) + "\n" for entry in entries).encode()
            server.cli(name)("namespace", "import", "-", "--replay", input=lines)
            space = Space(server.stub, name)
            space.Seed(seed=7, stream="torch-cpu", device="gpu:0")
            reserve(space, source={"device": "gpu:0"})
        space.DeleteNamespace()
    return state


def contents_of(state):
    """The keys of the namespaces, their generators and their states."""
    return {key for key in records_in(state) if key[:1] in b"nd"}


def test_a_repair_loses_only_what_was_on_the_damaged_pages(large_store, tmp_path):
    whole, data = contents_of(large_store), large_store.read_bytes()
    with contextlib.closing(sqlite3.connect(f"file:{large_store}?immutable=1", uri=True)) as file:
        assert file.execute("PRAGMA freelist_count").fetchone()[0] > 10
        pages = file.execute("SELECT pageno, pagetype FROM dbstat WHERE name = 'records'")
        pages = pages.fetchall()

    def keys_on(number):
        return {key for key in whole if key in data[(number - 1) * PAGE : number * PAGE]}

    # Without its name, a namespace's states cannot be kept.
    pages = [(n, kind) for n, kind in pages if not any(k[:1] == b"n" for k in keys_on(n))]
    leaves, interior = ([n for n, kind in pages if kind == k] for k in ("leaf", "internal"))
    assert len(interior) > 1
    chance = random.Random(1)
    for case, victims in enumerate([[], [2], interior, chance.sample(leaves, 20), [1]]):
        folder = shutil.copytree(large_store.parent, tmp_path / str(case))
        with (folder / "state.db").open("r+b") as file:
            for number in victims:
                file.seek((number - 1) * PAGE)
                file.write(chance.randbytes(PAGE if number > 1 else 16))
        skip_ahead(folder / "state.db")
        kept = contents_of(folder / "state.db")
        assert whole.difference(*map(keys_on, victims)) <= kept <= whole, victims


def test_a_damaged_header_of_the_log_loses_nothing(start_server, tmp_path):
    server = start_server(state=tmp_path / "state.db")
    populated = populate(server.stub, "a", 7)
    server.kill()
    with (tmp_path / "state.db-wal").open("r+b") as log:
        log.write(bytes(24))
    assert "--skip-ahead" in refusal_to_start(f"--state={tmp_path}/state.db")
    skip_ahead(tmp_path / "state.db")
    server.restart()
    check_survived(server.stub, "a", populated)
