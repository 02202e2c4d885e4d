"""A namespace's small draws beside a heavy neighbour, and replicas beside each other."""

import contextlib
import functools
import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from tensorand.v1 import service_pb2 as api

from bench.harness import Programs, Row
from bench.service_rows import Running, serving
from tests.postgres import Postgres

Neighbour = Callable[[grpc.Channel], contextlib.AbstractContextManager[object]]
SERVICE = "/tensorand.v1.Tensorand/"
SMALL: Any = {"tensor": {"shape": [4], "uniform": {}}}


def method_of(channel: grpc.Channel, name: str) -> Any:
    """Takes bytes, and does not parse the reply."""
    return (channel.unary_stream if "Stream" in name else channel.unary_unary)(SERVICE + name)


def cli_bench(server: Running, *flags: str) -> dict[str, float]:
    """In a namespace of its own. Fails if any call does."""
    program = [str(server.programs.path("tensorand")), f"--server={server.address}"]
    printed = subprocess.check_output([*program, "bench", "--clients=1", "--json", *flags])
    return dict(json.loads(printed)[0])


def small_draws_p99(server: Running) -> float:
    return cli_bench(server, "--shape=16", "--rate=200", "--duration=6s")["p99_us"]


@contextlib.contextmanager
def calling(channel: grpc.Channel, method: str, request: Any, callers: int) -> Iterator[None]:
    """Each caller sends the request again when it is answered, or soon after it is refused."""
    call = method_of(channel, method)
    data, stop, running = request.SerializeToString(), threading.Event(), {}

    def repeat(caller: int) -> None:
        while not stop.is_set():
            running[caller] = future = call.future(data, timeout=30)
            if future.code() != grpc.StatusCode.OK:
                stop.wait(1)

    with ThreadPoolExecutor(callers) as pool:
        pool.map(repeat, range(callers))
        time.sleep(2)
        try:
            yield
        finally:
            stop.set()
            for future in [*running.values()]:
                future.cancel()


def seed_torch(channel: grpc.Channel) -> None:
    request = api.SeedRequest(seed=1, stream="torch-cpu")
    method_of(channel, "Seed")(request.SerializeToString())


def huge_requests(channel: grpc.Channel) -> contextlib.AbstractContextManager[None]:
    delivery: Any = {"selection": {"rows": {"ids": [1] * 16_000_000}}}
    return calling(channel, "Draw", api.DrawRequest(**SMALL, delivery=delivery), 16)


@contextlib.contextmanager
def finished_batches(channel: grpc.Channel) -> Iterator[None]:
    seed_torch(channel)
    for i in range(30):
        request = api.DrawBatchRequest(draws=[SMALL] * 1400, request_id=str(i))
        method_of(channel, "DrawBatch")(request.SerializeToString())
    yield


def far_offsets(channel: grpc.Channel) -> contextlib.AbstractContextManager[None]:
    source: Any = {"own_seed": {"seed": 1, "stream": "torch-cpu", "offset": 2**32}}
    return calling(channel, "Draw", api.DrawRequest(**SMALL, source=source), 128)


def large_batches(channel: grpc.Channel) -> contextlib.AbstractContextManager[None]:
    return calling(channel, "DrawBatch", api.DrawBatchRequest(draws=[SMALL] * 10_000), 16)


@contextlib.contextmanager
def unread_streams(channel: grpc.Channel) -> Iterator[None]:
    tensor: Any = {"shape": [2**30], "uniform": {}}
    request = api.DrawRequest(tensor=tensor).SerializeToString()
    streams = [method_of(channel, "StreamDraw")(request) for _ in range(800)]
    time.sleep(5)
    yield
    for stream in streams:
        stream.cancel()


def waiters(channel: grpc.Channel) -> contextlib.AbstractContextManager[None]:
    seed_torch(channel)
    tensor: Any = {"shape": [2**32], "uniform": {}}
    return calling(channel, "Reserve", api.ReserveRequest(tensor=tensor), 200)


NEIGHBOURS: dict[str, Neighbour] = {
    "16 senders of 16 million row ids": huge_requests,
    "30 finished `torch-cpu` batches": finished_batches,
    "128 draws at far offsets": far_offsets,
    "16 callers of 10,000-draw batches": large_batches,
    "800 unread streams": unread_streams,
    "200 waiters on one state": waiters,
}


def p99_beside(programs: Programs, neighbour: Neighbour = contextlib.nullcontext) -> float:
    with (
        tempfile.TemporaryDirectory(dir=programs.folder) as folder,
        serving(programs, f"{folder}/state.db") as server,
        grpc.insecure_channel(server.address, [("grpc.http2.bdp_probe", 0)]) as channel,
        neighbour(channel),
    ):
        return small_draws_p99(server)


def reservations(programs: Programs, replicas: int) -> float:
    """Each has eight clients, and each commit takes 10 ms more."""
    with Postgres() as postgres, contextlib.ExitStack() as stack:
        servers = [stack.enter_context(serving(programs, postgres.url())) for _ in range(replicas)]
        postgres.sql("""
            CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(0.01); RETURN NULL; END';
            CREATE TRIGGER slow AFTER INSERT ON tensorand_records EXECUTE FUNCTION slow()""")
        with ThreadPoolExecutor(8 * replicas) as pool:
            runs = pool.map(
                lambda on: cli_bench(on, "--work=reserve", "--duration=6s"), servers * 8
            )
            return sum(run["calls_per_second"] for run in runs)


def rows(programs: Programs) -> Iterator[Row]:
    quiet = functools.partial(p99_beside, programs)
    for name, neighbour in NEIGHBOURS.items():
        beside = functools.partial(p99_beside, programs, neighbour)
        work = f"Small draws' 99th percentile, beside {name}"
        yield Row(work, "a quiet server", beside, quiet, at_most=5, unit="µs")
    four, one = (functools.partial(reservations, programs, replicas) for replicas in (4, 1))
    yield Row(
        "Reservations on 4 replicas, 10 ms commits", "1 replica", four, one, 3, unit="draws/s"
    )
