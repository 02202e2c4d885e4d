"""Nothing that the first release offered may go or change. tests/release/ has what it offered."""

import json
import subprocess

import pytest

from tests.differential.service import Service
from tests.harness import ROOT, needs_libraries
from tests.release import bits, facts, flags, python_names, results, wire

DIST = ROOT / "out/dist"


@pytest.mark.parametrize(
    ("surface", "module"), [("wire", wire), ("flags", flags), ("python", python_names)]
)
def test_every_name_stands(surface, module):
    assert facts.breaks(facts.read(surface), module.facts()) == []


def test_names_and_defaults_mean_what_they_did(start_server):
    assert facts.breaks(facts.read("results"), results.facts(start_server())) == []


def test_every_kernel_gives_the_same_bits(start_server):
    service = Service(start_server().channel)
    changed = []
    for case in map(json.loads, bits.FILE.read_text().splitlines()):
        service.seed(case["stream"], case["seed"])
        if any(bits.digest(service, draw) != draw["sha256"] for draw in case["draws"]):
            changed.append(case["name"])
    assert changed == []


@needs_libraries
def test_a_cpp_program_of_the_release_builds_and_runs(tmp_path):
    configure = ["-S", ROOT / "tests/release", f"-DCMAKE_PREFIX_PATH={DIST}", "-GNinja"]
    subprocess.run(["cmake", *configure, "-B", tmp_path], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    subprocess.run([tmp_path / "released_sdk"], check=True)
    for path in ["lib/libtensorand_opencl.so", "proto/tensorand/v1/service.proto"]:
        assert (DIST / path).is_file()


def test_additions_are_no_break_but_losses_and_new_demands_are():
    released = {"f": {"a=1", "requires b"}, "g": set()}
    assert facts.breaks(released, {"f": {"a=1", "b=2", "c=3"}, "g": set(), "h": set()}) == []
    assert facts.breaks(released, {"f": {"a=2", "requires b", "requires c"}}) == [
        "f: no longer a=1",
        "f: now requires c",
        "g is gone",
    ]
