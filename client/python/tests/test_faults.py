"""Retries, resumption and fail-over, against real servers and a relay that does damage."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import tensorand
from tensorand import Generator, Shard, spec

from client.python.tests.checks import assert_same, refused
from tests.relay import Relay, corrupt, end_early, fail, misplace

MIB = 1 << 20
LARGE = 6 * MIB // 4


@pytest.fixture
def relay(stub, client):
    running = Relay(stub)
    yield running
    running.server.stop(None).wait()


@pytest.mark.parametrize("code", ["UNAVAILABLE", "CANCELLED"])
def test_a_lost_reply_is_asked_for_again_and_the_state_moves_once(
    relay, connect, client, code, local
):
    relay.faults = [None, fail(code), fail(code), None, fail(code)]
    through = connect(relay.address)
    through.list_devices()
    assert_same(through.normal(5, local=local), Generator(7).normal(5))
    assert through.register_state() == 1
    assert client.get_state().offset == 1

    draws = [request for _, request in relay.calls[1:4]]
    assert relay.methods()[1:4] == ["Reserve" if local else "Draw"] * 3
    assert len({request.request_id for request in draws}) == 1
    assert draws[0].request_id_ttl.seconds == 120
    assert draws[0].request_id < relay.calls[4][1].request_id


def test_a_users_id_is_kept_for_as_long_as_the_server_will(relay, connect):
    connect(relay.address).normal(5, request_id="mine")
    ((_, request),) = relay.calls
    assert request.request_id == "mine"
    assert not request.HasField("request_id_ttl")


@pytest.mark.parametrize("code", ["RESOURCE_EXHAUSTED", "INTERNAL", "DATA_LOSS", "ABORTED"])
def test_nothing_else_is_retried(relay, connect, code):
    relay.faults = [fail(code)]
    with refused("injected", tensorand.Error) as caught:
        connect(relay.address).normal(5)
    assert caught.value.code == code
    assert relay.methods() == ["Draw"]


@pytest.mark.parametrize("fault", [fail("UNAVAILABLE"), corrupt, misplace, end_early])
def test_a_stream_resumes_at_the_byte_where_it_broke(relay, connect, client, fault):
    relay.faults = [None, None, fault]
    assert_same(connect(relay.address).normal(LARGE), Generator(7).normal(LARGE))
    assert relay.methods() == ["StreamDraw", "StreamExpand"]
    assert relay.calls[1][1].start_byte == 2 * MIB
    assert client.get_state().offset == 1


def test_a_resumed_stream_keeps_its_selection_and_layout(relay, connect):
    relay.faults = [None, None, corrupt]
    like, shard = np.empty((2000, 1500), "f4", order="F"), Shard([2], [1], 1)
    drawn = connect(relay.address).normal_like(like, select=shard)
    assert_same(drawn, Generator(7).normal(like.shape)[:, 750:])
    assert relay.methods() == ["GetState", "StreamDraw", "StreamExpand"]


def test_a_resumed_stream_keeps_an_examples_pattern(relay, connect):
    like = pytest.importorskip("scipy.sparse").eye_array(1000, format="csr")
    relay.faults = [corrupt]
    drawn = connect(relay.address).normal_like(like)
    assert_same(drawn.data, Generator(7).normal_like(np.empty(like.shape)).diagonal())
    assert relay.methods() == ["Draw", "StreamExpand"]


def test_damage_in_a_batch_or_a_held_tensor_is_repaired(relay, connect):
    through, generator = connect(relay.address), Generator(7)
    relay.faults = [corrupt]
    for drawn in through.batch([spec.normal(5)] * 2):
        assert_same(drawn, generator.normal(5))
    relay.faults = [None, None, corrupt]
    assert_same(through.hold(spec.normal(LARGE)).read(), generator.normal(LARGE))
    assert relay.methods() == ["DrawBatch", "StreamExpand", "Hold", "ReadHeld", "ReadHeld"]


def test_a_draw_that_cannot_be_finished_reports_its_recipe_and_id(relay, connect, client):
    relay.faults = [corrupt] * 1000
    with refused("the tensor was damaged", tensorand.DataLossError) as caught:
        connect(relay.address, retry_for=0.1).normal(5)
    expected = Generator(7).normal(5)
    assert_same(tensorand.expand(caught.value.recipe), expected)
    assert_same(client.normal(5, request_id=caught.value.request_id), expected)


def test_the_servers_own_report_of_a_reservation_is_passed_on(relay, connect):
    def fail_after_reserving(reply, context):
        recipe = reply.info.recipe.SerializeToString()
        context.set_trailing_metadata([("tensorand-recipe-bin", recipe)])
        context.abort(grpc.StatusCode.INTERNAL, "the GPU failed")

    relay.faults = [fail_after_reserving]
    with refused("the GPU failed", tensorand.Error) as caught:
        connect(relay.address).normal(5)
    assert_same(tensorand.expand(caught.value.recipe), Generator(7).normal(5))


@pytest.mark.parametrize("code", ["UNAVAILABLE", "CANCELLED"])
def test_giving_up_is_the_same_error_however_the_server_went(relay, connect, code):
    relay.faults = [fail(code)]
    with refused(f"server: {relay.address}: injected", tensorand.UnavailableError) as caught:
        connect(relay.address, retry_for=0).normal(5)
    assert caught.value.request_id == relay.calls[0][1].request_id


def test_a_timeout_ends_the_retries(relay, connect):
    relay.faults = [fail("UNAVAILABLE")] * 1000
    with refused("timeout: ", TimeoutError):
        connect(relay.address, timeout=0.2).normal(5)


def test_closing_ends_a_call_and_refuses_later_ones(relay):
    through, closed = tensorand.Client(relay.address), threading.Event()

    def close(reply, _):
        through.close()
        closed.wait(60)
        return reply

    relay.faults = [close]
    with pytest.raises(tensorand.Error) as caught:
        through.list_devices()
    closed.set()
    assert caught.value.code == "CANCELLED"
    with refused("client: is closed", tensorand.FailedPreconditionError):
        through.list_devices()


def test_a_wrong_address_is_named(connect, tmp_path):
    with refused(f"server: unix:{tmp_path}/nobody: ", ConnectionError):
        connect(f"unix:{tmp_path}/nobody").normal(5)


def test_a_call_waits_for_a_server_to_come_back(start_server, connect, tmp_path):
    server = start_server(state=tmp_path / "state.db")
    client, generator = connect(server.address), Generator(7)
    client.seed(7)
    assert_same(client.normal(5), generator.normal(5))
    server.kill()
    starter = threading.Timer(1.2, server.start)
    starter.start()
    assert_same(client.normal(5), generator.normal(5))
    starter.join()


def test_another_server_finishes_the_stream_of_one_that_is_killed(start_server, connect):
    first, second = start_server(), start_server()
    client, size = connect(f"{first.address}, {second.address}"), 64 * MIB
    client.seed(7)
    out = np.zeros(size, np.float32)

    def kill_once_begun():
        while not out[0]:
            threading.Event().wait(0.001)
        first.kill()
        return out[-1] == 0

    with ThreadPoolExecutor(1) as pool:
        killed_midway = pool.submit(kill_once_begun)
        client.uniform(out=out)
    assert killed_midway.result()
    assert np.array_equal(out, Generator(7).uniform(size))
