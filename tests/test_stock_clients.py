"""What gRPC's own libraries and tools expect of any server, on both of its ports."""

import contextlib
import json
import subprocess
import time

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.harness import Server
from tests.postgres import wait_until


@pytest.fixture(scope="module")
def addresses():
    with Server("--health-listen=127.0.0.1:0") as server:
        started = json.loads(wait_until(server.log).splitlines()[0])
        yield [server.address, started["health_listen"]]


def grpcurl(*words):
    return subprocess.check_output(["grpcurl", "-plaintext", *words], text=True, timeout=60)


def test_grpcurl_checks_health_by_reflection_alone(addresses):
    for address in addresses:
        assert json.loads(grpcurl(address, "grpc.health.v1.Health/Check")) == {"status": "SERVING"}
        assert "grpc.health.v1.Health" in grpcurl(address, "list").split()
        assert "rpc Watch" in grpcurl(address, "describe")  # which describes all that is listed


def test_an_idle_client_that_pings_keeps_its_connection(addresses):
    options = [
        ("grpc.keepalive_time_ms", 1000),
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.max_pings_without_data", 0),
    ]
    changes = []
    with contextlib.ExitStack() as stack:
        for address in addresses:
            channel = stack.enter_context(grpc.insecure_channel(address, options))
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            channel.subscribe(changes.append)
        time.sleep(6)  # By default gRPC hangs up at the fourth ping.
        assert changes == [grpc.ChannelConnectivity.READY] * len(addresses)
