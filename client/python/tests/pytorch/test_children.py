"""Child processes inherit the stream, and those that draw nothing notice nothing."""

import base64
import os
import subprocess
import sys
import venv
import zlib

import pytest
import tensorand
import torch
from tensorand.torch import stand_in, use

from client.python.tests.pytorch.test_run import command

DRAW = "import torch; torch.manual_seed(3); print(torch.rand(3, device='{}').tolist())"
NATIVE = str(tensorand.Generator(3).uniform(3).tolist())


def python(code, program=sys.executable, check=True, **variables):
    done = subprocess.run(
        [program, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0 or not check, done.stderr
    return (done.stdout + done.stderr).strip()


def test_a_shells_python_inherits_nested_blocks():
    code = DRAW.format("cuda") + ";" + DRAW.format("cpu")
    with stand_in("a100"):
        with use("torch-cuda:a100"):
            torch.manual_seed(3)
            card = torch.rand(3).tolist()
        with use(cpu="native", cuda="torch-cuda:a100"):
            shell = ["sh", "-c", '"$0" -c "$1"', sys.executable, code]
            assert subprocess.check_output(shell, text=True).splitlines() == [str(card), NATIVE]


def test_a_child_with_an_environment_of_its_own_inherits_unless_it_is_told_not_to():
    before, code = dict(os.environ), [sys.executable, "-c", DRAW.format("cpu")]
    plain = torch.rand(3, generator=torch.Generator().manual_seed(3)).tolist()
    with use("native"):
        for more, drawn in (({}, NATIVE), ({"TENSORAND_INHERITED_TORCH": "off"}, plain)):
            assert subprocess.check_output(code, env=before | more, text=True) == f"{drawn}\n"


def test_an_unrelated_child_is_as_it_was(tmp_path, monkeypatch):
    code = "import sys; print(sys.path, getattr(sys.modules.get('sitecustomize'), 'MINE', None))"
    code += "; print([m for m in sys.modules if m.startswith(('tensorand', 'numpy'))])"
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for has_its_own in (False, True):
        if has_its_own:
            (tmp_path / "sitecustomize.py").write_text("MINE = 'mine'")
        plain = python(code)
        with use("native"):
            assert python(code) == plain
        assert ("mine" in plain) == has_its_own


def test_a_python_without_tensorand_refuses_to_draw_its_own_numbers(tmp_path, monkeypatch):
    venv.create(tmp_path / "other", symlinks=True)
    (tmp_path / "torch.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with use("native"):
        printed = python("import torch; print('went on')", tmp_path / "other/bin/python", False)
    assert "cannot draw from its parent's stream" in printed
    assert "went on" not in printed


def test_a_clients_token_stays_out_of_the_environment(server, namespace):
    with tensorand.Client(server.address, namespace, token="open-sesame") as client:
        client.seed(3)
        with use(client):
            sent = zlib.decompress(base64.b64decode(os.environ["TENSORAND_INHERITED_TORCH"]))
            assert namespace.encode() in sent
            assert b"sesame" not in sent + str(os.environ).encode()
            assert python(DRAW.format("cpu"), TENSORAND_TOKEN="open-sesame") == NATIVE


POOLS = f"""
import multiprocessing, joblib, tensorand.torch, torch

def draw():
    torch.manual_seed(3)
    return torch.rand(3).tolist()

def in_kept_workers():
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return [pool.apply(draw), *joblib.Parallel(2)([joblib.delayed(draw)()])]

if __name__ == "__main__":
    with tensorand.torch.use("native"):
        assert in_kept_workers() == [{NATIVE}] * 2
    assert in_kept_workers() == [draw()] * 2
"""


def test_workers_that_a_library_keeps_follow_the_block(run_python):
    run_python(POOLS)


RANK = """
import os, pathlib, sys, torch
torch.manual_seed(3)
pathlib.Path(sys.argv[1], os.environ["RANK"]).write_text(str(torch.rand(3).tolist()))
"""

LIGHTNING = """
import lightning, pathlib, sys, torch
fabric = lightning.Fabric(accelerator="cpu", devices=2, strategy="ddp")
fabric.launch()
torch.manual_seed(3)
pathlib.Path(sys.argv[1], str(fabric.global_rank)).write_text(str(torch.rand(3).tolist()))
fabric.barrier()
"""

TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]


@pytest.mark.parametrize(
    ("launcher", "source"),
    [([*TORCHRUN, "--nproc-per-node=2"], RANK), ([], LIGHTNING)],
    ids=["torchrun", "lightning"],
)
def test_a_launchers_ranks_inherit_the_stream_and_have_their_own_traces(launcher, source, tmp_path):
    (program := tmp_path / "train.py").write_text(source)
    trace = tmp_path / "trace"
    command("run", "--stream=native", f"--trace={trace}", *launcher, program, tmp_path)
    assert [(tmp_path / rank).read_text() for rank in "01"] == [NATIVE] * 2
    assert "The runs have the same draw." in command("diff", trace, f"{trace}.1")
