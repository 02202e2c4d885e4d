"""Local draws from blocks of a server's positions."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorand

from client.python.tests.checks import assert_same, refused


@pytest.mark.parametrize("stream", ["native", "jax", "torch-cuda:a100"])
def test_alone_it_gives_the_streams_own_sequence(client, stream):
    client.seed(7, stream=stream)
    blocks, reference = client.generator(block_size=8), tensorand.Generator(7, stream)
    for size in range(40):
        assert_same(blocks.normal(size), reference.normal(size))


def test_no_position_is_given_twice(client):
    first = client.generator(block_size=7)
    sources = [first, first, copy.copy(first), pickle.loads(pickle.dumps(first)), client]

    def offsets(source):
        layouts = [{}, {}, {"layout": "column-major"}] * 50
        return [source.uniform((2, 2), **layout).info.recipe.offset for layout in layouts]

    with ThreadPoolExecutor(len(sources)) as pool:
        given = [offset for some in pool.map(offsets, sources) for offset in some]
    assert len(set(given)) == len(given)
    assert max(given) < client.get_state().offset


def test_a_draw_that_needs_more_than_a_block_gets_a_larger_one(client):
    client.seed(7, stream="torch-cuda:1x256")
    blocks, spans = client.generator(block_size=8), []
    for size in (5, 100_000, 5, 3000, 100_000, 5):
        start = blocks.uniform(size).info.recipe.offset
        spans += range(start, start + 4 * -(-size // 1024))
    assert len(set(spans)) == len(spans)
    assert max(spans) < client.get_state().offset


@pytest.mark.parametrize("block_size", [1, 1000])
@pytest.mark.parametrize(
    "change",
    [
        lambda client, state: client.seed(state.seed, state.stream),
        lambda client, state: client.seed(state.seed, state.stream, device="CPU"),
        lambda client, state: client.set_state(state),
        lambda client, state: client.set_state(state, index=0),
        lambda client, state: client.set_states("cpu", [state]),
        lambda client, state: client.register_state(state),
        lambda client, state: client.in_namespace(client.namespace).set_state(state),
    ],
)
def test_it_follows_its_clients_changes_at_once(client, change, block_size):
    blocks = client.generator(block_size=block_size)
    blocks.uniform(1)
    for seed, stream in [(7, "native"), (7, "native"), (8, "jax"), (9, "native")]:
        reference = tensorand.Generator(seed, stream)
        change(client, reference.state)
        for _ in range(3):
            assert_same(blocks.uniform(4), reference.uniform(4))


def test_it_follows_a_switch_a_restart_and_a_drop(client):
    child = client.fork_state("a")
    current, fixed = client.generator(block_size=10), client.generator(index=child, block_size=10)
    current.uniform(1)
    first = fixed.uniform(4)
    client.fork_state("a", restart=True)
    assert_same(fixed.uniform(4), first)
    client.set_state_index(client.fork_state("b"))
    assert_same(current.uniform(4), tensorand.Generator(7).fork("b").uniform(4))
    client.drop_state(child)
    with refused("index: ", tensorand.NotFoundError):
        fixed.uniform(4)
    client.delete_namespace()
    assert current.uniform(1).info.recipe.seed == client.get_state().seed


def test_changes_to_other_states_skip_nothing(client):
    blocks, reference = client.generator(block_size=3), tensorand.Generator(7)
    for _ in range(8):
        assert_same(blocks.uniform(4), reference.uniform(4))
        client.seed(1, device="gpu:3")
        client.set_state(tensorand.State(1), index=client.fork_state("a", restart=True))


def test_a_fetch_under_way_takes_nothing_from_a_new_seed(client):
    for _ in range(30):
        client.generator().uniform(1)  # Its fetch outlives it.
        client.seed(8)
        assert client.uniform(1).info.recipe.offset == 0


def test_another_clients_seed_arrives_after_the_blocks_at_hand_or_a_discard(client):
    blocks, other = client.generator(block_size=3), copy.deepcopy(client)
    blocks.uniform(1)
    other.seed(8)
    seeds = [blocks.uniform(1).info.recipe.seed for _ in range(6)]
    assert seeds[:2] == [7, 7]
    assert seeds[5] == 8
    blocks.discard()
    other.seed(9)
    assert_same(blocks.uniform(4), tensorand.Generator(9).uniform(4))


def test_a_forked_child_takes_blocks_of_its_own(run_python, server, namespace):
    run_python(f"""
        import multiprocessing, tensorand
        blocks = tensorand.Client({server.address!r}, {namespace!r}).generator(block_size=100)
        def offsets(_):
            return [blocks.uniform(1).info.recipe.offset for _ in range(150)]
        given = offsets(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            given += sum(pool.map(offsets, range(4)), [])
        given += offsets(0)
        assert len(set(given)) == len(given) == 900
    """)


def test_a_sequential_stream_has_no_blocks(client):
    client.seed(7, stream="torch-cpu")
    before = client.get_state()
    with pytest.raises(tensorand.Error, match=r"^stream"):
        client.generator().uniform(3)
    with refused("block_size"):
        client.generator(block_size=0)
    assert client.get_state() == before


def test_a_block_size_that_the_stream_cannot_have_is_refused_with_the_rule(client):
    client.seed(7, stream="torch-cuda:a100")
    with pytest.raises(tensorand.OutOfRangeError, match="multiple of 4"):
        client.generator(block_size=1001).uniform(2)
