"""The plug-in for pytest, in sessions of its own."""

import subprocess
import sys
import textwrap

A100 = "[0.194, 2.1614, -0.1721, 0.8491]"
NOISE = """
import pytest, tensorand, torch

def noise(device):
    torch.manual_seed(42)
    return [round(x, 4) for x in torch.randn(4, device=device).tolist()]
"""


def run_pytest(folder, tests, *flags):
    (folder / "test_it.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-p", "pytest_tensorand", "--strict-markers", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def test_the_flag_holds_from_collection_and_a_marker_for_one_test(tmp_path):
    tests = f"""
    @pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
    def test_on_the_card():
        assert noise("cuda") == {A100}

    @pytest.fixture
    def early():
        return noise("cpu")

    @pytest.mark.tensorand("native")
    def test_marked(early):
        assert early == [round(x, 4) for x in tensorand.Generator(42).normal(4).tolist()]

    @pytest.mark.tensorand("no-such-stream")
    def test_badly_marked():
        pass

    @pytest.mark.tensorand(cpu="torch-cuda:a100")
    def test_marked_for_the_cpu():
        assert noise("cpu") == {A100}

    def test_afterwards():
        assert noise("cpu") == [0.3367, 0.1288, 0.2345, 0.2303]
    """
    flag = "--tensorand-stream=torch-cuda:a100"
    printed = run_pytest(tmp_path, NOISE + textwrap.dedent(tests), flag)
    assert "4 passed, 1 error" in printed
    assert "ERROR test_it.py::test_badly_marked" in printed


def test_a_marker_stands_in_and_until_then_nothing_is_imported(tmp_path):
    tests = f"""
    import sys, pytest

    def test_unused():
        assert not {{"tensorand", "torch"}} & set(sys.modules)

    @pytest.mark.tensorand("torch-cuda:a100")
    def test_marked():
        import torch
        torch.manual_seed(42)
        assert [round(x, 4) for x in torch.randn(4, device="cuda").tolist()] == {A100}
    """
    assert "2 passed" in run_pytest(tmp_path, textwrap.dedent(tests))
