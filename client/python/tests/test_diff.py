"""How `tensorand diff` lines traces up and explains them, and how it takes damaged ones."""

import json
import math
import random
import re

import numpy as np
import pytest
import tensorand
from tensorand._intercept._diff._align import Aligner
from tensorand._intercept._diff._read import FRAMEWORK, Trace, View

from client.python.tests.traces import diff, found, printed, traced
from tests.harness import ROOT

FIXTURES = ROOT / "tests/fixtures"
STEP = [(8, 16), (8, 4, 5), (8, 32)]


def write(path, draws):
    """Each is a shape, or that and a bound."""
    generator = np.random.default_rng(1)
    with traced(path):
        for draw in draws:
            shape, bound = draw if isinstance(draw[0], tuple) else (draw, 1)
            generator.uniform(-bound, bound, shape)
    return path


@pytest.fixture
def pair(tmp_path):
    return lambda a, b: (write(tmp_path / "a", a), write(tmp_path / "b", b))


def test_it_goes_on_after_an_extra_draw(pair):
    status, text = printed(*pair([(3,), *STEP * 1000], [(3,), (7,), *STEP * 1000]))
    assert status == 1
    assert re.sub(r"\S*test_diff.py:\d+", "LINE", text).split("\n\n")[1].splitlines() == [
        "B has one more draw here, at NumPy's draw 2:",
        "  B: uniform(low=-1, high=1) [7] float64",
        "     uniform, at LINE",
        "  The next 3,000 agree, though the values do not.",
    ]


@pytest.mark.parametrize("length", [1, 5, 100, 1000])
def test_a_stretch_of_any_length_is_one_finding(length, pair):
    longer, shorter = [*STEP * 100, *[(7,)] * length, *STEP * 100], STEP * 200
    for kind, paths in (("only_a", (longer, shorter)), ("only_b", (shorter, longer))):
        (one,) = diff(*pair(*paths))["findings"]
        summary = [one[key] for key in ("kind", "index_a", "length", "then_agree")]
        assert summary == [kind, 300, length, 300]


def test_a_difference_in_each_step_is_told_once(pair):
    (one,) = diff(*pair(STEP * 200, [*STEP, (7,)] * 200))["findings"]
    assert (one["kind"], one["times"]) == ("only_b", 200)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([(4, 6), (9,)], [(6, 4), (9,)], [("changed", "transposed")]),
        ([(4, 6), (9,)], [(24,), (9,)], [("changed", "reshaped")]),
        ([((4, 6), math.sqrt(6 / 10))], [((4, 6), 1 / math.sqrt(6))], [("changed", "fan-in rule")]),
        ([((4, 6), 0.1)], [((4, 6), 0.1 + 1e-12)], [("changed", "rounding")]),
        ([(4, 6), (4,), (2, 4), (2,)], [(2, 4), (2,), (4, 6), (4,)], [("moved", "order")]),
        (STEP * 9, [(5, *shape[1:]) for shape in STEP] * 9, [("changed", "batch size")]),
        ([(8, 20, 20)], [(8, 24, 24)], [("changed", "length")]),
        (STEP * 2, STEP * 3, [("only_b",)]),
        (STEP, [], [("only_a",)]),
    ],
)
def test_the_usual_causes_are_named(a, b, expected, pair):
    assert found(diff(*pair(a, b))) == expected


def test_runs_with_nothing_in_common_are_not_followed_for_ever(pair, monkeypatch):
    monkeypatch.setattr("tensorand._intercept._diff._align._MOST_WINDOWS", 2)
    report = diff(*pair([(8, 16)] * 999, [(5, 16)] * 999))
    assert found(report) == [("changed", "batch size"), ("unaligned",)]


def test_steps_cover_both_runs_and_only_equal_runs_are_the_same(pair):
    chance, shapes = random.Random(1), [*STEP, (16, 8), (5, 16), (7,), (1,)]
    for _ in range(20):
        a = chance.choices(shapes, k=chance.choice([1, 5, 300]))
        b = list(a)
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(b) + 1)
            b[at : at + chance.randrange(3)] = chance.choices(shapes, k=chance.randrange(3))
        paths = pair([*a, (2,)], [*b, (2,)])
        assert diff(*paths)["same"] == (a == b)
        view = View(lambda *_: True, merges_libraries=True)
        i = j = 0
        for step in Aligner().steps(*(Trace(one, view).lanes["main", FRAMEWORK] for one in paths)):
            assert (step.a, step.b) == (i, j)
            assert step.kind != "agree" or a[i : i + step.length] == b[j : j + step.length]
            i += step.length * (step.kind != "only_b")
            j += step.length * (step.kind != "only_a")
        assert (i, j) == (len(a) + 1, len(b) + 1)


STORED = sorted(FIXTURES.glob("trace-*/*.jsonl"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_stored_traces_open_whole_also_as_windows_saves_them(path, tmp_path):
    draws = {"trace-1": 9, "trace-2": 11}[path.parent.name]
    (saved := tmp_path / "saved").write_bytes(
        b"\xef\xbb\xbf" + b"\r\n\r\n".join(path.read_bytes().splitlines())
    )
    for other, count in [(saved, draws), *((one, 9) for one in STORED if one.name == path.name)]:
        report = diff(path, other)
        assert (report["same"], report["equal_draws"]) == (True, draws if other == path else count)
    others = [one for one in STORED if one.name != path.name]
    assert all(found(diff(path, one))[0] == ("changed", "stream") for one in others)


def test_a_number_is_the_same_with_or_without_its_point(tmp_path):
    text = (path := FIXTURES / "trace-1/native.jsonl").read_text()
    assert '"low": 0.0' in text
    (tmp_path / "saved").write_text(text.replace(": 0.0,", ": 0,").replace(": 1.0}", ": 1}"))
    assert diff(path, tmp_path / "saved")["same"]


def test_no_damage_passes_for_a_result(tmp_path):
    whole, damaged = FIXTURES / "trace-2/native.jsonl", tmp_path / "damaged"
    data, chance = whole.read_bytes(), random.Random(1)
    lines = data.splitlines(keepends=True)
    copies = [data[:size] for size in range(0, len(data) - 1, 37)]
    copies += [b"".join(lines[:i]) for i in range(len(lines))]
    copies += [b"".join(lines[:i] + lines[i + 1 :]) for i in range(len(lines))]
    copies += [b"".join(lines[: i + 1] + lines[i:]) for i in range(len(lines) - 1)]
    for at in chance.sample(range(len(data) - 1), 200):
        copies.append(data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :])
    copies += [data * 2, data.decode().encode("utf-16"), b"[" * 10**6, b"{" + b" " * 2**21 + b"}"]
    copies.append(b"".join(json.dumps(json.loads(line)).encode() + b"\n" for line in lines))
    for copy in copies:
        damaged.write_bytes(copy)
        with pytest.raises(tensorand.InvalidArgumentError, match=str(damaged)):
            printed(whole, damaged)


def test_a_later_format_is_refused_by_its_number(tmp_path):
    (later := tmp_path / "later").write_text('{"tensorand_trace":3, "release":"9.0.0"}\n')
    with pytest.raises(tensorand.InvalidArgumentError, match=r"format 3.*upgrade"):
        printed(later, later)
