"""No two workers draw the same numbers from their copies of one generator."""

import multiprocessing
import pickle

import numpy as np
import pytest
import tensorand
from tensorand import Generator
from tensorand.numpy import BitGenerator

from client.python.tests.checks import assert_same

# `run(start, *sources)` gives each source to a worker of its own, and returns what each drew.
PRELUDE = """
    import multiprocessing, pickle, numpy as np, tensorand, tensorand.numpy
    from tensorand import Generator
    from tensorand.numpy import BitGenerator

    def draw(source):
        try:
            if isinstance(source, BitGenerator):
                return source.random_raw()
            return float(source.uniform(()) if isinstance(source, Generator) else source.random())
        except tensorand.FailedPreconditionError as error:
            assert "fork(label)" in str(error)
            return "refused"

    def work(source, results):
        if isinstance(source, bytes):
            source = pickle.loads(source)
        if isinstance(source, tuple):
            source = source[0].fork(source[1])
        first, second = draw(source), draw(source)
        assert (first == "refused") == (second == "refused") == (first == second)
        results.put(first)

    def run(start, *sources):
        context = multiprocessing.get_context(start)
        results = context.SimpleQueue()
        workers = [context.Process(target=work, args=(one, results)) for one in sources]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
            assert worker.exitcode == 0
        return {results.get() for _ in workers}

    def rng(source):
        return np.random.Generator(BitGenerator(source))

    if __name__ == "__main__":
"""
each_start = pytest.mark.parametrize("start", ["fork", "spawn"])


@each_start
def test_an_inherited_generator_refuses_and_its_forks_do_not(run_python, start):
    run_python(f"""{PRELUDE}
        parent = Generator(1)
        parent.uniform(3)
        assert run("{start}", parent, rng(parent), BitGenerator(parent)) == {{"refused"}}
        expected = {{draw(parent.fork(0)), draw(parent.fork(1))}}
        assert run("{start}", (parent, 0), parent.fork(1)) == expected
        assert draw(parent) != "refused"
    """)


@each_start
def test_a_child_that_has_not_drawn_serves_just_one_worker(run_python, start):
    run_python(f"""{PRELUDE}
        for make in (lambda: Generator(1).fork("a"), lambda: rng(Generator(1)).spawn(1)[0]):
            child = make()
            assert run("{start}", child, child) == {{draw(make()), "refused"}}
        used = Generator(1).fork("a")
        used.uniform(1)
        assert run("{start}", used) == {{"refused"}}
    """)


@each_start
def test_a_clients_bit_generator_takes_a_draw_for_each_worker(run_python, server, namespace, start):
    run_python(f"""{PRELUDE}
        shared = rng(tensorand.Client({server.address!r}, {namespace!r}))
        drawn = run("{start}", shared, shared) | {{draw(shared)}}
        assert len(drawn - {{"refused"}}) == 3
    """)


def test_workers_that_are_sent_plain_pickles_are_refused_too(run_python):
    run_python(f"""{PRELUDE}
        for source in (Generator(1), rng(Generator(1))):
            first, second = pickle.dumps(source), pickle.dumps(source)
            assert run("fork", first) == {{draw(pickle.loads(second))}}
            assert run("fork", second) == {{"refused"}}
    """)


@each_start
def test_a_loader_fails_rather_than_repeat_its_noise(run_python, start):
    run_python(f"""
        import pytest, tensorand, torch

        class Noise(torch.utils.data.Dataset):
            generator = None
            def __len__(self):
                return 2
            def __getitem__(self, i):
                return float(self.generator.normal(()))

        if __name__ == "__main__":
            noise = Noise()
            noise.generator = tensorand.Generator(1)
            workers = {{"num_workers": 1, "multiprocessing_context": "{start}"}}
            loader = torch.utils.data.DataLoader(noise, **workers)
            with pytest.raises(tensorand.RepeatWarning, match=r"fork\\(label\\)"):
                list(loader)
    """)


def test_a_generator_that_is_sent_to_two_tasks_refuses_the_second_until_it_is_set():
    generator, (here, there) = Generator(1), multiprocessing.Pipe()
    for _ in range(2):
        here.send(generator)
    first, second = there.recv(), there.recv()
    with pytest.raises(tensorand.FailedPreconditionError, match=r"Generator\(generator.state\)"):
        second.normal(3)
    assert_same(Generator(second.state).normal(3), first.normal(3))


def test_checkpoints_go_on_however_often_they_were_saved():
    generator = Generator(1)
    for checkpoint in [pickle.dumps(generator) for _ in range(3)]:
        assert_same(pickle.loads(checkpoint).normal(3), Generator(1).normal(3))


def test_a_bit_generator_that_numpy_may_be_reading_cannot_be_made_again():
    engine = BitGenerator(Generator(1))
    rng, source = np.random.Generator(engine), Generator(2)
    with pytest.raises(tensorand.FailedPreconditionError, match="make another"):
        engine.__init__(source)
    assert_same(rng.random(3), np.random.Generator(BitGenerator(Generator(1))).random(3))
    assert source.state.offset == 0
