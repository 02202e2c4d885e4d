"""Fixtures for every Python test: real server processes."""

import os
import uuid

import pytest

from tests.harness import BIN, Server

os.environ["TENSORAND_BIN"] = str(BIN)  # Some modules draw as they are collected.


@pytest.fixture
def start_server():
    """Starts servers with the given flags, and ends them after the test."""
    servers = []

    def start(*flags, **options):
        servers.append(Server(*flags, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def server():
    """One in-memory server for the tests that keep to a namespace of their own."""
    with Server() as running:
        yield running


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex}"


@pytest.fixture
def stub(server):
    """The stock generated stub."""
    return server.stub


@pytest.fixture
def cli(server, namespace):
    return server.cli(namespace)


@pytest.fixture
def gpu(server):
    if "gpu:0" not in server.devices():
        pytest.skip("there is no GPU")
    return "gpu:0"
