"""Installs the Python package as its users do, in clean environments outside the checkout."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import tensorand

from tests.containers import Buildah, opt_in
from tests.harness import ROOT, clean_environment

OWN_LIBRARIES = "/tensorand/_bundle/"


class Environment:
    def __init__(self, folder, *requirements, python=sys.executable, **while_installing):
        self.folder = folder
        self.variables = clean_environment(PATH=f"{folder}/bin:{os.defpath}")
        self.variables.pop("PYTHONPATH", None)
        # PyTorch comes with the Python of tests/pythons/, if at all.
        inherit = ["--system-site-packages"] if python != sys.executable else []
        subprocess.run([python, "-m", "venv", "--without-pip", *inherit, folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        self.run(*pip, "install", "--quiet", "--no-compile", *requirements, **while_installing)

    def run(self, *command, **variables):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.variables | variables,
            capture_output=True,
            text=True,
            timeout=3600,
        )
        assert done.returncode == 0, done.stderr[-5000:]
        return done

    def python(self, script, **variables):
        return self.run(self.folder / "bin/python", "-c", script, **variables)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The one that `./dev dist` makes."""
    wheels = tmp_path_factory.mktemp("wheels")
    subprocess.run([ROOT / "dev", "wheel", wheels], check=True)
    (made,) = wheels.iterdir()
    return made


def python_named(name):
    return f"{os.environ[f'TENSORAND_{name}_PYTHON']}/bin/python"


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheel):
    return Environment(tmp_path_factory.mktemp("wheel"), wheel)


@pytest.fixture(scope="module")
def on_the_newest(tmp_path_factory, wheel):
    return Environment(tmp_path_factory.mktemp("newest"), wheel, python=python_named("NEWEST"))


@pytest.fixture(scope="module")
def on_the_oldest(tmp_path_factory, wheel):
    return Environment(tmp_path_factory.mktemp("oldest"), wheel, python=python_named("OLDEST"))


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def first_example(page="README.md"):
    """Of those that need no other library."""
    return next(text for text in examples(page) if "tensorand" in text and "torch" not in text)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_first_example_of_the_docs_runs(on_the_newest, page):
    on_the_newest.python(first_example(page))


def test_the_oldest_python_is_the_one_that_we_claim_and_runs_the_readme(on_the_oldest):
    version = on_the_oldest.python("import sys; print(*sys.version_info[:2], sep='.')").stdout
    assert f'requires-python = ">={version.strip()}"' in (ROOT / "pyproject.toml").read_text()
    for example in examples("README.md"):
        on_the_oldest.python(example)


def test_a_child_that_ignores_pythonpath_inherits_the_stream(on_the_oldest):
    draw = "import torch; torch.manual_seed(3); print(torch.rand(3).tolist())"
    parent = f"""
import subprocess, sys, tensorand.torch
with tensorand.torch.use("native"):
    subprocess.run([sys.executable, "-I", "-c", {draw!r}], check=True)
"""
    ours = "import tensorand; print(tensorand.Generator(3).uniform(3).tolist())"
    assert on_the_oldest.python(parent).stdout == on_the_oldest.python(ours).stdout


@pytest.mark.parametrize("environment", ["on_the_oldest", "on_the_newest"])
def test_no_local_call_makes_a_count_or_memory_grow(request, environment):
    request.getfixturevalue(environment).python((ROOT / "tests/repeated_calls.py").read_text())


def test_a_free_threaded_python_is_refused_by_pip_and_then_by_the_kernels(wheel, tmp_path):
    needs = ["ml_dtypes", "numpy", "protobuf"]
    environment = Environment(tmp_path, *needs, python=python_named("FREE_THREADED"))
    with pytest.raises(AssertionError, match="not a supported wheel"):
        Environment(tmp_path, wheel, python=python_named("FREE_THREADED"))
    shutil.unpack_archive(wheel, tmp_path, "zip")
    with pytest.raises(AssertionError, match=r"FailedPreconditionError: local: .* free-threaded"):
        environment.python("import tensorand; tensorand.Generator(1)")


def test_auditwheel_agrees_with_the_tag(wheel):
    assert wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    shown = " ".join(subprocess.check_output(["auditwheel", "show", wheel], text=True).split())
    needed = re.search(r'with the following platform tag: "manylinux_2_(\d+)_x86_64"', shown)
    assert needed, shown
    assert int(needed[1]) <= 28


def test_it_has_its_libraries_licences_and_nothing_needless(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (notices,) = (name for name in names if name.endswith("licenses/THIRD_PARTY_NOTICES.txt"))
        packages = re.findall(r"={80}\n(\S+) ", archive.read(notices).decode())
    assert {"libgrpc", "libhwy", "libpq", "openssl", "cli11", "nanobind"} <= set(packages)
    assert not [name for name in names if "libicu" in name or name.endswith((".a", ".h"))]


@opt_in
def test_it_runs_on_debian_11(wheel, tmp_path):
    python = tmp_path / "python"
    create = ["micromamba", "create", "--yes", "--quiet", "-cconda-forge", "-p", python]
    subprocess.run([*create, "python=3.12", "pip"], check=True)
    for newer_than_debians in [*python.glob("lib/libgcc_s*"), *python.glob("lib/libstdc++*")]:
        newer_than_debians.unlink()
    buildah = Buildah(tmp_path)
    buildah.make_debian("bullseye", "old", (python, "/opt/python"), (wheel, "/"))
    run = ["run", buildah.container("localhost/old"), "--", "/opt/python/bin/python"]
    buildah(*run, "-m", "pip", "install", "--quiet", f"/{wheel.name}")
    assert buildah(*run, "-c", "import platform; print(platform.libc_ver()[1])") == b"2.31\n"
    buildah(*run, "-c", first_example())
    shutil.rmtree(tmp_path)


def test_the_programs_are_commands(installed, server, cli):
    draw = ["draw", "normal", "--shape=2,3", "--seed=1"]
    assert installed.run("tensorand", f"--server={server.address}", *draw).stdout == cli(*draw)
    version = installed.python("import tensorand; print(tensorand.__version__)")
    assert installed.run("tensorand-server", "--version").stdout == version.stdout


def toolchain_libraries():
    """The worst neighbours: every one of their names would match."""
    names = ("libstdc++.so.6", "libprotobuf.so", "libcrypto.so")
    return [f"{os.environ['TENSORAND_ENV']}/lib/{name}" for name in names]


def another_protobuf():
    """It has unique symbols, which the loader shares even with a library that is loaded apart."""
    return [importlib.util.find_spec("grpc_tools._protoc_compiler").origin]


@pytest.mark.parametrize("neighbours", [toolchain_libraries, another_protobuf])
def test_its_libraries_keep_apart_from_other_copies_in_the_process(installed, server, neighbours):
    script = f"""if True:
        import ctypes
        for path in {neighbours()}:
            ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
        import tensorand
        print(tensorand.Generator(1).fork("a").normal(4).tobytes().hex())
    """
    done = installed.python(script, LD_DEBUG="bindings")
    with tensorand.Client(server.address) as client:
        assert done.stdout.strip() == client.normal(4, seed=1, label="a").tobytes().hex()

    bindings = set(re.findall(r"binding file (\S+) \[0\] to (\S+) \[0\]", done.stderr))
    used = {Path(to).name.split(".")[0] for by, to in bindings if OWN_LIBRARIES in by}
    assert {f"libtensorand_py_{name}" for name in ("protobuf", "stdc++", "crypto")} <= used
    outside = {name for name in used if not name.startswith(("libtensorand_", "ld-linux"))}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "python"}
    assert not [by for by, to in bindings if OWN_LIBRARIES in to and OWN_LIBRARIES not in by]


@pytest.fixture
def git_url(tmp_path):
    """Of the files as they are now, whether or not they are committed."""
    git = ["git", f"--git-dir={tmp_path}/git", f"--work-tree={ROOT}"]
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "--all"], [*identity, "commit", "--message=test"]):
        subprocess.run([*git, *command], cwd=ROOT, check=True, capture_output=True)
    return f"git+file://{tmp_path}/git"


@pytest.mark.skipif(
    not os.environ.get("TENSORAND_TEST_GIT_BUILD"), reason="TENSORAND_TEST_GIT_BUILD is not set"
)
def test_git_and_conda_give_the_whole_package(tmp_path, git_url):
    conda = Path(shutil.which("micromamba")).parent
    whole = Environment(tmp_path / "whole", git_url, PATH=f"{conda}:{os.defpath}")
    whole.python(first_example())


@pytest.mark.parametrize("why", [{}, {"TENSORAND_CLIENT_ONLY": "1", "PATH": os.environ["PATH"]}])
def test_git_without_conda_or_on_request_gives_the_remote_client(tmp_path, server, git_url, why):
    if not why and any(shutil.which(n, path=os.defpath) for n in ("micromamba", "conda")):
        pytest.skip("conda is among the system's own programs")
    remote = Environment(tmp_path / "remote", git_url, **why)
    script = """if True:
        import tensorand
        print(tensorand.Client().normal(4, seed=1).tobytes().hex())
        try:
            tensorand.Generator(1)
        except tensorand.FailedPreconditionError as error:
            print(error)
    """
    drawn, refusal = remote.python(script, TENSORAND_SERVER=server.address).stdout.splitlines()
    with tensorand.Client(server.address) as client:
        assert drawn == client.normal(4, seed=1).tobytes().hex()
    assert refusal.startswith("local: needs libtensorand_python.so")
