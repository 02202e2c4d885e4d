"""`tensorand run` on unmodified programs, and `tensorand diff` on their traces."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tensorand
import torch

from client.python.tests.pytorch.programs import card_stream
from client.python.tests.traces import draws_in
from tests.harness import BIN

MODELS = Path(__file__).parent / "models.py"
# Read now, because each test begins without the project's variables.
ENVIRONMENT = os.environ | {
    "TENSORAND_BIN": str(BIN),
    "TENSORAND_PYTHON": sys.executable,
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    "GLOO_SOCKET_IFNAME": "lo",
}


def command(*arguments, status=0):
    done = subprocess.run(
        [BIN / "tensorand", *arguments],
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done.stdout if status < 2 else done.stderr


@pytest.fixture
def run_models(tmp_path):
    def run(device, *flags):
        arguments = [MODELS, device, tmp_path / "results.pt"]
        if flags:
            command("run", *flags, *arguments)
        else:
            subprocess.run([sys.executable, *arguments], env=ENVIRONMENT, check=True)
        return torch.load(arguments[-1])

    return run


def assert_equal(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


def test_real_models_on_torch_cpu_equal_the_plain_run(run_models, tmp_path):
    trace = tmp_path / "trace"
    assert_equal(run_models("cpu", "--stream=torch-cpu", f"--trace={trace}"), run_models("cpu"))
    draws = [one for one in draws_in(trace) if one["site"]["library"] == "torch"]
    assert all(one["draw"]["stream"].startswith("torch-cpu@") for one in draws)
    assert len({one["process"] for one in draws}) == 1 + 3 * 2
    operators = {one["site"]["operator"] for one in draws}
    assert {"bernoulli_.float", "exponential_", "normal_"} < operators
    assert "transformer.h.1.mlp.dropout" in {one["site"].get("module") for one in draws}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_real_models_on_a_cards_stream_equal_its_plain_run(run_models):
    plain = run_models("cuda")
    assert_equal(run_models("cuda", f"--stream={card_stream()}"), plain)
    for name, (drawn, _) in run_models("cpu", f"--cpu={card_stream()}").items():
        assert_equal(drawn, plain[name][0])


PROGRAM = """
import multiprocessing, sys, torch

def draw(size):
    torch.manual_seed(1)
    torch.rand(2)
    return torch.randn(size).tolist()

if __name__ == "__main__":
    print(draw(int(sys.argv[1])), sys.argv[2:])
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(draw, [3]))
    sys.exit(len(sys.argv) > 2)
"""


def test_arguments_workers_and_where_two_runs_part(tmp_path):
    program, first, second = (tmp_path / name for name in ("train.py", "first", "second"))
    program.write_text(PROGRAM)
    generator = tensorand.Generator(1, "torch-cuda:a100")
    generator.uniform(2)
    expected = generator.normal(3, arithmetic="hardware").tolist()
    run = ["run", "--cpu=torch-cuda:a100", "--trace"]
    printed = command(*run, first, program, "3", "--stream", "-h", status=1)
    assert printed.splitlines() == [f"{expected} ['--stream', '-h']", *[f"{expected}"] * 2]
    command(*run, second, program, "4")

    assert "The runs have the same 6 draws." in command("diff", first, first)
    assert command("diff", first, second, status=1).split("\n\n")[1].splitlines() == [
        "Draw 2 differs:",
        "  A: normal(mean=0, std=1) [3] float32",
        f"     normal_, at {program}:7",
        "  B: normal(mean=0, std=1) [4] float32",
        f"     normal_, at {program}:7",
        "  A batch of another size: 3 in A, 4 in B.",
    ]
    assert [one["process"] for one in draws_in(first)] == ["main"] * 2 + ["pool workers"] * 4
    second.write_text(first.read_text()[:-30])
    assert "has no end" in command("diff", first, second, status=2)


def test_a_run_says_what_would_pass_unnoticed(tmp_path):
    def run(stream, source):
        (tmp_path / "train.py").write_text(source)
        arguments = [BIN / "tensorand", "run", f"--stream={stream}", tmp_path / "train.py"]
        done = subprocess.run(
            arguments, env=ENVIRONMENT, capture_output=True, text=True, check=True
        )
        return done.stdout, done.stderr

    assert "no draw came from the stream" in run("native", "")[1]
    on_the_cpu = "import torch; torch.rand(1)"
    assert "--cpu=torch-cuda:a100" in run("torch-cuda:a100", on_the_cpu)[1]

    draws = "print(torch.rand(2).tolist(), torch.rand(2, device='cuda').tolist())"
    values, said = run("torch-cuda:a100", f"import torch; {draws}")
    (seeding,) = re.findall(r"torch.manual_seed\(\d+\)", said)
    assert run("torch-cuda:a100", f"import torch; {seeding}; {draws}") == (values, "")


LATE = """
import sys, threading
assert "torch" not in sys.modules
import tensorand.torch, torch

def draw():
    threading.main_thread().join()
    torch.manual_seed(1)
    drawn = torch.rand(2).tolist()
    slow = ["grpc", "torch._dynamo", "torch._inductor", "torch.distributed.tensor"]
    print([name for name in slow if name in sys.modules], drawn)

threading.Thread(target=draw).start()
"""


def test_a_run_imports_only_what_it_needs_and_outlasts_the_main_thread(tmp_path):
    (tmp_path / "train.py").write_text(LATE)
    printed = command("run", "--stream=native", tmp_path / "train.py")
    assert printed == f"[] {tensorand.Generator(1).uniform(2).tolist()}\n"


def test_a_missing_program_or_stream_is_named(tmp_path):
    assert "absent.py" in command("run", "--stream=native", tmp_path / "absent.py", status=2)
    (refusal,) = command("run", "--stream=nativ", MODELS, status=2).splitlines()
    assert "stream: " in refusal
    assert "stream: is required" in command("run", MODELS, status=2)
