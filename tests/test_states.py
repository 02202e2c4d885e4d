"""States, generators and namespaces, through stock stubs."""

import copy
import dataclasses
import hashlib
import itertools
import random
import time

import numpy as np
import pytest
from tensorand.v1 import tensor_pb2 as values

from tests.calls import Space, own_seed, uniform
from tests.harness import refused, skip_ahead


def child_seed(seed, label):
    digest = hashlib.sha256(seed.to_bytes(8, "little") + label.encode()).digest()
    return int.from_bytes(digest[:8], "little")


def state(seed, offset=0):
    return values.State(format_version=1, seed=seed, offset=offset)


def at_revision(revision):
    return [("tensorand-revision", str(revision))]


@pytest.mark.parametrize("seed", [0, 2**64 - 1])
def test_every_seed_is_ordinary_and_survives(space, seed):
    space.Seed(seed=seed)
    saved, first = space.state(), space.draw()
    assert saved.seed == seed
    space.SetState(states=[saved])
    assert np.array_equal(space.draw(), first)
    space.Seed(seed=seed)
    assert np.array_equal(space.draw(), first)


def test_unseeded_generators_differ_and_seed_reaches_those_used_later(stub, namespace):
    space = Space(stub, namespace)
    assert space.state().seed != space.state(device="gpu:0").seed
    space.Seed(seed=3)
    assert [space.state(device=d).seed for d in ("cpu", "CUDA:0", "gpu:5", "npu:2")] == [3] * 4
    space.Seed(seed=4, device="gpu")
    assert [space.state(device=d).seed for d in ("cpu", "gpu:0", "gpu:6")] == [3, 4, 3]


def test_an_exported_state_goes_on_in_another_server(space, start_server):
    space.draw()
    saved = space.state()
    other = Space(start_server().stub)
    other.SetState(states=[saved])
    assert np.array_equal(other.draw(), space.draw())


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("seed", 8, "checksum:"),
        ("offset", 8, "checksum:"),
        ("stream", "natvie", "stream:"),
        ("format_version", 2, "format_version: 2 is newer"),
        ("format_version", 0, "format_version: is required"),
    ],
)
def test_a_damaged_state_is_refused_and_changes_nothing(space, field, value, message):
    good, damaged = space.state(), space.state()
    setattr(damaged, field, value)
    for call in (space.SetState, space.RegisterState):
        with refused("INVALID_ARGUMENT", message):
            call(states=[damaged])
    assert [slot.state for slot in space.ListStates().states] == [good]


def test_forks_are_fixed_by_their_label_in_any_order_of_arrival(stub, namespace):
    labels = [f"worker-{i}" for i in range(4)]
    for number, order in enumerate(itertools.islice(itertools.permutations(labels), 0, 24, 7)):
        space = Space(stub, f"{namespace}-{number}")
        space.Seed(seed=7)
        draws = set()
        for label in order:
            space.draw()
            drawn = space.draw(source={"index": space.ForkState(label=label).indices[0]})
            assert np.array_equal(drawn, space.draw(source=own_seed(7, label=label)))
            assert np.array_equal(drawn, space.draw(source=own_seed(child_seed(7, label))))
            draws.add(drawn.tobytes())
        assert len(draws) == 4


def test_an_id_from_before_a_reseed_is_for_a_caller_who_shows_that_it_was_not_its_own(space):
    before = space.Seed(seed=1).revision
    first = space.draw(request_id="w")
    after = space.Seed(seed=2).revision
    for headers in (None, at_revision(after)):
        with refused("ALREADY_EXISTS", 'request_id: "w" was first used before'):
            Space(space.stub, space.namespace, headers).draw(request_id="w")
    for revision in (0, before):
        late = Space(space.stub, space.namespace, at_revision(revision))
        assert np.array_equal(late.draw(request_id="w"), first)
    for wrong in ("soon", -1):
        with refused("INVALID_ARGUMENT", "tensorand-revision:"):
            Space(space.stub, space.namespace, at_revision(wrong)).draw()
    assert space.state().offset == 0


def test_the_cli_takes_a_reseed_for_its_users_own_unless_told(server, space):
    cli, draw = server.cli(space.namespace), ["draw", "normal", "--shape=4", "--request-id=w"]
    first = cli(*draw)
    assert cli(*draw) == first
    cli("seed", 2)
    assert "--first-result" in cli.error(*draw)
    assert cli(*draw, "--first-result") == first


@pytest.mark.parametrize("upheaval", ["restart", "repair", "replay", "skip-ahead"])
def test_a_dropped_fork_starts_again_only_on_request(start_server, tmp_path, upheaval):
    server = start_server(state=tmp_path / "state.db")
    space, cli = Space(server.stub), server.cli()
    space.Seed(seed=7)
    child = space.ForkState(label="a").indices[0]
    first = space.draw(source={"index": child})
    space.DropState(indices=[child])
    space.ForkState(label="kept")
    if upheaval == "repair":
        server.stop()
        skip_ahead(tmp_path / "state.db")
    if upheaval in ("restart", "repair"):
        server.restart()
    else:
        exported = cli.raw("namespace", "export")
        space.DeleteNamespace()
        cli("namespace", "import", "-", f"--{upheaval}", input=exported)
    space.Seed(seed=7)
    with refused("FAILED_PRECONDITION", 'label: the child "a" was dropped'):
        space.ForkState(label="a")
    again = space.ForkState(label="a", restart=True).indices[0]
    assert np.array_equal(space.draw(source={"index": again}), first)
    assert space.ForkState(label="a").indices == [again] != [child]


def test_an_export_has_every_dropped_fork_among_pages_of_live_ones(start_server):
    space = Space(start_server().stub)
    children = [space.ForkState(label=str(i)).indices[0] for i in range(2100)]

    def dropped():
        entries = [entry for page in space.ExportNamespace() for entry in page.entries]
        assert entries[-1].end.entries == len(entries) - 1
        return {entry.dropped_fork.fork_id for entry in entries if entry.HasField("dropped_fork")}

    assert dropped() == set()
    for child in children[::100]:
        space.DropState(indices=[child])
    assert len(dropped()) == 21


def test_dropped_forks_count_against_the_quota_until_their_namespace_goes(start_server):
    space = Space(start_server("--token-stored-bytes=2000").stub)
    with refused("RESOURCE_EXHAUSTED", "quota:"):
        for label in range(100):
            space.DropState(indices=space.ForkState(label=str(label)).indices)
    assert label > 10
    space.DeleteNamespace()
    space.ForkState(label="0")


def test_a_stream_with_a_short_seed_cannot_fork(space):
    space.Seed(seed=7, stream="torch-cpu")
    with refused("FAILED_PRECONDITION", "stream: torch-cpu uses only 32 bits"):
        space.ForkState(label="a")


def test_a_kind_takes_one_entry_for_each_device(space):
    assert [slot.device for slot in space.GetState(kind="CPU").states] == ["cpu"]
    for states in ([], [state(1), state(2)]):
        with refused("INVALID_ARGUMENT", "states: needs one entry for each device, which is 1"):
            space.SetState(kind="cpu", states=states)
    with refused("NOT_FOUND", "kind:"):
        space.GetState(kind="abacus")


@dataclasses.dataclass
class Model:
    """What one generator should do."""

    states: dict
    forks: dict = dataclasses.field(default_factory=dict)
    current: int = 0
    next_index: int = 1

    def find(self, index):
        index = self.current if index is None else index
        if index not in self.states:
            raise LookupError("NOT_FOUND", "index:")
        return index

    def append(self, value):
        self.states[self.next_index] = value
        self.next_index += 1
        return self.next_index - 1

    def apply(self, method, index, seed, label):
        if method == "Seed":
            self.states[self.current] = (seed, 0)
        elif method == "RegisterState":
            self.current = self.append((seed, 5) if seed % 2 else self.states[self.current])
            return self.current
        elif method == "SetState":
            self.states[self.find(index)] = (seed, 5)
        elif method == "SetStateIndex":
            self.current = self.find(index or 0)
        elif method == "DropState":
            if self.find(index or 0) == self.current:
                raise LookupError("FAILED_PRECONDITION", "index:")
            del self.states[index or 0]
        elif method == "ForkState":
            child = child_seed(self.states[self.find(index)][0], label)
            restart = seed == 0
            if self.forks.get(child) not in self.states:
                if child in self.forks and not restart:
                    raise LookupError("FAILED_PRECONDITION", "label:")
                self.forks[child] = self.append((child, 0))
            elif restart:
                self.states[self.forks[child]] = (child, 0)
            return self.forks[child]
        else:
            before = self.states[self.find(index)]
            self.states[self.find(index)] = (before[0], before[1] + 1)
            return before
        return None


def send(space, device, request_id, method, index, seed, label):
    fields = {
        "Seed": {"seed": seed},
        "RegisterState": {"states": [state(seed, 5)] * (seed % 2)},
        "SetState": {"index": index, "states": [state(seed, 5)]},
        "SetStateIndex": {"indices": [index or 0]},
        "DropState": {"indices": [index or 0]},
        "ForkState": {"index": index, "label": label, "restart": seed == 0},
    }
    if method not in fields:
        source = {"device": device, "index": index}
        recipe = space.Reserve(tensor=uniform(3), source=source, request_id=request_id)
        return recipe.seed, recipe.offset
    reply = getattr(space, method)(device=device, request_id=request_id, **fields[method])
    return reply.indices[0] if hasattr(reply, "indices") else None


@pytest.mark.parametrize("store", ["memory", "state.db"])
def test_random_calls_match_a_simple_model(start_server, tmp_path, store):
    server = start_server(state=store if store == "memory" else tmp_path / store)
    methods = ["Seed", "RegisterState", "SetState", "SetStateIndex", "DropState", "ForkState"]
    chance, answered, outcomes = random.Random(5), [], set()
    spaces = [Space(server.stub, name, at_revision(0)) for name in ("a", "a/b")]
    for space in spaces:
        space.Seed(seed=7)
    models = {(space, device): Model({0: (7, 0)}) for space in spaces for device in ("cpu", "x:1")}
    for step in range(600):
        (space, device), model = chance.choice(list(models.items()))
        index = chance.choice([None, chance.randrange(model.next_index + 1)])
        call = (
            chance.choice([*methods, "Reserve", "Reserve"]),
            index,
            chance.randrange(4),
            "ab"[step % 2],
        )
        before = copy.deepcopy(model)
        try:
            expected = model.apply(*call)
        except LookupError as error:
            assert model == before
            with refused(*error.args):
                send(space, device, str(step), *call)
            outcomes.add(error.args)
        else:
            assert send(space, device, str(step), *call) == expected
            answered.append(((space, device, str(step), *call), expected))
        if answered and chance.random() < 0.3:
            repeat, first = chance.choice(answered)
            assert send(*repeat) == first
        if store != "memory" and step % 200 == 199:
            server.restart()
        listed = space.ListStates(device=device).states
        assert {s.index: (s.state.seed, s.state.offset) for s in listed} == model.states
        assert [s.index for s in listed if s.current] == [model.current]
    assert len(outcomes) == 3


def test_states_and_namespaces_come_in_pages(start_server):
    stub = start_server().stub
    for name in "edcba":
        for _ in range(4):
            Space(stub, name).RegisterState()
    space = Space(stub, "a")
    for method, items, key, expected in (
        (space.ListStates, "states", "index", [0, 1, 2, 3, 4]),
        (space.ListNamespaces, "namespaces", "name", list("abcde")),
    ):
        found, token = [], ""
        for _ in range(3):
            page = method(page_size=2, page_token=token)
            found += [getattr(item, key) for item in getattr(page, items)]
            token = page.next_page_token
        assert (found, token) == (expected, "")


def test_the_limits_on_states_and_namespaces_hold_and_give_way_again(start_server):
    stub = start_server("--max-states=2", "--max-namespaces=2").stub
    a, b, c = (Space(stub, name) for name in "abc")
    a.RegisterState()
    with refused("RESOURCE_EXHAUSTED", "device: the generator of cpu is at its limit of 2"):
        a.ForkState(label="x")
    a.DropState(indices=[0])
    assert a.ForkState(label="x").indices == [2]
    b.draw()
    with refused("RESOURCE_EXHAUSTED", "namespace:"):
        c.draw()
    c.draw(source=own_seed())
    b.DeleteNamespace()
    c.draw()
    assert a.names() == ["a", "c"]


def test_deleting_a_namespace_forgets_its_states_and_request_ids(space):
    space.RegisterState()
    first = space.draw(request_id="a")
    space.DeleteNamespace(request_id="delete")
    assert space.namespace not in space.names()
    assert space.GetStateIndex().indices == [0]
    assert not np.array_equal(space.draw(request_id="a"), first)
    space.DeleteNamespace(request_id="delete")
    assert space.state().offset == 1


def test_a_namespace_goes_when_its_lifetime_is_over(space):
    assert space.SetNamespaceLifetime(lifetime={"seconds": 600}).HasField("expire_time")
    assert not space.SetNamespaceLifetime().HasField("expire_time")
    space.SetNamespaceLifetime(lifetime={"nanos": 1_000_000})
    time.sleep(0.01)
    assert space.namespace not in space.names()
    assert space.state().seed != 7


@pytest.mark.parametrize(
    "name", ["'; DROP TABLE records; --", "%s{0}\\", "名前 ✓", "../..", "x" * 255]
)
def test_names_stay_text(start_server, tmp_path, name):
    server = start_server(state=tmp_path / "state.db")
    space = Space(server.stub, name)
    space.Seed(seed=7, request_id=name[:100])
    index = space.ForkState(label=name).indices[0]
    server.restart()
    assert space.names() == [name]
    assert space.state(index=index).seed == child_seed(7, name)
