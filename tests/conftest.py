import subprocess

import pytest

from tests.calls import Space
from tests.harness import ROOT, SANITIZED


@pytest.fixture
def space(stub, namespace):
    """A namespace of the test's own, seeded with 7."""
    seeded = Space(stub, namespace)
    seeded.Seed(seed=7)
    return seeded


class FaultySystem:
    """See faulty_system.c. A server is given `environment`."""

    def __init__(self, folder):
        self.folder = folder
        library = folder / "faulty_system.so"
        source = ROOT / "tests/faulty_system.c"
        subprocess.run(["gcc", "-shared", "-fPIC", source, "-ldl", "-o", library], check=True)
        self.environment = {"LD_PRELOAD": str(library), "FAULTS": str(folder)}

    def hang_disk(self):
        (self.folder / "hang").touch()

    def free_disk(self):
        (self.folder / "hang").unlink()

    def move_clock(self, seconds):
        (self.folder / "jump").write_bytes(bytes(seconds))


@pytest.fixture
def faulty_system(tmp_path_factory):
    if SANITIZED:
        pytest.skip("a sanitizer must be loaded before any other library")
    return FaultySystem(tmp_path_factory.mktemp("faults"))
