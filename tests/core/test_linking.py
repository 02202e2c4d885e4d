"""The C library in other people's programs, built with the system's compilers."""

import re
import shutil
import subprocess
import tarfile

import pytest
import tensorand

from tests.core.system import GCC, NOISE, build_with_cmake, needs_gcc, run
from tests.harness import ROOT, needs_libraries

pytestmark = needs_libraries


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    """Its own tarball, unpacked."""
    folder = tmp_path_factory.mktemp("core")
    (tarball,) = (ROOT / "out").glob(f"tensorand-core-{tensorand.__version__}-*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(folder, filter="data")
    return next(folder.iterdir())


def test_it_is_one_small_file_that_needs_only_the_c_library(core):
    shared = core / "lib/libtensorand_core.so"
    assert shared.stat().st_size <= 8_000_000
    needed = set(
        re.findall(
            r"NEEDED\s+(\S+?)\.so", subprocess.check_output(["objdump", "-p", shared], text=True)
        )
    )
    assert {name for name in needed if not name.startswith("ld-linux")} <= {
        "libc",
        "libm",
        "libpthread",
    }
    assert "libc" in needed
    assert "libabseil-static" in (core / "THIRD_PARTY_NOTICES.txt").read_text()


@pytest.mark.parametrize(("name", "flags"), [("so", ["--dynamic"]), ("a", [])])
def test_it_exports_its_header_and_nothing_else(core, name, flags):
    command = [
        "nm",
        "--defined-only",
        "--extern-only",
        "-j",
        *flags,
        core / f"lib/libtensorand_core.{name}",
    ]
    declared = re.findall(r"\b(tensorand_\w+)\(", (core / "include/tensorand_core.h").read_text())
    assert set(subprocess.check_output(command, text=True).split()) == set(declared)


def test_a_static_program_is_made_to_link_the_threads_that_it_will_call(core):
    needed = subprocess.check_output(["nm", "-u", core / "lib/libtensorand_core.a"], text=True)
    assert set(re.findall(r"(\w) pthread_", needed)) == {"U"}


@needs_gcc
@pytest.mark.parametrize("static", [[], ["--static"]])
def test_the_c_example_builds_with_pkg_config(core, tmp_path, static):
    query = [
        shutil.which("pkg-config"),
        "--cflags",
        "--libs",
        *static,
        core / "lib/pkgconfig/tensorand_core.pc",
    ]
    flags = [*run(*query).split(), "-static" if static else f"-Wl,-rpath,{core}/lib"]
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run(GCC, *strict, ROOT / "examples/c/a100_noise.c", *flags, "-o", tmp_path / "noise")
    assert run(tmp_path / "noise") == NOISE


@needs_gcc
@pytest.mark.skipif(not shutil.which("rustc"), reason="there is no rustc")
def test_the_rust_example_builds_with_plain_rustc(core, tmp_path):
    source = ROOT / "examples/rust/a100_noise.rs"
    run(
        shutil.which("rustc"),
        "--edition=2024",
        source,
        "-L",
        core / "lib",
        "-o",
        tmp_path / "noise",
    )
    assert run(tmp_path / "noise") == NOISE


@needs_gcc
def test_cpp_programs_plugins_and_hosts_build_with_cmake(core, tmp_path):
    build_with_cmake("guest", core, tmp_path)
    for kind in ("core", "core_static"):
        assert run(tmp_path / f"linked_{kind}") == NOISE
        assert run(tmp_path / "host", tmp_path / f"libplugin_{kind}.so") == NOISE
