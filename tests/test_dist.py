"""dist/, moved elsewhere and used without the build environment."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from tests.calls import own_seed
from tests.harness import ROOT


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    return shutil.copytree(ROOT / "out/dist", tmp_path_factory.mktemp("moved") / "a folder")


def test_the_programs_load_nothing_from_the_toolchain(dist):
    for program in [*dist.glob("bin/*"), *dist.glob("lib/libtensorand*.so*")]:
        loaded = subprocess.check_output(["/usr/bin/ldd", program], env={}, text=True)
        assert os.environ["TENSORAND_ENV"] not in loaded
        assert "not found" not in loaded


def test_the_server_and_the_cli_work(dist, cli):
    command = [dist / "bin/tensorand-server", "--listen=127.0.0.1:0", "--state=memory"]
    words = ["draw", "normal", "--shape=9", "--seed=1", "--out=-"]
    with subprocess.Popen(command, env={}, stdout=subprocess.PIPE, text=True) as server:
        try:
            environment = {"TENSORAND_SERVER": server.stdout.readline().split()[-1]}
            drawn = subprocess.check_output([dist / "bin/tensorand", *words], env=environment)
        finally:
            server.terminate()
    assert drawn == cli.raw(*words)


def test_the_cpp_example_builds_with_cmake(dist, tmp_path, cli, space):
    configure = ["-S", ROOT / "examples/cpp", f"-DCMAKE_PREFIX_PATH={dist}", "-GNinja"]
    subprocess.run(["cmake", *configure, "-B", tmp_path], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    printed = subprocess.check_output([tmp_path / "column_shards"], env=cli.environment)
    whole = space.draw({"shape": [6], "normal": {"std": 0.02}}, source=own_seed())
    assert np.allclose([float(line) for line in printed.split()], whole, rtol=1e-5)
