"""Servers that share a real PostgreSQL."""

import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import grpc
import pytest

from tests.calls import Space, own_seed, uniform
from tests.harness import (
    BIN,
    clean_environment,
    eventually,
    refusal_to_start,
    refused,
    skip_ahead,
)
from tests.history import Clients
from tests.postgres import PASSWORD, Postgres, url_of_all, wait_until
from tests.proxy import Proxy


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture
def database(postgres):
    return postgres.new_database()


@pytest.fixture
def url(postgres, database):
    return postgres.url(database)


@pytest.fixture
def proxy(postgres, database):
    with Proxy(f"127.0.0.1:{postgres.port}") as running:
        running.url = postgres.url(database, port=running.address.rpartition(":")[2])
        yield running


def offset_of(space, request_id=""):
    return space.Reserve(tensor=uniform(4), request_id=request_id).offset


def test_postgresql_keeps_the_stores_contract(url):
    done = subprocess.run(
        [BIN / "store_test", "--gtest_filter=*PostgreSQL"],
        env=clean_environment(TENSORAND_TEST_POSTGRESQL=url),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "OK ] SharedStore." in done.stdout


def test_no_position_is_repeated_or_lost_while_replicas_and_the_database_crash(
    start_server, postgres, url
):
    replicas = [start_server(state=url) for _ in range(3)]
    chance = random.Random(3)
    with Clients([replica.address for replica in replicas], count=32) as clients:
        for fault in range(1, 16):
            clients.let_run()
            if fault % 5 == 0:
                postgres.crash()
                postgres.start()
            else:
                victim = chance.choice(replicas)
                victim.kill()
                clients.let_run(10)
                victim.restart()
        clients.let_run()
    assert clients.retries > 0
    eventually(Space(replicas[0].stub).names)
    assert clients.violations(replicas[0].stub) == []


def test_the_history_check_notices_replicas_that_share_nothing(start_server):
    strangers = [start_server() for _ in range(2)]
    with Clients([stranger.address for stranger in strangers], count=4) as clients:
        clients.let_run(100)
    assert any(found.startswith("lost") for found in clients.violations(strangers[0].stub))


def test_a_seed_reaches_a_generator_first_used_on_another_replica(start_server, url):
    first, second = (Space(start_server(state=f"{url}\n").stub) for _ in range(2))
    first.Seed(seed=7)
    assert second.state(device="gpu:3").seed == 7


def test_without_the_database_changes_fail_and_expansion_goes_on(start_server, postgres, url):
    server = start_server(state=url)
    space = Space(server.stub)
    drawn = space.Draw(tensor=uniform(4))
    postgres.crash()
    try:
        with refused("UNAVAILABLE", "state: PostgreSQL: "):
            offset_of(space)
        assert space.Expand(recipe=drawn.info.recipe).data == drawn.data
        assert space.draw(source=own_seed()).shape == (4,)
    finally:
        postgres.start()
    assert eventually(lambda: offset_of(space)) == 1

    log = server.log()
    assert log.count('"store_failed"') == log.count('"store_recovered"') == 1
    assert PASSWORD not in log
    assert quote(PASSWORD, safe="") not in log


def bytes_to_reconnect_and_draw(proxy, space):
    """From the database. The last of them report the commit."""
    counts = []
    for attempt in range(3):  # The sweep's own transaction may come between.
        proxy.cut()
        before = proxy.bytes_from_server
        eventually(lambda: offset_of(space, f"measure-{attempt}"))  # noqa: B023
        counts.append(proxy.bytes_from_server - before)
    return min(counts)


def test_a_commit_of_unknown_outcome_neither_loses_nor_repeats_a_draw(start_server, proxy, url):
    space = Space(start_server(state=proxy.url).stub)
    witness = Space(start_server(state=url).stub)
    total = bytes_to_reconnect_and_draw(proxy, space)
    committed_unheard = 0
    for cut_at in range(total - 200, total, 10):
        expected = witness.state().offset
        proxy.faults[:] = [("cut", cut_at)]
        proxy.cut()
        try:
            offset_of(space, str(cut_at))
        except grpc.RpcError as error:
            if witness.state().offset > expected:
                assert "repeat it with its request id" in error.details()  # noqa: PT017
                committed_unheard += 1
        assert eventually(lambda: offset_of(space, str(cut_at))) == expected  # noqa: B023
        assert offset_of(witness, str(cut_at)) == expected
        assert witness.state().offset == expected + 1
    assert committed_unheard > 0


def test_a_database_that_stops_answering_is_given_up_on(start_server, proxy):
    space = Space(start_server(state=proxy.url).stub)
    total = bytes_to_reconnect_and_draw(proxy, space)
    proxy.faults[:] = [("stall", total - 10)] + [("stall", 0)] * 100
    proxy.cut()
    for _ in range(3):  # The first waits for its commit, and the others for a new connection.
        with refused("UNAVAILABLE", "state: PostgreSQL: "):
            offset_of(space, "id")
    proxy.faults.clear()
    proxy.cut()
    assert eventually(lambda: offset_of(space, "id")) == 3


def test_no_draw_leaves_before_a_synchronous_standby_has_it(start_server, postgres, database, url):
    def cancel_waiting_commit():
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        return postgres.sql(f"SELECT pg_cancel_backend(pid) {waiting}")

    postgres.sql(f"ALTER DATABASE {database} SET synchronous_commit = off")
    space = Space(start_server(state=url).stub)
    postgres.require_standby("absent")
    try:
        with ThreadPoolExecutor() as pool:
            draw = pool.submit(offset_of, space, "id")
            wait_until(cancel_waiting_commit)
            with refused("UNAVAILABLE", "state: PostgreSQL: canceling wait"):
                draw.result()
        with refused("UNAVAILABLE", "state: "):  # though the primary now shows the commit
            offset_of(space, "id")
    finally:
        postgres.require_standby("")
    assert eventually(lambda: offset_of(space, "id")) == 0


def test_a_refusal_to_start_names_the_cause_and_not_the_password(postgres):
    wrong = postgres.url(password="swordfish")
    for flag, cause in [
        (f"--state={wrong}", "password authentication failed"),
        (f"--state={postgres.url('missing')}", 'database "missing" does not exist'),
        (f"--stat={wrong}", "--stat=postgresql..."),
    ]:
        error = refusal_to_start("--listen=127.0.0.1:0", flag)
        assert cause in error
        assert "swordfish" not in error
        assert "hunter2" not in error


def test_a_synchronous_standby_is_promoted_with_no_position_lost_or_repeated(start_server):
    with Postgres() as primary, Postgres(standby_of=primary) as standby:
        primary.require_standby("standby")
        url = url_of_all(primary, standby)
        replicas = [start_server(state=url) for _ in range(2)]
        with Clients([replica.address for replica in replicas], count=16) as clients:
            clients.let_run(200)
            primary.crash()
            standby.sql("SELECT pg_promote()")
            clients.let_run(200)
        assert clients.retries > 0
        assert clients.violations(replicas[0].stub) == []

        # The old primary comes back, and takes connections, but cannot commit without its standby.
        primary.start()
        assert clients.violations(start_server(state=url).stub) == []


def test_a_standby_that_was_behind_is_refused_until_it_is_skipped_ahead(start_server):
    with Postgres() as primary, Postgres(standby_of=primary) as standby:
        url = url_of_all(primary, standby)
        space = Space(start_server(state=url).stub)
        space.Seed(seed=7)
        wait_until(lambda: standby.sql("SELECT to_regclass('tensorand_records')"))
        wait_until(lambda: standby.sql("SELECT 1 FROM tensorand_records WHERE key = 'ndefault'"))
        standby.crash()
        given = [offset_of(space) for _ in range(5)]
        primary.crash()
        standby.start()
        standby.sql("SELECT pg_promote()")

        def code_of_a_draw():
            with pytest.raises(grpc.RpcError) as caught:
                offset_of(space)
            return caught.value.code().name

        wait_until(lambda: code_of_a_draw() == "DATA_LOSS")
        assert "has lost commits" in refusal_to_start(f"--state={url}")
        assert "states moved ahead" in skip_ahead(url)
        assert eventually(lambda: offset_of(space)) > max(given)


def test_a_long_reservation_finishes_while_another_replica_keeps_drawing(start_server, url):
    first, second = (Space(start_server(state=url).stub) for _ in range(2))
    first.Seed(seed=7, stream="numpy")
    stepped = {"shape": [10**8], "normal": {}}
    finished = threading.Event()

    def keep_drawing():
        engines = []
        while not finished.wait(0.005):
            engines.append(second.Reserve(tensor=uniform(4)).engine)
        return engines

    with ThreadPoolExecutor() as pool:
        small = pool.submit(keep_drawing)
        try:
            long = [first.Reserve(tensor=stepped, timeout=60).engine for _ in range(2)]
        finally:
            finished.set()
    assert len({*long, *small.result()}) == 2 + len(small.result()) > 3


def test_a_replica_with_a_fast_clock_erases_nothing(start_server, faulty_system, url):
    space = Space(start_server(state=url).stub)
    space.SetNamespaceLifetime(lifetime={"seconds": 1800})
    assert offset_of(space, "a") == 0
    faulty_system.move_clock(7200)
    fast = Space(start_server(state=url, environment=faulty_system.environment).stub)
    Space(fast.stub, "other").Seed(seed=1)
    Space(fast.stub, "other").DeleteNamespace()  # which sweeps
    assert [offset_of(fast, "a"), offset_of(space, "a"), offset_of(fast)] == [0, 0, 1]


def test_a_quota_counts_what_every_replica_has_stored(start_server, url):
    stubs = [start_server("--token-namespaces=3", state=url).stub for _ in range(3)]
    for name, stub in zip("abc", stubs, strict=True):
        Space(stub, name).Seed(seed=1)
    with refused("RESOURCE_EXHAUSTED", "quota:"):
        Space(stubs[0], "d").Seed(seed=1)
    Space(stubs[1], "c").DeleteNamespace()
    Space(stubs[0], "d").Seed(seed=1)
