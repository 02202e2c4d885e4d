"""Runs the programs in examples/."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorand

from tests.harness import BIN, ROOT, clean_environment


def run(*command):
    environment = clean_environment(TENSORAND_BIN=str(BIN))
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_recomputation():
    assert "mask is the same" in run(sys.executable, ROOT / "examples/recomputation.py")


def test_sharded_init():
    printed = run(sys.executable, ROOT / "examples/sharded_init.py")
    assert printed.startswith("shards of [251, 251, 251, 248] columns equal")


def test_a100_noise():
    # PyTorch's on an H100. At this size every card gives the same.
    assert run(sys.executable, ROOT / "examples/a100_noise.py").splitlines() == [
        "0.1940 2.1614 -0.1721 0.8491",
        "made on cpu with hardware arithmetic",
    ]


@pytest.mark.skipif(not shutil.which("protoc-gen-go-grpc"), reason="see examples/go/run.sh")
def test_go(server):
    count, _, _, first, _, last = run(
        ROOT / "examples/go/run.sh", f"--server={server.address}"
    ).split()
    with tensorand.Client(server.address) as client:
        expected = client.normal(2048 * 1024, std=0.02, seed=7)
    assert (int(count), np.float32(first), np.float32(last)) == (expected.size, *expected[[0, -1]])


def test_surviving_simulation():
    killed, result = run(sys.executable, ROOT / "examples/surviving_simulation.py").splitlines()
    assert killed == "killed a worker in task 24"
    assert 0.005 < float(result.split()[5]) < 0.05
