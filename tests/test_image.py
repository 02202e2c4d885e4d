"""Builds the Dockerfile with buildah, and runs the result.

It runs if TENSORAND_TEST_IMAGE is set. If that is "source", the programs are compiled in the
image's builder stage, from an empty cache; otherwise they are the ones under test.
"""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.containers import Buildah, opt_in
from tests.harness import BIN, ROOT, Cli
from tests.postgres import free_port

pytestmark = opt_in

COMPILES = os.environ.get("TENSORAND_TEST_IMAGE") == "source"
DRAW = ["draw", "normal", "--shape=3,4", "--out=-"]
UNNEEDED = [".git", ".*_cache", "bazel-*", "dist", "out", "user.bazelrc"]


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    """Has a copy of the tree, so that the developer's dist/ is left alone."""
    buildah = Buildah(tmp_path_factory.mktemp("image"))
    shutil.copytree(ROOT, buildah.folder / "tree", ignore=shutil.ignore_patterns(*UNNEEDED))
    if COMPILES:
        buildah.make_debian("trixie", "builder", (shutil.which("micromamba"), "/usr/bin/"))
    yield buildah
    shutil.rmtree(buildah.folder)


@pytest.fixture(scope="module")
def buildah(builder):
    """Holds the image `tensorand`."""
    builder.make_debian("bookworm", "base")
    dev = builder.folder / "tree/dev"
    if COMPILES:
        choice = "BUILDER_IMAGE=localhost/builder"
    else:
        programs = [BIN / "tensorand-server", BIN / "tensorand"]
        subprocess.run([dev, "bundle", "dist", *programs], check=True)
        choice = "PROGRAMS=prebuilt"
    flags = ["--pull-never", f"--build-arg={choice}", "--build-arg=BASE_IMAGE=localhost/base"]
    subprocess.run([dev, "image", *flags], env=builder.environment, check=True)
    return builder


@pytest.mark.skipif(not COMPILES, reason="TENSORAND_TEST_IMAGE is not 'source'")
def test_the_demo_runs_in_a_builder_without_compiler_or_linker(builder):
    recipe, nothing = builder.folder / "demo.Dockerfile", builder.folder / "nothing"
    recipe.write_text("""
        FROM localhost/builder
        WORKDIR /src
        COPY . .
        RUN --mount=type=cache,target=/root/.cache ! command -v cc && ! command -v ld \\
            && CONDA_OVERRIDE_CUDA=12.2 ./dev demo && ./dev bazel shutdown
    """)
    nothing.touch()  # The image's own list would leave out the Python package.
    flags = ["--pull-never", f"--file={recipe}", f"--ignorefile={nothing}"]
    shown = builder("build", *flags, builder.folder / "tree")
    assert b"torch-cuda@2.11:108x2048" in shown
    assert b"NVIDIA A100-SXM4-80GB tensor([ 0.1940," in shown


@pytest.fixture(scope="module")
def settings(buildah):
    return json.loads(buildah("inspect", "--type=image", "tensorand"))["Docker"]["config"]


class Container:
    """As `docker run -v VOLUME:/var/lib/tensorand`, but on free ports of the host's network."""

    def __init__(self, buildah, settings, volume):
        self.buildah = buildah
        self.name = buildah.container("tensorand")
        self.root = Path(buildah("mount", self.name).decode().strip())
        (folder,) = settings["Volumes"]
        if not volume.exists():  # Docker fills a new volume from the image, owners and all.
            subprocess.run(["cp", "-a", f"{self.root}{folder}", volume], check=True)
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self.options = [
            f"--volume={volume}:{folder}",
            f"--env=TENSORAND_SERVER_LISTEN=[::]:{port}",
            f"--env=TENSORAND_SERVER_HEALTH_LISTEN=127.0.0.1:{free_port()}",
            f"--env=TENSORAND_SERVER={self.address}",
        ]
        # The shell reports the id that the server will have.
        entry = ["sh", "-c", 'echo $$ && exec "$0"', *settings["Entrypoint"]]
        self.process = subprocess.Popen(
            ["buildah", "run", *self.options, self.name, "--", *entry],
            env=buildah.environment,
            stdout=subprocess.PIPE,
        )
        self.pid = int(self.process.stdout.readline())
        assert self.process.stdout.readline().startswith(b"listening on")

    def run(self, *command):
        return self.buildah("run", *self.options, self.name, "--", *command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.kill(self.pid, signal.SIGTERM)
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0


def test_a_new_container_continues_the_stream_in_its_volume(buildah, settings, tmp_path):
    volume = tmp_path / "volume"
    health_check = settings["Healthcheck"]["Test"][1:]
    assert "TENSORAND_SERVER_LISTEN=[::]:50051" in settings["Env"]

    with Container(buildah, settings, volume) as first:
        assert Path(f"/proc/{first.pid}").stat().st_uid == 10001
        first.run(*health_check)
        first.run("tensorand", "seed", "7")
        drawn = first.run("tensorand", *DRAW)
        client = shutil.copytree(volume / "credentials/client", tmp_path / "client")
    with pytest.raises(subprocess.CalledProcessError):
        first.run(*health_check)

    with Container(buildah, settings, volume) as second:
        host = Cli(TENSORAND_SERVER=second.address, TENSORAND_TLS_CA=str(client / "ca.pem"))
        assert host.error(*DRAW).startswith("token: ")
        token = f"--token-file={client}/token"
        assert drawn == host.raw(token, *DRAW, "--seed=7")
        assert host.raw(token, *DRAW) == host.raw(token, *DRAW, "--seed=7", "--offset=1") != drawn


def test_the_image_has_its_licences_and_is_under_250_megabytes(buildah):
    root = Path(buildah("mount", buildah.container("tensorand")).decode().strip())
    assert "libgrpc " in (root / "opt/tensorand/THIRD_PARTY_NOTICES.txt").read_text()
    assert not list(root.glob("opt/tensorand/lib/libicu*"))
    size = int(subprocess.check_output(["du", "--summarize", "--bytes", root]).split()[0])
    print(f"the image holds {size / 1e6:.0f} MB")
    assert size < 250e6
