"""Nothing that a release offered may go or change unannounced. tests/release/ has the records."""

import hashlib
import json
import pickle
import re
import subprocess

import pytest
import tensorand

from tests.differential.service import Service
from tests.harness import BIN, ROOT, needs_libraries
from tests.release import bits, facts, flags, python_names, results, wire

DIST = ROOT / "out/dist"
each_release = pytest.mark.parametrize("release", facts.RELEASES)


@each_release
@pytest.mark.parametrize(
    ("surface", "module"), [("wire", wire), ("flags", flags), ("python", python_names)]
)
def test_every_name_stands(release, surface, module):
    assert facts.breaks(facts.read(release, surface), module.facts()) == []


def test_names_and_defaults_mean_what_they_did_after_the_upgrade_steps(start_server):
    today = results.facts(start_server(), results.UPGRADES)
    for release in facts.RELEASES:
        assert facts.breaks(facts.read(release, "results"), today) == []
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert [step for step in results.UPGRADES.values() if step not in changelog] == []


@each_release
def test_every_kernel_gives_the_same_bits(start_server, release):
    service = Service(start_server().channel)
    changed = []
    for case in map(json.loads, (bits.VECTORS / facts.RELEASES[release]).read_text().splitlines()):
        if bits.is_withdrawn(case["stream"], case["draws"][0]):
            continue  # The kernels' own test replays it from recipes.
        service.seed(case["stream"], case["seed"])
        if any(bits.digest(service, draw) != draw["sha256"] for draw in case["draws"]):
            changed.append(case["name"])
    assert changed == []


def test_the_programs_the_package_and_the_changelog_have_one_version(start_server):
    version = tensorand.__version__
    for program in ("tensorand", "tensorand-server"):
        assert subprocess.check_output([BIN / program, "--version"], text=True) == f"{version}\n"
    assert version in start_server().log()
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version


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


@needs_libraries
def test_a_checkpoint_that_was_pickled_with_0_1_0_gives_what_it_gave():
    folder = ROOT / "tests/fixtures/python-0.1.0"
    kept = pickle.loads((folder / "checkpoint.pickle").read_bytes())
    drawn = {
        "generator": kept["generator"].uniform(9),
        "state": tensorand.Generator(kept["state"]).uniform(9),
        "array": tensorand.expand(kept["array"].info.recipe),
        "recipe": tensorand.expand(kept["recipe"]),
        "paddle": tensorand.expand(kept["paddle"]),
        "rng": kept["rng"].random(9),
    }
    hashes = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in drawn.items()}
    assert hashes == json.loads((folder / "expected.json").read_text())
