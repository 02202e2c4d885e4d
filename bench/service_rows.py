"""The service over loopback, through the C++ SDK: throughput, latency, durability and growth."""

import contextlib
import functools
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import grpc
from tensorand.v1 import service_pb2, service_pb2_grpc

from bench import peers
from bench.harness import Programs, Row
from bench.raw_tcp import raw_tcp_rate

MIB, GIB = 1 << 20, 1 << 30
Figures = dict[str, float]
Trial = Callable[[], Figures]


@dataclass(frozen=True)
class Running:
    programs: Programs
    address: str
    pid: int

    def trial(self, *options: str) -> Trial:
        command = [str(self.programs.path("service_bench")), f"--server={self.address}", *options]
        return lambda: dict(json.loads(subprocess.check_output(command)))

    def peak_mib(self) -> float:
        return (
            int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        )

    def populate(self, states: int = 0, namespaces: int = 0) -> None:
        with grpc.insecure_channel(self.address) as channel:
            stub = service_pb2_grpc.TensorandStub(channel)
            for _ in range(states):
                stub.RegisterState(service_pb2.RegisterStateRequest())
            for name in range(namespaces):
                stub.GetState(service_pb2.GetStateRequest(namespace=str(name)))


@contextlib.contextmanager
def serving(
    programs: Programs, state: str | None = "memory", **variables: str
) -> Iterator[Running]:
    """Without a state, the bare server."""
    command = [str(programs.path("service_bench"))]
    if state:
        server = str(programs.path("tensorand-server"))
        command = [server, "--listen=127.0.0.1:0", f"--state={state}"]
    environment = os.environ | variables
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stdout
            yield Running(programs, process.stdout.readline().split()[-1], process.pid)
        finally:
            process.kill()


class Pair:
    """Two trials, run in turn three times so that both see the same machine. Gives medians."""

    def __init__(self, ours: Trial, theirs: Trial, prepare: Callable[[], object] = tuple) -> None:
        self._trials, self._prepare = (ours, theirs), prepare

    @functools.cached_property
    def _rounds(self) -> list[list[Figures]]:
        self._prepare()
        return [[trial() for trial in self._trials] for _ in range(3)]

    def figure(self, side: int, name: str, scale: float) -> float:
        return statistics.median(figures[side][name] for figures in self._rounds) * scale

    def sides(
        self, name: str, ours: float = 1, theirs: float | None = None
    ) -> tuple[Callable[[], float], Callable[[], float]]:
        return (
            lambda: self.figure(0, name, ours),
            lambda: self.figure(1, name, ours if theirs is None else theirs),
        )


RATE = "calls_per_second"


def wire_rows(ours: Running, bare: Running) -> Iterator[Row]:
    """The bare server and its client have our gRPC settings."""
    size, work = f"--bytes={GIB}", "1 GiB over loopback"
    constant = bare.trial(size, "--bare", "--tuned")
    drawn, sent = Pair(ours.trial(size), constant).sides(RATE, GIB / 1e9)
    yield Row(work, "bare gRPC stream", drawn, sent, at_least=0.75)
    stream, raw = ours.trial(size), functools.partial(raw_tcp_rate, GIB)
    yield Row(work, "raw TCP", lambda: stream()[RATE] * GIB / 1e9, raw, 0.6, rounds=5)
    in_process = functools.partial(peers.torch_cpu_rate, "uniform", "float32", GIB)
    yield Row(work, "torch.rand in the client", drawn, in_process, at_least=1)

    from_gpu = Pair(ours.trial(size, "--device=gpu"), constant, peers.need_gpu).sides(
        RATE, GIB / 1e9
    )
    yield Row(f"{work}, from the GPU", "bare gRPC stream", *from_gpu, at_least=0.75)

    unary = Pair(ours.trial(), bare.trial("--bare", "--tuned"))
    for name, title, most in (("median", "median", 1.5), ("p99", "99th percentile", 1.5)):
        times = unary.sides(name, 1e6)
        yield Row(f"4 KiB draw, {title}", "empty gRPC call", *times, at_most=most, unit="µs")

    batch = Pair(ours.trial("--bytes=256", "--batch=1000"), ours.trial("--bytes=256"))
    rates = batch.sides(RATE, 1000, 1)
    yield Row("Batch of 1,000 draws of 256 bytes", "unary calls", *rates, 20, unit="draws/s")


def growth_rows(server: Running) -> Iterator[Row]:
    """A cost that grows by less than 20% is a rate above 1 / 1.2 of what it was."""
    least = round(1 / 1.2, 2)
    sizes = Pair(server.trial(f"--bytes={2000 * MIB}"), server.trial(f"--bytes={200 * MIB}"))
    rates = sizes.sides(RATE, 2000 * MIB / 1e9, 200 * MIB / 1e9)
    yield Row("A stream of 2,000 MiB", "200 MiB", *rates, least)
    for what, many in (("clients", 160), ("states", 20_000), ("namespaces", 20_000)):
        trials = (server.trial(f"--{what}={count}") for count in (many, many // 10))
        prepare = functools.partial(server.populate, **{what: many} if what != "clients" else {})
        rates = Pair(next(trials), next(trials), prepare).sides(RATE)
        yield Row(f"4 KiB draws, {many:,} {what}", f"{many // 10:,}", *rates, least, unit="draws/s")


def peak_after_stream(programs: Programs, size: int) -> float:
    with serving(programs) as server:
        draw = ["draw", "uniform", f"--shape={size // 4}", "--out=/dev/null"]
        subprocess.run(
            [programs.path("tensorand"), f"--server={server.address}", *draw], check=True
        )
        return server.peak_mib()


def rows(programs: Programs) -> Iterator[Row]:
    alike = serving(programs, None, GRPC_EXPERIMENTS="-event_engine_listener")
    with serving(programs) as ours, alike as bare:
        yield from wire_rows(ours, bare)
    # A temporary folder may be in memory, where a sync costs nothing.
    with (
        tempfile.TemporaryDirectory(dir=programs.folder) as folder,
        serving(programs, f"{folder}/state.db") as durable,
        serving(programs) as in_memory,
    ):
        rates = Pair(durable.trial("--clients=64"), in_memory.trial("--clients=64")).sides(RATE)
        yield Row("4 KiB draws, 64 clients, SQLite", "in memory", *rates, 0.5, unit="draws/s")
    with serving(programs) as server:
        yield from growth_rows(server)
    large, small = (functools.partial(peak_after_stream, programs, n * MIB) for n in (8000, 800))
    yield Row("Server's peak memory, 8,000 MiB draw", "800 MiB", large, small, None, 1.2, "MiB")
