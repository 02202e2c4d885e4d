"""The command line's help, suggestions and completions."""

import json
import os
import pty
import select
import shutil
import subprocess
import venv

import pytest

from tests.harness import BIN, Cli

WITHOUT_SERVER = Cli(PATH=f"{BIN}:{os.environ['PATH']}")


@pytest.mark.parametrize("command", ["", "draw", "state get"])
def test_help_describes_a_command(command):
    assert WITHOUT_SERVER("help", *command.split()) == WITHOUT_SERVER(*command.split(), "--help")


def test_the_help_names_every_stream(cli):
    streams = {
        kernel["stream"].partition("@")[0] for kernel in json.loads(cli("kernels", "--json"))
    }
    words = cli("help", "seed").replace(",", " ").split()
    assert streams <= {word.removesuffix(":CARD") for word in words}
    assert "torch-cuda:CARD" in words


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("drwa normal", "draw"),
        ("help drw", "draw"),
        ("state lst", "list"),
        ("completion bsh", "bash"),
        ("draw nromal --shape=2", "normal"),
        ("draw normal --shap=2", "--shape"),
        ("draw normal --shape=2 --sever=x", "--server"),
        ("draw normal --shape=2 --dtype=Flaot32", "float32"),
        ("draw normal --shape=2 --local --seed=1 --stream=nupmy-legcy", "numpy-legacy"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(words, meant):
    assert WITHOUT_SERVER.error(*words.split()).endswith(f"; did you mean {meant}?")


def test_an_unrelated_name_gets_none():
    assert "did you mean" not in WITHOUT_SERVER.error("draw", "zipf", "--shape=2")


def test_run_names_the_python_that_lacks_the_package(tmp_path):
    venv.create(tmp_path, symlinks=True)
    bare = Cli(TENSORAND_PYTHON=str(tmp_path / "bin/python"), PYTHONPATH="")
    assert f"Python package, which {tmp_path}" in bare.error("run", "--help", cwd=tmp_path)


SHELLS = {
    "bash": (["--norc", "--noprofile"], "source <(tensorand completion bash)"),
    "zsh": (["-f"], "autoload compinit; compinit -uD; source <(tensorand completion zsh)"),
    "fish": (["--no-config", "--private"], "tensorand completion fish | source"),
}
TYPED = {
    "sta\tdr\t": "state drop",
    "help nam\t": "help namespace",
    "draw trunc\t--dtype=bfl\t--stream numpy-l\t--recipe-o\t": (
        "draw truncated-normal --dtype=bfloat16 --stream numpy-legacy --recipe-out"
    ),
    "expand only\t": "expand only.json",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_commands_flags_values_and_files(shell, tmp_path):
    if shutil.which(shell) is None:
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "only.json").touch()
    flags, setup = SHELLS[shell]
    # Control-A goes to the line's start, so that the completed line is written and not run.
    lines = [setup, *(f"tensorand {typed}\x01echo >>lines " for typed in TYPED), "exit"]
    keyboard, terminal = pty.openpty()
    environment = WITHOUT_SERVER.environment | {"TERM": "vt100", "HOME": str(tmp_path)}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    command = ["setsid", "--ctty", shell, *flags, "-i"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **streams) as process:
        os.write(keyboard, "\n".join([*lines, ""]).encode())
        for _ in range(600):
            if process.poll() is None and select.select([keyboard], [], [], 0.1)[0]:
                os.read(keyboard, 2**16)
        process.kill()
    os.close(keyboard)
    os.close(terminal)
    completed = (tmp_path / "lines").read_text().splitlines()
    assert completed == [f"tensorand {line}" for line in TYPED.values()]
