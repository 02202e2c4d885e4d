"""Whole Paddle programs on a stream, and `tensorand run`."""

import random

import numpy as np
import paddle
import pytest
import tensorand
from tensorand.paddle import use

from client.python.tests.checks import assert_same
from client.python.tests.pytorch.test_run import command
from client.python.tests.real_paddle import programs


def seeded(program, *arguments):
    paddle.seed(7)
    np.random.seed(7)
    random.seed(7)
    return program(*arguments)


def assert_all_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        assert_same(one, other)


@pytest.mark.parametrize("name", ["lenet", "squeezenet", "encoder", "loader", "fit"])
def test_paddle_cpu_trains_exactly_as_plain_paddle(name, tmp_path):
    program = getattr(programs, name)
    with use("paddle-cpu", trace=tmp_path / "trace"):
        ours = seeded(program)
    assert_all_same(ours, seeded(program))
    draws = (tmp_path / "trace").read_text()
    assert "paddle-cpu" in draws
    assert "paddle's own" not in draws


def test_recomputation_has_the_same_masks(stream):
    with use(stream):
        recomputed, plain = seeded(programs.encoder, True), seeded(programs.encoder, False)
    assert_all_same(recomputed, plain)


class Noise(paddle.io.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        seed = paddle.base.core.default_cpu_generator().initial_seed()
        return np.array([seed]), paddle.rand([3]).numpy()


def test_each_loader_worker_draws_from_its_own_seed(stream):
    with use(stream):
        batches = list(paddle.io.DataLoader(Noise(), num_workers=2))
    assert len({seed.item() for seed, _ in batches}) == 2
    for seed, noise in batches:
        assert_same(noise[0].numpy(), tensorand.Generator(seed.item(), stream).uniform(3))


PROGRAM = """
import subprocess, sys
assert "paddle" not in sys.modules
import tensorand.paddle, paddle

paddle.seed(1)
print(paddle.rand([2]).tolist(), [name for name in ("torch", "grpc") if name in sys.modules])
if len(sys.argv) == 1:
    subprocess.run([sys.executable, __file__, "child"], check=True)
"""


@pytest.mark.parametrize("stream", ["paddle-gpu:v100", "torch-cuda:a100"])
def test_run_attaches_to_paddle_alone_and_to_its_children(stream, tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM)
    printed = command("run", f"--stream={stream}", tmp_path / "train.py")
    assert printed == f"{tensorand.Generator(1, stream).uniform(2).tolist()} []\n" * 2
