"""The C library and the C++ SDK in programs with Debian's protobuf, Abseil, OpenSSL and zlib."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.core.system import NOISE, build_with_cmake, cmake, needs_gcc, run
from tests.harness import ROOT, needs_libraries

pytestmark = needs_libraries
DIST = ROOT / "out/dist"
PACKAGES = [
    "g++",
    "libabsl-dev",
    "libprotobuf-dev",
    "libssl-dev",
    "protobuf-compiler",
    "zlib1g-dev",
]
SYSTEM = re.compile(r"/lib(c|dl|gcc_s|m|pthread|rt)\.so|ld-linux|vdso")
WAYS = {
    "linked": "bin/direct_{}",
    "through a library": "bin/indirect_{}",
    "opened": "bin/host lib/libprivate_{}.so local",
    "opened globally": "bin/host lib/libprivate_{}.so global",
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    missing = [name for name in PACKAGES if not Path("/usr/share/doc", name).exists()]
    if missing and not os.environ.get("TENSORAND_TEST_DEBIAN"):
        pytest.skip(f"needs Debian's {', '.join(missing)}")
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("installed")
    build_with_cmake("debian", DIST, build)
    cmake("--install", build, "--prefix", prefix)
    shutil.rmtree(build)
    return prefix


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", ["core", "client"])
def test_each_keeps_to_its_own_libraries(installed, kind, way, cli, tmp_path):
    words = [installed / word if "/" in word else word for word in WAYS[way].format(kind).split()]
    server = {name: cli.environment[name] for name in ("TENSORAND_SERVER", "TENSORAND_NAMESPACE")}
    watched = {"LD_BIND_NOW": "1", "LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": tmp_path / "loader"}
    assert run(*words, **server, **watched) == NOISE

    (log,) = tmp_path.glob("loader.*")
    bindings = re.findall(r"binding file (\S+) \[0\] to (\S+) \[0\]: .* `(.*)'", log.read_text())
    lent, borrowed = set(), set()
    for user, owner, symbol in bindings:
        if str(DIST) in owner and str(DIST) not in user:
            lent.add(symbol)
        elif str(DIST) in user and str(DIST) not in owner and not SYSTEM.search(owner):
            borrowed.add(symbol)
    assert lent
    assert not [symbol for symbol in lent if "tensorand" not in symbol]
    # The program's copy of one of our Abseil's inline functions is the same function.
    shared = r"_Z(nw|na|dl|da)|__cxa_(get_globals|pure_virtual)|.*tensorand_absl"
    assert not [symbol for symbol in borrowed if not re.match(shared, symbol)]


def test_no_file_on_a_programs_search_paths_has_anothers_name():
    names = [path.name for path in (*DIST.glob("lib/*.*"), *DIST.glob("include/*"))]
    assert "libtensorand.so" in names
    assert not [name for name in names if not name.startswith(("tensorand", "libtensorand"))]


@needs_gcc
def test_a_program_with_no_abseil_of_its_own_has_the_sdks(tmp_path):
    build_with_cmake("lent", DIST, tmp_path)
    assert run(tmp_path / "lent") == NOISE
