"""A device that is neither a CPU nor NVIDIA's gets the stream through the host."""

from pathlib import Path

import pytest
import torch

from client.python.tests.pytorch.test_run import command

PROGRAM = Path(__file__).parent / "private_device.py"


@pytest.mark.skipif(torch.__version__ < "2.10", reason="a back end could not be written in Python")
def test_a_private_back_end_that_is_loaded_after_pytorch():
    """In a process of its own, because a back end cannot be unloaded."""
    assert command("run", "--stream=native", PROGRAM) == "checked\n"
