"""The native stream's page is exact: a program that follows it gives the kernels' hashes."""

import json
import math
from pathlib import Path

import pytest

from tests import native_reference as reference

VECTORS = Path(__file__).parent / "vectors"


def lines(name):
    read = (VECTORS / name).read_text().splitlines()
    return [pytest.param(line, id=json.loads(line)["name"]) for line in read]


@pytest.mark.parametrize("line", lines("native-distributions.jsonl"))
def test_reference_gives_the_pinned_hashes(line):
    assert reference.with_hashes(line) == line


@pytest.mark.parametrize("line", lines("native.jsonl"))
def test_reference_agrees_with_random123(line):
    case = json.loads(line)
    draws = [draw for draw in case["draws"] if math.prod(draw["shape"]) > 0]
    short = [(offset, draw) for offset, draw in enumerate(draws) if len(draw["shape"]) < 2]
    assert short
    for offset, draw in short:
        assert reference.sha256(case["seed"], offset, draw) == draw["sha256"]
