"""One client cannot take what the others need. The load is bounded, and on loopback."""

import contextlib
import queue
import resource
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from tensorand.v1 import service_pb2 as api
from tensorand.v1 import service_pb2_grpc

from tests.calls import MIB, Space, own_seed, uniform
from tests.harness import refusal_to_start, refused
from tests.postgres import wait_until
from tests.test_overload import peak_memory, stalled, unless_sanitized

ALONE = [("grpc.use_local_subchannel_pool", 1), ("grpc.http2.bdp_probe", 0)]
DRAW = "/tensorand.v1.Tensorand/Draw"
EMPTY_EXAMPLES = b"\x3a\x00" * 8_000_000


@pytest.fixture
def connect():
    """Opens a connection that nobody shares."""
    with contextlib.ExitStack() as stack:
        yield lambda server: stack.enter_context(grpc.insecure_channel(server.address, ALONE))


def space_on(channel, name="default"):
    return Space(service_pb2_grpc.TensorandStub(channel), name)


def rows_request(count):
    selection = {"rows": {"ids": [1] * count}}
    request = {"tensor": uniform(2, 0), "source": own_seed(), "delivery": {"selection": selection}}
    return api.DrawRequest(**request).SerializeToString()


@unless_sanitized
@pytest.mark.parametrize("connections", [1, 16])
@pytest.mark.parametrize("rows", [6_000_000, 16_000_000])
def test_large_requests_stay_within_twice_the_budget(start_server, connect, connections, rows):
    server = start_server("--memory-budget=256MiB")
    idle, request = peak_memory(server.process.pid), rows_request(rows)
    channels = [connect(server) for _ in range(connections)]
    calls = [channels[i % connections].unary_unary(DRAW).future(request) for i in range(48)]
    codes = {call.code().name for call in calls}
    assert peak_memory(server.process.pid) - idle < 2 * 256 * MIB
    assert codes - {"OK"} == {"RESOURCE_EXHAUSTED"}
    assert Space(server.stub).draw().size == 4
    if rows == 6_000_000:
        assert server.channel.unary_unary(DRAW)(request)


@unless_sanitized
def test_tokens_and_counts_come_before_parsing(start_server, tmp_path):
    secret = "0123456789abcdef"
    tokens = tmp_path / "tokens.json"
    tokens.write_text(f'{{"tokens":[{{"name":"a","secret":"{secret}","namespaces":["*"]}}]}}')
    server = start_server(f"--tokens={tokens}")
    idle, draw = peak_memory(server.process.pid), server.channel.unary_unary(DRAW)
    with refused("UNAUTHENTICATED", ""):
        draw(EMPTY_EXAMPLES)
    with refused("INVALID_ARGUMENT", "like: 8000000 examples are above the limit of 64"):
        draw(EMPTY_EXAMPLES, metadata=[("authorization", f"Bearer {secret}")])
    assert peak_memory(server.process.pid) - idle < 64 * MIB


@pytest.mark.parametrize("request_bytes", [b"\x22\x05ab", b"\x00", b"\x0b", b"\x0a\x01\xff"])
def test_a_malformed_request_is_refused_by_name(server, request_bytes):
    with refused("INVALID_ARGUMENT", "request: is not a well-formed DrawRequest"):
        server.channel.unary_unary(DRAW)(request_bytes)


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"])
def test_one_connections_unread_streams_lock_nobody_out(start_server, connect, tmp_path, listen):
    server = start_server("--max-streams=32", listen=listen.format(tmp_path))
    greedy = space_on(connect(server))
    streams = [stalled(greedy) for _ in range(28)]
    with refused(
        "RESOURCE_EXHAUSTED", "server: the call needs 1 more, which does not fit its share"
    ):
        stalled(greedy)
    streams.append(stalled(space_on(connect(server))))
    assert all(stream.cancel() for stream in streams)


@pytest.mark.parametrize(
    "method",
    ["grpc.reflection.v1.ServerReflection/ServerReflectionInfo", "tensorand.v1.Tensorand/Draw"],
)
def test_one_connections_idle_calls_lock_nobody_out(start_server, connect, method):
    server = start_server("--max-streams=8", "--max-small-calls=16")
    silence, greedy = queue.Queue(), connect(server).stream_stream(f"/{method}")
    calls = [greedy(iter(silence.get, None)) for _ in range(200)]
    try:
        wait_until(lambda: sum(call.done() for call in calls) >= 150)
        other = connect(server)
        assert space_on(other).draw().size == 4
        reflect = other.stream_stream("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
        list_services = b"\x3a\x00"
        assert b"tensorand.v1.Tensorand" in next(reflect(iter([list_services])))
    finally:
        for call in calls:
            call.cancel()
            silence.put(None)


def test_waiters_on_one_state_lock_nobody_out(start_server, connect):
    server = start_server(
        f"--max-sequential-words={2**50}", "--max-small-calls=64", "--max-streams=8"
    )
    greedy, other = space_on(connect(server), "greedy"), space_on(connect(server), "other")
    for space in (greedy, other):
        space.Seed(seed=7, stream="torch-cpu")
    endless = api.ReserveRequest(namespace="greedy", tensor=uniform(2**48))
    calls = [greedy.stub.Reserve.future(endless) for _ in range(200)]
    try:
        wait_until(lambda: sum(call.done() for call in calls) >= 140)
        with ThreadPoolExecutor(3) as pool:
            recipes = pool.map(lambda _: other.Reserve(tensor=uniform(10**6)), range(12))
            assert len({recipe.engine for recipe in recipes}) == 12
    finally:
        for call in calls:
            call.cancel()


def test_idle_connections_past_the_soft_limit_on_files_lock_nobody_out(start_server, connect):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    server = start_server(under=["prlimit", f"--nofile=256:{hard}"])
    host, port = server.address.split(":")
    with contextlib.ExitStack() as stack:
        for _ in range(400):
            stack.enter_context(socket.create_connection((host, int(port))))
        assert space_on(connect(server)).draw(timeout=10).size == 4


def test_deleting_a_namespace_frees_the_quota_that_its_ids_took(start_server):
    server = start_server("--token-stored-bytes=200kB")
    greedy, other = Space(server.stub, "greedy"), Space(server.stub, "other")
    greedy.Seed(seed=7, stream="torch-cpu")
    with refused("RESOURCE_EXHAUSTED", "quota:"):
        any(greedy.Reserve(tensor=uniform(4), request_id=str(i)) is None for i in range(1000))
    greedy.DeleteNamespace()
    for i in range(500):
        other.Reserve(tensor=uniform(4), request_id=str(i))


def test_a_batchs_id_costs_what_one_draws_does(start_server):
    space = Space(start_server("--token-stored-bytes=100kB").stub)
    space.Seed(seed=7, stream="torch-cpu")
    batch = [{"tensor": uniform(3)}, {"tensor": {"shape": [5], "normal": {}}}] * 700
    replies = [space.DrawBatch(draws=batch, request_id=str(i)) for i in range(30)]
    assert space.DrawBatch(draws=batch, request_id="17") == replies[17]


def test_a_replayed_batch_keeps_its_entropy(space):
    entropy = {"tensor": uniform(4), "source": own_seed(stream="cinn")}
    batch = [entropy, {"tensor": uniform(4)}, entropy]
    first = space.DrawBatch(draws=batch, request_id="a")
    assert first.tensors[0].data != first.tensors[2].data
    assert space.DrawBatch(draws=batch, request_id="a") == first


def test_a_client_that_takes_large_replies_gets_the_documented_batch(server, namespace):
    batch = [{"tensor": uniform(3)}] * 10_000
    Space(server.stub, namespace).Seed(seed=7, stream="torch-cpu")
    with refused("INVALID_ARGUMENT", "draws[") as caught:
        Space(server.stub, namespace).DrawBatch(draws=batch)
    assert "split the batch" in caught.value.details()
    with grpc.insecure_channel(
        server.address, [("grpc.max_receive_message_length", -1)]
    ) as channel:
        header = [("tensorand-max-reply-bytes", str(64 * MIB))]
        roomy = Space(service_pb2_grpc.TensorandStub(channel), namespace, header)
        drawn = b"".join(tensor.data for tensor in roomy.DrawBatch(draws=batch).tensors)
    whole = Space(server.stub).draw(uniform(30_000), source=own_seed(stream="torch-cpu"))
    assert drawn == whole.tobytes()


def test_a_second_server_cannot_take_a_unix_socket(start_server, tmp_path):
    first = start_server(listen=f"unix:{tmp_path}/socket")
    for spelling in (first.address, f"unix://{tmp_path}/./socket"):
        assert "in use" in refusal_to_start(f"--listen={spelling}", "--state=memory")
    assert first.devices()
    first.restart()  # What a crash leaves behind is free.


@pytest.mark.parametrize("spelling", ["MEMORY", " Memory", ":memory:"])
def test_memory_in_any_spelling_makes_no_file(start_server, tmp_path, monkeypatch, spelling):
    monkeypatch.chdir(tmp_path)
    Space(start_server(state=spelling).stub).Seed(seed=7)
    assert not list(tmp_path.iterdir())


def test_explaining_and_reading_an_index_make_no_namespace(start_server):
    server = start_server("--max-namespaces=1")
    Space(server.stub, "only").Seed(seed=7)
    new = Space(server.stub, "new")
    assert new.Explain(tensor=uniform(4)).kernel.stream == "native"
    assert new.GetStateIndex().indices == [0]
    assert new.names() == ["only"]


def test_a_state_that_was_read_is_the_one_that_is_drawn_from(space):
    assert space.state().seed == space.Reserve(tensor=uniform(4)).seed
