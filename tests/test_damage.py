"""A store that has lost acknowledged changes is refused by name, and never rewinds in silence."""

import collections
import os
import random
import shutil
import subprocess

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tensorand.v1 import service_pb2_grpc

from tests.calls import Space, own_seed, uniform
from tests.harness import (
    BIN,
    SANITIZED,
    Server,
    clean_environment,
    eventually,
    refusal_to_start,
    refused,
    skip_ahead,
)
from tests.postgres import wait_until

DATABASE, LOG, RECEIPT = "state.db", "state.db-wal", "state.db-receipt"
NAMES = ["a", "b", "c"]
CASES = 40 if SANITIZED else 500


def reserve(space, **more):
    recipe = space.Reserve(tensor=uniform(4), **more)
    return recipe.seed, recipe.offset


def serves(address):
    with grpc.insecure_channel(address) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    return reply.status == reply.SERVING


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    """Copies of one store at several times: its folder, and the positions given out by then."""
    folder, given, copies = tmp_path_factory.mktemp("history"), set(), []
    with Server(state=folder / "live" / DATABASE) as server:
        for number, name in enumerate(NAMES):
            Space(server.stub, name).Seed(seed=number)
        for draws, end in [(30, "stop"), (130, "kill"), (400, "kill"), (30, "stop"), (1, "kill")]:
            for i in range(draws):
                given.add(reserve(Space(server.stub, NAMES[i % 3]), request_id=str(len(given))))
            getattr(server, end)()
            copies.append((shutil.copytree(folder / "live", folder / str(len(given))), set(given)))
            server.restart()
    return copies


def damage(path, older, chance):
    data = bytearray(path.read_bytes())
    place = chance.randrange(len(data))
    kind = chance.choice(["flip", "flip", "flip", "zero", "cut", "empty", "delete", "older"])
    if kind == "flip":
        data[place] ^= 1 << chance.randrange(8)
    elif kind == "zero":
        sector = slice(place & -512, (place & -512) + 512)
        data[sector] = bytes(len(data[sector]))
    elif kind == "older" and path.name != RECEIPT and (older / path.name).exists():
        data = (older / path.name).read_bytes()
    else:
        data = data[: place if kind == "cut" else 0]
    path.write_bytes(data)
    if kind == "delete":
        path.unlink()


def positions_or_refusal(state):
    command = [BIN / "tensorand-server", "--listen=127.0.0.1:0", f"--state={state}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=clean_environment(), **pipes) as process:
        try:
            if not (line := process.stdout.readline()):
                assert process.wait() == 1
                return process.stderr.read()
            with grpc.insecure_channel(line.split()[-1]) as channel:
                stub = service_pb2_grpc.TensorandStub(channel)
                return {reserve(Space(stub, name)) for name in NAMES}
        finally:
            process.kill()


def test_seeded_damage_never_repeats_a_position_silently(histories, tmp_path):
    outcomes = collections.Counter()
    for case in range(CASES):
        chance = random.Random(case)
        age = chance.randrange(1, len(histories))
        source, given = histories[age]
        folder = shutil.copytree(source, tmp_path / "case")
        victims = [[DATABASE], [LOG], [LOG], [RECEIPT], [DATABASE, LOG], [LOG, RECEIPT]]
        for name in chance.choice(victims):
            if (folder / name).exists() and (folder / name).stat().st_size:
                damage(folder / name, histories[chance.randrange(age)][0], chance)
        outcome = positions_or_refusal(folder / DATABASE)
        outcomes[type(outcome)] += 1
        if isinstance(outcome, str):
            assert outcome.startswith("tensorand-server: state: "), (case, outcome)
            if "--skip-ahead" not in outcome:
                assert "newer release" in outcome, (case, outcome)
            if outcomes[str] % 4 == 0:
                skip_ahead(folder / DATABASE)
                outcome = positions_or_refusal(folder / DATABASE)
                assert isinstance(outcome, set), (case, outcome)
        assert isinstance(outcome, str) or outcome.isdisjoint(given), case
        shutil.rmtree(folder)
    assert outcomes[str] > CASES / 3
    assert outcomes[set] > CASES / 10


def test_after_a_flipped_bit_in_the_log_one_command_goes_on_without_repeats(start_server, tmp_path):
    server = start_server(state=tmp_path / DATABASE)
    space = Space(server.stub)
    space.Seed(seed=7)
    early = reserve(space, request_id="early")
    given = {reserve(space) for _ in range(100)}
    child = space.ForkState(label="late").indices[0]
    given.add(reserve(space, source={"index": child}))
    server.kill()
    log = bytearray((tmp_path / LOG).read_bytes())
    log[len(log) * 3 // 4] ^= 1
    (tmp_path / LOG).write_bytes(log)

    refusal = refusal_to_start("--listen=127.0.0.1:0", f"--state={tmp_path / DATABASE}")
    assert "has lost the last" in refusal
    assert "--skip-ahead" in refusal
    assert (tmp_path / LOG).read_bytes() == log
    assert "states moved ahead: 2\n" in skip_ahead(tmp_path / DATABASE)
    assert (tmp_path / "state.db.old-1" / LOG).read_bytes() == log

    server.restart()
    assert reserve(space, request_id="early") == early
    assert space.ForkState(label="late").indices[0] == child
    assert given.isdisjoint([reserve(space), reserve(space, source={"index": child})])
    assert space.state().seed == 7


def test_a_repair_is_refused_while_a_server_has_the_file(start_server, tmp_path):
    start_server(state=tmp_path / DATABASE)
    assert "in use" in refusal_to_start("--skip-ahead", f"--state={tmp_path / DATABASE}")
    assert "no store" in refusal_to_start("--skip-ahead", f"--state={tmp_path}/mistyped.db")


@pytest.mark.parametrize("name", [DATABASE, LOG])
@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 0)])
def test_a_file_lost_under_a_running_server_stops_its_changes(start_server, tmp_path, name, harm):
    server = start_server(state=tmp_path / DATABASE)
    space = Space(server.stub)
    reserve(space)
    harm(tmp_path / name)
    with refused("DATA_LOSS", "state: "):
        reserve(space)
    assert space.draw(source=own_seed()).size == 4
    assert not serves(server.address)
    server.stop()
    assert "--skip-ahead" in refusal_to_start(f"--state={tmp_path / DATABASE}")


def test_a_hung_disk_is_seen_by_clients_logs_and_health(start_server, faulty_system, tmp_path):
    health = f"unix:{tmp_path}/health"
    server = start_server(
        "--disk-timeout=1s",
        f"--health-listen={health}",
        state=tmp_path / DATABASE,
        environment=faulty_system.environment,
    )
    space = Space(server.stub)
    space.Seed(seed=7)
    faulty_system.hang_disk()
    for _ in range(2):
        with refused("UNAVAILABLE", "state: the disk has not answered"):
            reserve(space, request_id="a")
    assert not serves(server.address)
    assert not serves(health)
    assert '"store_failed"' in server.log()
    assert space.draw(source=own_seed()).size == 4

    faulty_system.free_disk()
    assert eventually(lambda: reserve(space, request_id="a")) == (7, 0)
    assert reserve(space) == (7, 1)
    wait_until(lambda: serves(health))

    faulty_system.hang_disk()
    with refused("UNAVAILABLE", "state: "):
        reserve(space)
    server.stop()


def test_a_server_that_hangs_while_starting_still_stops(faulty_system, tmp_path):
    faulty_system.hang_disk()
    command = [BIN / "tensorand-server", f"--state={tmp_path / DATABASE}"]
    environment = clean_environment(**faulty_system.environment)
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as process:
        wait_until((tmp_path / DATABASE).exists)
        process.terminate()
        assert b"stopped while starting" in process.communicate(timeout=30)[1]


def test_a_jump_of_the_clock_erases_nothing_early(start_server, faulty_system, tmp_path):
    server = start_server(state=tmp_path / DATABASE, environment=faulty_system.environment)
    space = Space(server.stub)
    first = reserve(space, request_id="a")
    space.SetNamespaceLifetime(lifetime={"seconds": 1800})
    held = space.Hold(draw={"tensor": uniform(4), "source": own_seed()})
    faulty_system.move_clock(7200)
    assert reserve(space, request_id="a") == first
    assert space.RenewHeld(handle=held.handle).handle == held.handle
    server.kill()
    faulty_system.move_clock(14400)
    server.restart()
    assert reserve(space, request_id="a") == first
