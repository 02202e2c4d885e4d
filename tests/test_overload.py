"""Bounded load, on loopback."""

import concurrent.futures
import subprocess
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tensorand.v1 import service_pb2_grpc

from tests.calls import MIB, Space, own_seed, uniform
from tests.harness import SANITIZED, eventually, refused

FOUR_GIB = {"tensor": uniform(2**30), "source": own_seed()}
unless_sanitized = pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory would count")


def peak_memory(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) << 10


def stalled(space):
    stream = space.StreamDraw(**FOUR_GIB)
    next(stream)
    return stream


def narrow_channel(server):
    """Takes little more than it reads, so that the stall reaches the server."""
    return grpc.insecure_channel(server.address, [("grpc.http2.bdp_probe", 0)])


@unless_sanitized
def test_an_8_gib_draw_streams_through_little_memory(start_server):
    server = start_server()
    cli = server.cli()
    command = cli.command("draw", "uniform", f"--shape={2**31}", "--out=-")
    with subprocess.Popen(command, env=cli.environment, stdout=subprocess.PIPE) as process:
        piece, received = bytearray(MIB), 0
        while received < 2**33 - 64 * MIB:
            received += process.stdout.readinto(piece) or 2**40
        peaks = peak_memory(process.pid), peak_memory(server.process.pid)
        received += len(process.stdout.read())
    assert (process.returncode, received) == (0, 2**33)
    assert max(peaks) < 256 * MIB, peaks


@unless_sanitized
def test_500_stalled_streams_stay_within_the_budget_and_starve_nobody(start_server):
    budget = 1280 * MIB
    server = start_server(f"--memory-budget={budget}")
    idle = peak_memory(server.process.pid)
    with narrow_channel(server) as channel:
        streams = [stalled(Space(service_pb2_grpc.TensorandStub(channel))) for _ in range(500)]
        for _ in range(100):
            assert Space(server.stub).draw(timeout=30).size == 4
        assert peak_memory(server.process.pid) - idle < budget
        assert all(stream.cancel() for stream in streams)


@pytest.mark.parametrize("limit", ["--memory-budget=16MiB", "--max-streams=6"])
def test_a_stream_past_a_limit_is_refused_until_others_are_cancelled(start_server, limit):
    space = Space(start_server(limit).stub)
    streams = [stalled(space) for _ in range(6)]
    with refused("RESOURCE_EXHAUSTED", "server:") as caught:
        next(space.StreamDraw(tensor=uniform(2**30)))
    assert limit.partition("=")[0] in caught.value.details()
    assert space.state().offset == 0
    assert space.draw().size == 4
    for stream in streams:
        stream.cancel()
    streams = [eventually(lambda: stalled(space)) for _ in range(6)]
    assert all(stream.cancel() for stream in streams)


def test_a_long_sequential_draw_holds_up_only_its_own_state_and_a_deadline_stops_it(start_server):
    space = Space(start_server(f"--max-sequential-words={2**50}").stub)
    space.Seed(seed=7, stream="numpy")
    before = space.state()
    endless = {"shape": [2**47], "normal": {}}
    with concurrent.futures.ThreadPoolExecutor() as pool:
        running = pool.submit(space.Reserve, tensor=endless, timeout=2)
        while not running.done():
            assert (
                space.Reserve(tensor=uniform(4), source={"device": "gpu:0"}, timeout=30).seed == 7
            )
    with refused("DEADLINE_EXCEEDED", ""):
        running.result()
    assert space.state() == before
    assert space.draw(timeout=30).size == 4


def test_sigterm_turns_health_off_and_lets_running_calls_finish(start_server):
    server = start_server("--drain-timeout=1m", "--drain-delay=500ms")
    stream = Space(server.stub).StreamDraw(tensor=uniform(32 * MIB))
    received = len(next(stream).data)
    health = health_pb2_grpc.HealthStub(server.channel).Watch(health_pb2.HealthCheckRequest())
    assert next(health).status == health_pb2.HealthCheckResponse.SERVING
    server.process.terminate()
    assert next(health).status == health_pb2.HealthCheckResponse.NOT_SERVING
    health.cancel()
    assert received + sum(len(chunk.data) for chunk in stream) == 128 * MIB
    assert server.process.wait(timeout=60) == 0


def test_a_stalled_reader_cannot_hold_up_the_end(start_server):
    server = start_server("--drain-timeout=100ms")
    stream = stalled(Space(server.stub))
    server.stop()
    with pytest.raises(grpc.RpcError):
        list(stream)
