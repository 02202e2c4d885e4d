"""Every object under fork, spawn, pickle, copy, a new event loop and Ctrl-C."""

import asyncio
import copy
import pickle
import signal
import tempfile

import numpy as np
import pytest
import tensorand
from tensorand import Generator, spec

from client.python.tests.checks import assert_same

DUPLICATES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


FORK_WHILE_DRAWING = """
    import os, signal, threading, time, warnings, tensorand
    warnings.simplefilter("ignore")
    drawer = {drawer}
    drawer.normal(3)
    def keep_drawing():
        while True:
            drawer.normal(100_000, select=0)
    if {busy}:
        threading.Thread(target=keep_drawing, daemon=True).start()
    for _ in range(20):
        time.sleep(0.003)
        if (child := os.fork()) == 0:
            signal.alarm(20)
            try:
                drawer.normal(3)
            except tensorand.FailedPreconditionError as error:
                assert {busy} and "fork" in str(error)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    os._exit(0)
"""


def test_a_child_does_not_wait_for_a_thread_that_was_drawing(run_python):
    run_python(FORK_WHILE_DRAWING.format(drawer="tensorand.Generator(1, 'torch-cpu')", busy=True))


@pytest.mark.parametrize("busy", [False, True])
def test_an_inherited_client_works_or_fails_at_once(run_python, server, namespace, busy):
    drawer = f"tensorand.Client({server.address!r}, {namespace!r})"
    run_python(FORK_WHILE_DRAWING.format(drawer=drawer, busy=busy))


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_duplicates_of_every_object_work(client, duplicate):
    expected = Generator(7)
    assert_same(duplicate(client).normal(3), expected.normal(3))
    assert_same(client.draw(duplicate(spec.normal(3))), expected.normal(3))
    like = duplicate(spec.normal_like(pytest.importorskip("torch").zeros(3)))
    assert_same(client.draw(like), expected.normal(3))
    assert duplicate(client.get_state()) == expected.state
    with client.hold(spec.normal(3)) as held:
        assert_same(duplicate(held).read(), expected.normal(3))
    with pytest.raises(tensorand.InvalidArgumentError) as caught:
        client.normal(3, std=-1)
    error = duplicate(caught.value)
    assert (error.field, error.reason) == ("std", caught.value.reason)


def test_a_copy_of_a_server_makes_clients_and_does_not_stop_it():
    with tensorand.serve() as server:
        with pickle.loads(pickle.dumps(server)) as other, other.client() as client:
            client.seed(7)
        with server.client() as client:
            assert client.get_state().seed == 7


def test_a_pickled_array_keeps_its_recipe(client):
    drawn = client.normal((3, 4), dtype="bf16", layout="F")
    again = pickle.loads(pickle.dumps(drawn))
    assert again.info == drawn.info
    assert_same(tensorand.expand(again.info.recipe), again)
    assert type(pickle.loads(pickle.dumps(drawn[1:]))) is np.ndarray


def test_an_async_client_serves_one_event_loop_after_another(server, client, namespace):
    asynchronous, expected = tensorand.AsyncClient(server.address, namespace), Generator(7)
    for _ in range(3):
        assert_same(asyncio.run(asynchronous.normal(3)), expected.normal(3))
    asyncio.run(asynchronous.close())


@pytest.mark.parametrize("options", [{}, {"seed": 1, "stream": "numpy", "select": np.s_[-4:]}])
def test_ctrl_c_stops_a_long_draw_and_leaves_the_state(options):
    generator = Generator(1, "numpy")
    before, usual = generator.state, signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            generator.normal(10**15, **{"select": np.s_[:4]} | options)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
    assert generator.state == before
    assert generator.uniform(2).size == 2


def test_serve_works_under_a_long_temporary_folder(tmp_path, monkeypatch):
    (folder := tmp_path / ("x" * 82)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with tensorand.serve() as server, server.client() as client:
        assert client.normal(2).size == 2
