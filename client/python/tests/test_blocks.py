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


def test_a_new_seed_arrives_after_the_blocks_at_hand_or_a_discard(client):
    blocks = client.generator(block_size=3)
    blocks.uniform(1)
    client.seed(8)
    seeds = [blocks.uniform(1).info.recipe.seed for _ in range(6)]
    assert seeds[:2] == [7, 7]
    assert seeds[5] == 8
    blocks.discard()
    client.seed(9)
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
