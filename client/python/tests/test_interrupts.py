"""Ctrl-C stops a local draw, whatever it is doing."""

import os
import signal
import time

import numpy as np
import pytest
from tensorand import Generator


def work_after_an_interrupt(draw, after):
    """Both are in seconds of this process's CPU time, which a busy machine does not stretch."""
    usual = signal.signal(signal.SIGPROF, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, after)
    try:
        with pytest.raises(KeyboardInterrupt):
            draw()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)
    return time.process_time() - start - after


def a_second_on_each_core():
    return len(os.sched_getaffinity(0))


@pytest.mark.parametrize("rows", [128, 129])
def test_ctrl_c_stops_a_truncated_normal_whose_cut_offs_all_differ(rows):
    low = np.linspace(-2, -1, 2**17)

    def draw():
        Generator(1).truncated_normal((rows, low.size), low=low, high=2.0, dtype="float64")

    assert work_after_an_interrupt(draw, 0.3) < a_second_on_each_core()


def test_ctrl_c_stops_the_check_of_parameters():
    mean = np.zeros((320, 320, 1, 1))
    low, high = np.resize([-1.0, 9.0], (320, 1, 320, 2)), np.resize([2.0, 12.0], (320, 320, 2))
    generator = Generator(1)
    before = generator.state

    def draw():
        generator.truncated_normal(mean=mean, low=low, high=high)

    assert work_after_an_interrupt(draw, 0.2) < 1
    assert generator.state == before


@pytest.mark.parametrize(("stream", "after"), [("jax", 1.5), ("torch-cuda:a100", 0.3)])
def test_ctrl_c_stops_a_long_sort(stream, after):
    def draw():
        Generator(1, stream).permutation(10**8, select=np.s_[:1])

    assert work_after_an_interrupt(draw, after) < 1


def test_a_jax_permutation_that_is_sorted_in_heaps_is_that_of_three_stable_sorts():
    size = 2**22 + 12345
    key, expected = Generator(1, "jax"), np.arange(size)
    for _ in range(3):
        keys = key.fork("1").bits(size, dtype="uint32").astype(np.uint64)
        order = np.sort(keys << np.uint64(32) | np.arange(size, dtype=np.uint64))
        key, expected = key.fork("0"), expected[order.astype(np.uint32)]
    assert np.array_equal(Generator(1, "jax").permutation(size), expected)
