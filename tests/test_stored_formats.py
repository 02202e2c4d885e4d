"""What earlier releases stored opens whole: each namespace, state, fork and request id."""

import json
import shutil
import time

import pytest
from google.protobuf.json_format import ParseDict
from tensorand.v1.tensor_pb2 import TensorSpec

from tests.calls import Space, uniform
from tests.harness import ROOT, refused, skip_ahead
from tests.postgres import Postgres
from tests.stored_records import fields_of, insert_into_postgres, records_in, sealed
from tests.test_error_details import detail_of

FOLDERS = sorted((ROOT / "tests/fixtures").glob("format-*"))
each_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)


def normal(size, **source):
    tensor = {"shape": [size], "dtype": "DTYPE_FLOAT32", "normal": {}}
    return "Reserve", {"tensor": tensor, "source": source}


# The calls that left each store's request ids, in order.
RECIPE = json.loads((FOLDERS[0] / "recipe.json").read_text())
REQUESTS = {
    "format-1": [
        ("Seed", {"seed": 2**64 - 1}),
        ("Reserve", {"tensor": uniform(3)}),
        ("RegisterState", {}),
        ("ForkState", {"label": "worker"}),
        normal(3, index=2),
        ("RegisterState", {}),
        ("SetStateIndex", {"indices": [1]}),
        ("DropState", {"indices": [3]}),
        ("Seed", {"seed": 7, "stream": "torch-cuda:a100", "device": "gpu:0"}),
        normal(3, device="gpu:0"),
        ("Seed", {"seed": 7, "stream": "torch-cpu", "device": "gpu:1"}),
        normal(3, device="gpu:1"),
        ("Seed", {"seed": 7, "stream": "paddle-cpu", "device": "gpu:2"}),
        normal(3, device="gpu:2"),
        ("Reserve", {"tensor": ParseDict(RECIPE["tensor"], TensorSpec())}),
    ],
    "format-2": [
        ("Seed", {"seed": 11}),
        ("Seed", {"seed": 12, "stream": "torch-cpu", "device": "gpu:1"}),
        normal(5, device="gpu:1"),
        ("ForkState", {"label": "worker"}),
        normal(5, index=1),
    ],
}


class Stored:
    """A fixture's records, as keys.h and records.proto describe them."""

    def __init__(self, folder):
        self.records = records_in(folder / "state.db")
        self.namespaces, self.generators, self.states, self.forks, self.ids = {}, {}, {}, {}, {}
        for key, value in self.records.items():
            if key[:1] not in b"nrd":
                continue
            fields = fields_of(value[:-4])
            device, _, rest = key[10:].partition(b"\0")
            if key[:1] == b"n":
                self.namespaces[key[1:].decode()] = fields
            elif key[:1] == b"r":
                self.ids[key.partition(b"\0")[2].decode()] = fields
            elif key[9:10] == b"g":
                self.generators[device.decode()] = fields.get(1, 0), fields[2]
            elif key[9:10] == b"f":
                self.forks[device.decode(), fields[1]] = rest.decode()
            else:
                self.states[device.decode(), int.from_bytes(rest, "big")] = stored_state(value[:-4])
        (self.name,) = self.namespaces
        assert all([self.generators, self.states, self.forks, self.ids])

    def age(self):
        """In seconds, since a time at which none of the ids had expired."""
        return int(time.time()) - min(fields[4] for fields in self.ids.values()) // 10**6 + 3600


def stored_state(record):
    fields = fields_of(record)
    return fields[1].decode(), fields[2], fields[3], fields.get(4, b"")


def served_state(state):
    return state.stream, state.seed, state.offset, state.engine


def check_contents(space, stored, read=served_state, expect=lambda state: state):
    assert space.names() == [stored.name]
    header, *entries, _ = (entry for page in space.ExportNamespace() for entry in page.entries)
    initial = stored_state(stored.namespaces[stored.name][3])
    assert read(header.header.initial_state) == expect(initial)
    slots = {(e.slot.device, e.slot.index): e.slot for e in entries if e.HasField("slot")}
    assert {place: read(slot.state) for place, slot in slots.items()} == {
        place: expect(state) for place, state in stored.states.items()
    }
    assert {place: slot.fork_id for place, slot in slots.items() if slot.fork_id} == stored.forks
    for device, index in stored.forks:
        assert space.ForkState(device=device, label="worker").indices == [index]
    return {e.generator.device: e.generator for e in entries if e.HasField("generator")}


def check_request_ids(space, stored, folder):
    """Each id is still taken, and its own request still gets its first result."""
    requests = REQUESTS[folder.name]
    for (request_id, fields), request in zip(stored.ids.items(), requests, strict=True):
        with refused("ALREADY_EXISTS", "request_id: ") as caught:
            space.SetNamespaceLifetime(request_id=request_id)
        assert detail_of(caught.value)[0] == "REQUEST_ID_REUSED"
        method, arguments = request
        reply = getattr(space, method)(request_id=request_id, **arguments)
        if method == "Reserve":
            ((number, start),) = fields_of(fields[2]).items()
            assert served_state(reply) == stored_state(fields_of(start)[1 if number == 1 else 4])
        elif method in ("ForkState", "RegisterState"):
            assert bytes(reply.indices) == fields_of(fields[2])[1]


def check_whole(server, stored, folder):
    space = Space(server.stub, stored.name)
    check_request_ids(space, stored, folder)  # None of these may change what follows.
    generators = check_contents(space, stored)
    assert {d: (g.current_index, g.next_index) for d, g in generators.items()} == stored.generators
    cli = server.cli(stored.name)
    for step in json.loads((folder / "expected.json").read_text()):
        # These are new draws, and the default was another when their output was recorded.
        command = step["command"] + ["--arithmetic=portable"] * (step["command"][0] == "draw")
        assert cli.raw(*command, cwd=folder).hex() == step["output"], command


@pytest.fixture
def copy(folder, tmp_path):
    for file in folder.glob("state.db*"):
        shutil.copy(file, tmp_path)
    return tmp_path / "state.db"


@each_format
def test_files_open_whole(start_server, faulty_system, folder, copy):
    stored = Stored(folder)
    back_then = faulty_system.environment | {"CLOCK_SHIFT": str(-stored.age())}
    server = start_server(state=copy, environment=back_then)
    server.restart()  # so that what is checked has been through the upgrade and the disk
    check_whole(server, stored, folder)


@each_format
def test_a_repair_keeps_every_state_and_fork(start_server, folder, copy):
    stored = Stored(folder)
    assert f"states moved ahead: {len(stored.states)}\n" in skip_ahead(copy)
    space = Space(start_server(state=copy).stub, stored.name)
    check_contents(space, stored, lambda state: served_state(state)[:2], lambda state: state[:2])


@each_format
def test_tables_open_whole(start_server, folder):
    stored = Stored(folder)
    version = int(folder.name.removeprefix("format-"))
    # The database's clock cannot be set back, so the store is told that it has jumped.
    own = {b"\xffclock": f"{stored.age() * 10**6} 0 ".encode()}
    if version > 1:
        own[b"\xffstanding"] = b"0 "
    records = {key: value for key, value in stored.records.items() if key < b"\xff"}
    records |= {key: sealed(key, value) for key, value in own.items()}
    with Postgres() as postgres:
        postgres.sql(
            "CREATE TABLE tensorand_schema (version integer NOT NULL);"
            "CREATE TABLE tensorand_records (key bytea PRIMARY KEY, value bytea NOT NULL);"
            f"INSERT INTO tensorand_schema VALUES ({version})"
        )
        insert_into_postgres(postgres, "postgres", records)
        server = start_server(state=postgres.url())
        check_whole(server, stored, folder)
        server.stop()
