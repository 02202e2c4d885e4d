"""Request ids when a state is seeded, set or switched between their uses."""

import copy
import pickle
import threading

import pytest
import tensorand
from tensorand import Generator, State, spec

from client.python.tests.checks import assert_same, refused
from tests.proxy import Proxy

USES = {
    "small": lambda client: client.normal(5, request_id="w"),
    "streamed": lambda client: client.normal(2_000_000, request_id="w"),
    "local": lambda client: client.normal(5, request_id="w", local=True),
    "batch": lambda client: client.batch([spec.normal(5, seed=1), spec.normal(5)], request_id="w"),
    "reserve": lambda client: client.reserve(spec.normal(5, request_id="w")),
    "hold": lambda client: client.hold(spec.normal(5, request_id="w")),
}


def stale(request_id="w"):
    message = f'request_id: "{request_id}" was first used before'
    return refused(message, tensorand.AlreadyExistsError)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_an_id_from_before_the_callers_reseed_is_refused(either, use):
    use(either)
    use(either)
    either.seed(2)
    with stale() as caught:
        use(either)
    assert caught.value.reason == "STALE_REQUEST_ID"
    assert '"run-2/w"' in str(caught.value)
    assert either.get_state() == Generator(2).state


@pytest.mark.parametrize(
    "change",
    [
        lambda client: client.seed(7),
        lambda client: client.set_state(State(3)),
        lambda client: client.set_states("cpu", [State(3)]),
        lambda client: client.register_state(State(3)),
        lambda client: client.set_state_index(client.fork_state("a")),
        lambda client: client.in_namespace(client.namespace).seed(2),
    ],
)
def test_every_change_counts_for_every_copy_of_the_client(client, change):
    before = client.in_namespace(client.namespace)
    client.normal(5, request_id="w")
    change(client)
    for one in (client, before, copy.deepcopy(client), pickle.loads(pickle.dumps(client))):
        with stale():
            one.normal(5, request_id="w")


def test_a_restarted_fork_counts_and_changes_to_other_states_do_not(client):
    child = client.fork_state("a")
    first = client.normal(5, index=child, request_id="w")
    client.seed(2)
    client.set_state_index(client.fork_state("b", restart=True))
    assert_same(client.normal(5, index=child, request_id="w"), first)
    client.set_state(State(7), index=0)
    client.fork_state("a", index=0, restart=True)
    with stale():
        client.normal(5, index=child, request_id="w")


def test_a_late_rank_gets_each_tensor_until_it_reseeds_itself(client, connect, server):
    def run(rank):
        for seed in (1, 2):
            rank.seed(seed, request_id=f"{seed}/seed")
            rank.fork_state(str(id(rank)))
            assert_same(rank.normal(5, request_id=f"{seed}/w"), Generator(seed).normal(5))

    run(client)
    assert_same(connect(server.address).normal(5, request_id="1/w"), Generator(1).normal(5))
    run(late := connect(server.address))
    with stale("1/w"):
        late.normal(5, request_id="1/w")
    with stale("1/seed"):
        late.seed(1, request_id="1/seed")
    state = client.get_state()
    assert (state.seed, state.offset) == (2, 1)


def test_a_seed_in_a_deleted_namespace_does_not_count(client, connect, server):
    late = connect(server.address)
    for seed in range(5):
        late.seed(seed)
    client.delete_namespace()
    first = client.normal(5, request_id="w")
    client.seed(2)
    assert_same(late.normal(5, request_id="w"), first)


@pytest.mark.parametrize("request_id", [None, "w"])
def test_a_retry_gets_its_tensor_though_another_thread_seeds(client, server, request_id):
    with (
        Proxy(server.address, [("cut", 2000)]) as proxy,
        tensorand.Client(proxy.address, client.namespace) as through,
    ):

        class Pause(type(through._transport)):
            async def sleep(self, seconds):
                seeding = threading.Thread(target=through.seed, args=[2])
                seeding.start()
                seeding.join()

        through.seed(7)
        through._connection.transport = Pause()
        assert_same(through.normal(1000, request_id=request_id), Generator(7).normal(1000))
    assert client.get_state() == Generator(2).state
