"""A short run of `./dev differential`, for the libraries that the tests have."""

import pytest

from tests.differential.comparison import Comparison
from tests.differential.jax_peer import Jax
from tests.differential.numpy_peer import LegacyNumpy, Numpy
from tests.differential.python_peer import Python
from tests.differential.service import Service
from tests.harness import BIN, needs_libraries


class ShortJax(Jax):
    shapes = ([6, 271],)

    def long_calls(self, rng):
        return []


class LateNumpy(Numpy):
    def seed(self, seed, offset=0):
        super().seed(seed)
        self.generator.random()


@pytest.fixture
def compare(start_server, monkeypatch):
    monkeypatch.setenv("TENSORAND_BIN", str(BIN))

    def run(peer, sequences):
        comparison = Comparison(Service(start_server().channel), peer)
        comparison.run(sequences)
        return comparison.mismatches

    return run


@pytest.mark.parametrize(
    "peer",
    [
        *(pytest.param(peer, marks=needs_libraries) for peer in (Numpy, LegacyNumpy, Python)),
        ShortJax,
    ],
)
def test_the_stream_follows_its_library(compare, peer):
    assert compare(peer(), 60) == []


@needs_libraries
def test_a_library_that_is_one_word_ahead_is_noticed(compare):
    assert len(compare(LateNumpy(), 5)) >= 5
