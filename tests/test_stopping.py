"""Whatever a request makes the server do ends with the request, and takes turns meanwhile.

Work is measured in the server's CPU time, which other programs on the machine do not stretch.
"""

import bisect
import os
import random
import time
from pathlib import Path

import grpc
import numpy as np
import pytest
from tensorand.v1 import service_pb2 as api

from tests.calls import MIB, Space, box, gathered, own_seed
from tests.harness import SANITIZED, refused
from tests.test_metrics import scrape

# In seconds, for all of a server's threads together.
MOST_WORK_AFTER_A_STOP = 10 if SANITIZED else 1
FLAGS = ("--metrics-listen=127.0.0.1:0", "--threads=2")
LONGEST_ROW = 2**22


def operand(parameter, values):
    values = np.asarray(values)
    return {"parameter": parameter, "shape": values.shape, "data": values.tobytes()}


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def work_for(server, seconds, call):
    """Returns once the server has worked for so long on `call`, which must not end meanwhile."""
    end = cpu_seconds(server) + seconds
    while cpu_seconds(server) < end:
        assert not call.done(), call.exception()
        time.sleep(0.005)


def assert_stops(server):
    end = cpu_seconds(server) + MOST_WORK_AFTER_A_STOP
    while scrape(server)["tensorand_calls_in_flight"] > 0:
        assert cpu_seconds(server) < end
        time.sleep(0.01)
    assert cpu_seconds(server) < end


def costliest_forms(distribution, stream):
    """Its tensor but for the shape's first dimension, in the ways that take longest."""
    numbers = {
        "randint": {"low": 0, "high_inclusive": 64},  # A mask rejects every other word.
        "truncated-normal": {"low": 3, "high": 4},
        "bernoulli": {"p": 0.3},
        "dropout": {"p": 0.3},
        "threshold": {"samples": 1},
        "gamma": {"concentration": 0.01},
        "beta": {"a": 0.01, "b": 0.01},
        "poisson": {"rate": 10},
        "binomial": {"n": 20, "p": 0.5},
        "multinomial": {"n": 20, "p": 0.5},
        "sample": {"n": 2**40 if stream == "native" else 2**26},
        "dirichlet": {"concentration": 0.01},
    }
    spec = {distribution.replace("-", "_"): numbers.get(distribution, {}), "shape": [2]}
    if distribution == "dirichlet":
        return [spec | {"shape": [LONGEST_ROW]}, spec | {"shape": [2**14]}]
    if distribution == "categorical" and stream.startswith("paddle"):
        # Two rows of weights by turns, so that no row's sums serve the next.
        spec["operands"] = [operand("weights", np.linspace(1, 2, 2**17).reshape(2, -1))]
        distinct = spec | {"categorical": {"replace": False}, "shape": [2, 64]}
        return [distinct] if stream == "paddle-gpu" else [distinct, spec | {"shape": [2, 2]}]
    if distribution == "categorical":
        spec["operands"] = [operand("weights", np.linspace(1, 2, 2 * MIB - 64))]
        distinct = spec | {"categorical": {"replace": False}, "shape": [2 * MIB - 64]}
        return [spec] if stream == "python" else [spec, distinct]
    if distribution == "truncated-normal" and stream == "native":
        varied = [operand("low", np.linspace(3, 3.5, 2**17).reshape(-1, 2))]
        return [spec, {"truncated_normal": {"high": 4}, "shape": [2**16, 2], "operands": varied}]
    return [spec]


def largest_legal(space, spec, dtypes, source):
    """One column, so that no two values share any work, of as many rows as the server takes."""
    column = box(*((0, size) for size in spec["shape"][:-1]), (1, 2))
    column["box"]["ranges"].insert(0, {})

    def legal_draw(power):
        for dtype in dtypes:
            tensor = spec | {"shape": [2**power, *spec["shape"]], "dtype": dtype}
            draw = {"tensor": tensor, "source": source, "delivery": {"selection": column}}
            try:
                if space.Explain(**draw).info.size_bytes <= 2**32:
                    return draw
            except grpc.RpcError as error:
                if error.code().name not in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"):
                    raise
        return None

    too_large = bisect.bisect(range(33), False, key=lambda power: legal_draw(power) is None)
    assert too_large > 0, f"nothing is legal of {list(spec)} from {source}"
    return legal_draw(too_large - 1)


def dtypes_by_stream_and_distribution(space):
    found, token = {}, ""
    while True:
        page = space.ListKernels(page_token=token)
        for kernel in page.kernels:
            if kernel.backend == "cpu" and "@" not in kernel.stream:  # Releases cost alike.
                found.setdefault((kernel.stream, kernel.distribution), []).append(kernel.dtype)
        if not (token := page.next_page_token):
            return found


def with_card(space, stream):
    try:
        space.Seed(seed=7, stream=stream)
    except grpc.RpcError:
        space.Seed(seed=7, stream=(stream := f"{stream}:a100"))
    return stream


def test_every_distributions_costliest_request_on_every_stream_stops_when_cancelled(start_server):
    server, chance = start_server(*FLAGS), random.Random(1)
    space = Space(server.stub)
    kernels = dtypes_by_stream_and_distribution(space)
    assert len(kernels) > 50
    for (stream, distribution), dtypes in kernels.items():
        chance.shuffle(dtypes)
        source = own_seed(stream=with_card(space, stream))
        for spec in costliest_forms(distribution, stream):
            draw = largest_legal(space, spec, dtypes, source)
            print(stream, distribution, draw["tensor"]["shape"], draw["tensor"]["dtype"])
            # Nobody has to read a held tensor, so nothing but the cancellation holds the work up.
            call = server.stub.Hold.future(api.HoldRequest(draw=draw))
            work_for(server, chance.uniform(0.04, 0.12), call)
            assert call.cancel()
            assert_stops(server)
            assert scrape(server)["tensorand_held_bytes"] == 0, "it ran to its end"


def staggered(shapes):
    """Intervals near 0 and near 10 by turns: their extremes conflict, though no element does."""
    pairs = {"mean": [0.0], "std": [1.0], "low": [-1.0, 9.0], "high": [2.0, 12.0]}
    operands = [operand(name, np.resize(pairs[name], shape)) for name, shape in shapes.items()]
    shape = np.broadcast_shapes(*shapes.values())
    return {"truncated_normal": {}, "shape": shape, "operands": operands}


INTERLOCKED = staggered({"mean": (300, 300, 1, 1), "low": (300, 1, 300, 2), "high": (300, 300, 2)})
LONG_CHECK = {"tensor": INTERLOCKED, "source": own_seed()}
ALL_DIFFERENT = {
    "tensor": {
        "truncated_normal": {"high": 2},
        "shape": [64, 2**20],
        "dtype": "DTYPE_FLOAT64",  # In float32 it can end before the deadline.
        "operands": [operand("low", np.linspace(-2, -1, 2**20))],
    },
    "source": own_seed(),
}


def test_the_checks_of_a_batch_grow_with_its_operands_and_not_with_their_broadcast(start_server):
    server = start_server()
    tensor = staggered(
        {"mean": (90, 1, 1, 1, 1), "std": (90, 1, 1, 1), "low": (90, 1, 2), "high": (45, 2)}
    )
    item = {"tensor": tensor, "delivery": {"selection": box(*[(1, 2)] * 5)}}
    before = cpu_seconds(server)
    reply = Space(server.stub).DrawBatch(draws=[item] * 100)
    assert cpu_seconds(server) - before < MOST_WORK_AFTER_A_STOP
    values = np.frombuffer(b"".join(drawn.data for drawn in reply.tensors), np.float32)
    assert values.size == 100
    assert np.all((values >= 9) & (values <= 12))


@pytest.mark.parametrize("draw", [LONG_CHECK, ALL_DIFFERENT], ids=["checking", "expanding"])
def test_a_deadline_stops_the_work(start_server, draw):
    server = start_server(*FLAGS)
    with refused("DEADLINE_EXCEEDED", ""):
        Space(server.stub).Hold(draw=draw, timeout=0.5)
    assert_stops(server)


def test_sigterm_stops_a_check_once_the_server_has_drained(start_server):
    server = start_server("--drain-timeout=1ms")
    call = server.stub.Explain.future(api.DrawRequest(**LONG_CHECK))
    work_for(server, 0.2, call)
    before = cpu_seconds(server)
    server.process.terminate()
    os.waitid(os.P_PID, server.process.pid, os.WEXITED | os.WNOWAIT)
    assert cpu_seconds(server) - before < MOST_WORK_AFTER_A_STOP
    assert call.code() != grpc.StatusCode.OK


def test_a_long_check_lets_others_have_the_only_core(start_server):
    server = start_server("--threads=1")
    call = server.stub.Explain.future(api.DrawRequest(**LONG_CHECK))
    work_for(server, 0.1, call)
    heavy = {"shape": [2**17], "uniform": {}}
    Space(server.stub, "other").draw(heavy, source=own_seed(stream="torch-cpu"))
    assert call.cancel(), "the other call waited for all of it"


def test_small_requests_for_long_work_take_one_share_between_them(start_server):
    server = start_server("--threads=1")
    tensor = {"shape": [2**24], "dtype": "DTYPE_FLOAT64", "beta": {"a": 0.5, "b": 0.5}}
    greedy = api.HoldRequest(draw={"namespace": "greedy", "tensor": tensor, "source": own_seed()})
    part = {"tensor": tensor, "source": own_seed(), "delivery": {"selection": box((0, 2**22))}}

    def work_during_the_other_call():
        before = cpu_seconds(server)
        Space(server.stub).Hold(draw={"namespace": "other", **part})
        return cpu_seconds(server) - before

    alone = work_during_the_other_call()
    calls = [server.stub.Hold.future(greedy) for _ in range(24)]
    work_for(server, 0.3, calls[0])
    in_company = work_during_the_other_call()
    for call in calls:
        call.cancel()
    assert in_company < 8 * alone  # Twice is fair, and 25 times is what the threads would get.


@pytest.mark.parametrize("distribution", ["dirichlet", "categorical"])
def test_a_streamed_row_costs_about_what_a_held_one_does(start_server, distribution):
    server = start_server("--max-request-bytes=64MiB")
    space, tensor = Space(server.stub), {"shape": [4_000_000]}
    if distribution == "dirichlet":
        tensor |= {"dirichlet": {"concentration": 1}, "dtype": "DTYPE_FLOAT64"}
    else:
        tensor["categorical"] = {"replace": False}
        tensor["operands"] = [operand("weights", np.ones(4_000_000))]
    before = cpu_seconds(server)
    held = space.Hold(draw={"tensor": tensor, "source": own_seed()})
    between = cpu_seconds(server)
    streamed = gathered(space.StreamDraw(tensor=tensor, source=own_seed()))
    assert cpu_seconds(server) - between < 8 * (between - before)  # It has 31 chunks.
    assert np.array_equal(streamed, gathered(space.ReadHeld(handle=held.handle)))
