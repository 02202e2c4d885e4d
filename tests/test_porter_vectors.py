"""The files that docs/vectors.md describes."""

import hashlib
import json

import pytest
import tensorand

from tests.harness import ROOT

FILES = sorted((ROOT / "docs/vectors").glob("*.jsonl"))


@pytest.fixture
def client(start_server):
    with tensorand.Client(start_server().address) as client:
        yield client


def test_each_stream_has_a_small_file(client):
    streams = {kernel.stream.partition("@")[0] for kernel in client.list_kernels()}
    assert {file.stem for file in FILES} == streams
    assert all(0 < file.stat().st_size < 10_000 for file in FILES)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_server_gives_each_line_in_turn(file, client):
    draws = [json.loads(line) for line in file.read_text().splitlines()]
    client.seed(draws[0]["seed"], draws[0]["stream"])
    for draw in draws:
        method = getattr(client, draw["distribution"])
        values = method(tuple(draw["shape"]), dtype=draw["dtype"], **draw["parameters"])
        assert values.ravel()[: len(draw["first"])].tolist() == draw["first"]
        assert hashlib.sha256(values.tobytes()).hexdigest() == draw["sha256"]
