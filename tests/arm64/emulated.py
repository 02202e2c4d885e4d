"""What `./dev arm64` built, in an arm64 Python that has the wheel installed."""

import os
import platform
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import tensorand

from tests.core import pinned
from tests.core.library import Core
from tests.harness import ROOT

BUILT = ROOT / "out/arm64"
del os.environ["TENSORAND_BIN"]  # conftest.py set it, and it would hide the wheel's library.
each_file = pytest.mark.parametrize("path", pinned.FILES, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    folder = tmp_path_factory.mktemp("core")
    (tarball,) = BUILT.glob("tensorand-core-*-linux-aarch64.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(folder, filter="data")
    return Core(*folder.glob("*/lib/libtensorand_core.so"))


def test_this_is_the_wheel_on_arm64():
    assert platform.machine() == "aarch64"
    assert Path(tensorand.__file__).is_relative_to(BUILT / "site")
    assert len(list(BUILT.glob("tensorand-*-cp310-abi3-manylinux_2_28_aarch64.whl"))) == 1


@each_file
def test_every_pinned_hash_through_the_wheel(path):
    pinned.check_through_python(path)


@each_file
def test_every_pinned_hash_through_the_c_library(core, path):
    pinned.check_through_c(core, path)


def test_the_client_and_a_server_on_x86_64_agree(server, namespace):
    with tensorand.Client(server.address, namespace) as client:
        client.seed(7, "torch-cpu")
        here = tensorand.Generator(7, "torch-cpu")
        for local in (False, True):
            assert client.normal(1 << 20, local=local).tobytes() == here.normal(1 << 20).tobytes()


def test_there_is_no_server_and_it_says_so():
    with pytest.raises(tensorand.FailedPreconditionError, match=r"^serve: .* only for x86-64"):
        tensorand.serve().__enter__()


def run_command(name, *words):
    command = [os.environ["TENSORAND_EMULATOR"], sys.executable, BUILT / "site/bin" / name, *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("words", [["tensorand", "draw"], ["tensorand-server"]])
def test_the_commands_that_it_lacks_say_so(words):
    done = run_command(*words)
    assert done.returncode == 1
    assert "only for x86-64" in done.stderr


@pytest.mark.parametrize("command", ["run", "diff"])
def test_the_commands_that_are_python_are_there(command):
    assert run_command("tensorand", command, "--help").stdout.startswith(
        f"usage: tensorand {command}"
    )
