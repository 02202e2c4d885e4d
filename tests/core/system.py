"""Builds and runs programs as someone would who has only the system's compilers."""

import os
import shutil
import subprocess

import pytest

from tests.harness import ROOT

# From PyTorch on a GPU. At this size every card gives the same.
NOISE = "0.1940 2.1614 -0.1721 0.8491\n0.1391 -0.1082 -0.7174 0.7566\n"
GCC, GXX = (shutil.which(name, path=os.defpath) for name in ("gcc", "g++"))
needs_gcc = pytest.mark.skipif(not (GCC and GXX), reason="the system has no compiler of its own")


def run(*command, **variables):
    environment = {"PATH": os.defpath, "HOME": os.environ["HOME"]} | variables
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, stdout=subprocess.PIPE, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-5000:]
    return done.stdout


def cmake(*arguments):
    run(shutil.which("cmake"), *arguments)


def build_with_cmake(project, tensorand, folder):
    tools = [f"-DCMAKE_CXX_COMPILER={GXX}", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
    source = ROOT / "tests/core" / project
    cmake("-S", source, "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={tensorand}", *tools)
    cmake("--build", folder)
