"""Programs that would run Triton's kernels on a stand-in."""

import os
import subprocess
import sys

import pytest
import torch

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a real GPU")

PATH = os.pathsep.join([os.environ.get("TENSORAND_TRITON", ""), *sys.path])
STANDING_IN = ["-m", "tensorand", "run", "--stream=torch-cuda:a100"]
ASKING = """
from transformers.utils import is_triton_available
print(is_triton_available())
"""
LAUNCHING = """
import torch, triton, triton.language as tl

@triton.jit
def fill(out, SIZE: tl.constexpr):
    tl.store(out + tl.arange(0, SIZE), 1.0)

tuned = triton.autotune([triton.Config({"SIZE": size}) for size in (2, 4)], key=[])(fill)
for launch in (lambda out: fill[1,](out, 4), tuned[1,]):
    try:
        launch(torch.zeros(4, device="cuda"))
    except RuntimeError as error:
        print(error)
"""


@pytest.fixture
def output_of(tmp_path):
    def run(source, *launcher):
        (script := tmp_path / "program.py").write_text(source)
        command, environment = [sys.executable, *launcher, script], {"PYTHONPATH": PATH}
        return subprocess.check_output(command, env=os.environ | environment, text=True)

    return run


@pytest.mark.parametrize("imports", ["torch, transformers", "transformers, torch"])
def test_transformers_finds_no_triton(output_of, imports):
    assert output_of(f"import {imports}{ASKING}", *STANDING_IN) == "False\n"


def test_transformers_finds_triton_again_after_the_block(output_of):
    block = "import tensorand.torch\ntensorand.torch.stand_in('a100').start()"
    after = "tensorand.torch.stop()\nprint(is_triton_available())"
    assert output_of(block + ASKING + after) == "False\nTrue\n"


def test_a_triton_kernel_is_refused_by_name(output_of):
    assert output_of(LAUNCHING, *STANDING_IN).count("a stand-in cannot run Triton's kernels") == 2
